import numpy as np
import pandas as pd
import pytest

from dnnate_core.errors import InputError
from tests.synthetic_tables import analyse_frame, generate_table


def test_group_effects_find_a_difference_where_there_is_one():
    groups = analyse_frame(*generate_table(4000, effect=lambda f: 1 + 1.0 * (f.zone == "S"))).by("ZONE")
    assert list(groups.table["group"]) == ["N", "S", "W"]
    np.testing.assert_allclose(groups.table["estimate"], [1, 2, 1], atol=0.2)
    assert groups.p_value < 0.001


def test_wald_test_holds_its_level():
    p_values = [analyse_frame(*generate_table(400, seed, selection=0.5)).by("b").p_value for seed in range(100)]
    assert np.mean(np.array(p_values) < 0.05) <= 0.11
    assert np.mean(p_values) == pytest.approx(0.5, abs=0.09)


def test_groups_partition_the_rows_and_a_small_group_gets_no_interval():
    frame, truth = generate_table()
    analysis = analyse_frame(
        frame.assign(day=pd.date_range("2024-01-01", periods=1000).where(frame.index >= 10)), truth
    )
    groups = analysis.by("day", quantiles=2).table
    assert list(groups["group"]) == ["2024-01-11 to 2025-05-19", "2025-05-20 to 2026-09-26", "(missing)"]
    assert list(groups["n"]) == [495, 495, 10]
    assert list(groups["estimate"].isna()) == list(groups["withheld"] != "") == [False, False, True]
    with pytest.raises(InputError, match='"y" is not one'):
        analysis.by("y")
