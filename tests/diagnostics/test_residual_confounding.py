from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dnnate_core import estimate
from dnnate_core.analysis.refusal import RefusalError
from dnnate_core.designs.design import Design
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.diagnostics.residual_confounding import estimate_residual_biases
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.random_streams import RandomStreams


def generate_cyclic_table(days):
    rng = np.random.default_rng(days)
    day = rng.integers(0, 1095, 5000)
    cycle = np.sin(2 * np.pi * day / days)
    t = (rng.random(len(day)) < 1 / (1 + np.exp(-1.2 * cycle))).astype(int)
    dates = pd.Series(pd.to_datetime(day, unit="D", origin="2020-01-01")).mask(rng.random(len(day)) < 0.002)
    return pd.DataFrame({"date": dates, "t": t, "y": 2 * t + 2 * cycle + rng.normal(size=len(day))})


def assert_refused(frame, column):
    with pytest.raises(RefusalError) as refusal:
        estimate(frame, treatment="t", outcome="y", all_covariates=True)
    (finding,) = refusal.value.findings
    assert (finding.code, finding.columns) == (DiagnosticCode.RESIDUAL_CONFOUNDING, (column,))


def test_weekly_cycle_is_adjusted_for():
    result = estimate(generate_cyclic_table(7), treatment="t", outcome="y", all_covariates=True)
    assert result.estimate == pytest.approx(2, abs=4 * result.se)
    assert result.unadjusted.value > 2.8


def test_monthly_cycle_that_the_networks_miss_is_refused():
    assert_refused(generate_cyclic_table(30), "date")


def test_weekly_cycle_in_a_plain_count_of_days_is_refused():
    table = generate_cyclic_table(7)
    table["day"] = (table.pop("date") - pd.Timestamp("2020-01-01")).dt.days
    assert_refused(table, "day")


@pytest.mark.parametrize("misspecified", ["mu0", "propensity"])
def test_residual_bias_is_standard_normal_when_one_network_is_right(misspecified):
    z = []
    for index in range(100):
        sample = Design("sparse").draw(1000, RandomStreams(3, index))
        predictions = replace(sample.true_nuisance, **{misspecified: np.full(1000, 0.5)})
        biases = estimate_residual_biases(sample.data, predictions, ESTIMANDS["ate"])
        z.append([bias.value / bias.se for _, bias in biases])
    coarse, fine = np.array(z)[:, ::2], np.array(z)[:, 1::2]
    assert np.sqrt([np.mean(coarse**2), np.mean(fine**2)]) == pytest.approx([1, 1], abs=0.2)
