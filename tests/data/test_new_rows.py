import numpy as np
import pandas as pd
import pytest

from dnnate_core import InputError
from dnnate_core.data.new_rows import read_new_rows
from dnnate_core.data.options import ReadOptions
from dnnate_core.data.preparation import prepare_table
from dnnate_core.data.reading import read_table

ROWS = np.arange(60)
FRAME = pd.DataFrame(
    {
        "t": ROWS % 2,
        "y": ROWS / 7,
        "age": np.where(ROWS == 5, -99, 20.5 + ROWS),
        "member": np.where(ROWS % 3, "No", "Yes"),
        "store": np.array(["007", "012", "100"])[ROWS // 20],
        "joined": pd.date_range("2024-01-01", periods=60).strftime("%Y-%m-%d"),
    }
)
CSV = FRAME.to_csv(index=False).encode()
OPTIONS = ReadOptions(categorical=["store"], missing=["-99", "y=999"])
TABLE = prepare_table(read_table(CSV, "a.csv", options=OPTIONS), treatment="t", outcome="y")


def read_csv(*lines):
    return read_new_rows("\n".join(["ID;Joined;AGE;member;store", *lines]).encode(), TABLE, "new.csv")


@pytest.mark.parametrize("rows", [slice(None), slice(5, 6), slice(59, 60)], ids=["all", "missing age", "last"])
def test_fitted_rows_get_their_fitted_features_from_a_file_or_a_frame(rows):
    frame = FRAME[rows].drop(columns=["t", "y"])
    for new_rows in (read_new_rows(frame, TABLE), read_new_rows(frame.to_csv(index=False).encode(), TABLE, "b.csv")):
        np.testing.assert_array_equal(TABLE.encoder.transform(new_rows.covariate_frame), TABLE.data.covariates[rows])
        assert set(new_rows.flags) == {""}


def test_other_spellings_are_read_as_the_fitted_values_and_identifiers_stay_as_written():
    rows = read_csv("00042;31 Jan 2024;30,5;y;007", "00043;2024-02-01;31;FALSE;012")
    assert rows.covariate_frame.to_dict("list") == {
        "age": [30.5, 31],
        "member": ["Yes", "No"],
        "store": ["007", "012"],
        "joined": list(pd.to_datetime(["2024-01-31", "2024-02-01"])),
    }
    assert list(rows.frame["ID"]) == ["00042", "00043"]


def test_rows_unlike_the_fitted_ones_are_flagged_with_each_cause():
    rows = read_csv("1;2024-01-05;30;Yes;007", "2;2030-01-01;200;Yes;007", "3;2024-01-05;;;999")
    assert list(rows.flags) == [
        "",
        "age is outside the fitted range; joined is outside the fitted range",
        "member is missing; store has an unseen level",
    ]


def test_absent_covariates_are_all_named():
    with pytest.raises(InputError, match='lack these covariates of the fit: "age", "store"'):
        read_new_rows(FRAME.drop(columns=["age", "store"]), TABLE)


@pytest.mark.parametrize("name", ["age", "joined"])
def test_column_of_another_type_is_rejected(name):
    with pytest.raises(InputError, match=f'"{name}"'):
        read_new_rows(FRAME.assign(**{name: "old"}), TABLE)
