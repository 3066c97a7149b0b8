import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dnnate_core.data import limits
from dnnate_core.data.codes import DataCode
from dnnate_core.data.preparation import prepare_table
from dnnate_core.errors import InputError

ROWS = np.arange(40)
SHUFFLED = np.random.default_rng(0).permutation(ROWS)


def prepare_columns(columns, **options):
    frame = pd.DataFrame({"t": ROWS % 2, "y": ROWS / 4, **columns})
    return prepare_table(frame, **{"treatment": "t", "outcome": "y", **options})


def test_large_offset_costs_no_precision():
    x = prepare_columns({"stamp": 1.7e12 + ROWS}).data.covariates
    assert x.dtype == np.float32
    np.testing.assert_array_equal(x[:, 0], ROWS - 19.5)


def test_missing_covariates_are_imputed_and_flagged_so_their_rows_stay():
    prepared = prepare_columns({"age": np.where(ROWS < 3, np.nan, ROWS**2)})
    assert (prepared.feature_names, prepared.feature_sources) == (("age", "age is missing"), ("age", "age"))
    np.testing.assert_array_equal(prepared.data.covariates[:, 1], ROWS < 3)
    assert prepared.data.covariates[0, 0] == prepared.data.covariates[21, 0]
    assert prepared.covariate_frame["age"].isna().sum() == 3


def test_categories_are_one_hot_with_rare_levels_pooled():
    prepared = prepare_columns({"zone": ["a"] * 20 + ["NA"] * 15 + ["c", "c", "d", None, None]})
    assert prepared.feature_names == ("zone = a", "zone = NA", "zone is a rare level", "zone is missing")
    assert list(prepared.data.covariates.sum(axis=0)) == [20, 15, 3, 2]
    assert (prepared.data.covariates.sum(axis=1) == 1).all()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *[("wave", 3), ("site", "a"), ("blank", None), ("blank", " "), ("code", [f"R{row}" for row in ROWS])],
        *[("patient_id", SHUFFLED), ("CustomerID", SHUFFLED), ("Order No.", SHUFFLED), ("Unnamed: 0", ROWS)],
    ],
)
def test_constant_empty_and_identifying_columns_are_excluded_with_a_note(name, values):
    prepared = prepare_columns({name: values})
    assert (prepared.covariate_names, prepared.data.covariates.shape) == ((), (40, 0))
    assert prepared.findings[-1].columns == (name,)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *[("paid", SHUFFLED), ("rank", SHUFFLED), ("day", ROWS), ("index", SHUFFLED), ("store_id", ROWS % 4)],
        ("income", [f"${1000 + 37 * row:,}" for row in SHUFFLED]),
        ("joined", pd.date_range("2024-01-01", periods=40).strftime("%d %b %Y")),
        ("ticked", np.where(ROWS % 3, "x", "")),
        ("ticked", np.where(ROWS % 3, 1, np.nan)),
    ],
)
def test_column_that_could_be_a_measurement_is_kept(name, values):
    prepared = prepare_columns({name: values})
    assert prepared.covariate_names == (name,)
    assert prepared.data.covariates.shape[1] == 1
    assert prepared.data.covariates.std() > 0


def test_rows_without_a_treatment_or_an_outcome_are_counted_by_arm():
    prepared = prepare_columns(
        {"t": np.where(ROWS > 37, np.nan, ROWS % 2), "y": np.where(ROWS < 3, np.nan, ROWS), "z": ROWS}
    )
    assert list(prepared.row_indices) == list(prepared.covariate_frame["z"]) == list(range(38))
    np.testing.assert_array_equal(prepared.data.outcome, [np.nan] * 3 + list(range(3, 38)))
    assert {finding.code: finding.values["row_count"] for finding in prepared.findings} == {
        DataCode.MISSING_TREATMENT: 2,
        DataCode.MISSING_OUTCOME: 3,
    }
    assert "(1 treated, 2 control)" in prepared.findings[1].message


@pytest.mark.parametrize(("low", "high"), [(0, 1), (1, 2), (False, True), ("no", "Yes"), ("lost", "won")])
def test_binary_outcome_states_the_level_that_counts_as_one(low, high):
    prepared = prepare_columns({"y": [high, low, low, "NA"] * 10})
    assert (prepared.data.is_binary, prepared.event_label, list(prepared.data.outcome[:3])) == (
        True,
        str(high),
        [1, 0, 0],
    )


def test_outcome_with_two_amounts_keeps_its_units():
    prepared = prepare_columns({"y": [0, 250] * 20})
    assert (prepared.event_label, prepared.data.outcome.max()) == (None, 250)


def test_encoder_transforms_new_rows_with_the_fitted_statistics():
    prepared = prepare_columns({"age": ROWS, "zone": list("aaaab") * 7 + list("aacde"), "plan": list("abcd") * 10})
    new_rows = pd.DataFrame(
        {"age": [np.nan, 100], "zone": pd.Categorical(["b", "z"]), "plan": pd.Categorical(["z", "d"])}
    )
    expected = [[0, 0, 1, 0, 0, 0, 0, 0], [80.5, 0, 0, 1, 0, 0, 0, 1]]
    np.testing.assert_array_equal(prepared.encoder.transform(new_rows), expected)


def test_any_dataframe_is_accepted_and_left_as_it_was():
    frame = pd.DataFrame(
        {
            0: pd.array([True, False, None, True] * 10, dtype="boolean"),
            1: [str(row) for row in ROWS],
            ("a", "b"): pd.array([1.5, None, 2, 3] * 10, dtype="Float32"),
            "code": pd.Categorical(ROWS % 5, categories=range(9)),
            "when": pd.date_range("2024-01-01", periods=40, tz="Asia/Tokyo"),
            "month": pd.period_range("2024-01", periods=40, freq="M"),
            "arrow": pd.array(ROWS, dtype="int64[pyarrow]"),
            "tags": [["a"], ["b"]] * 20,
        }
    ).set_axis(["same"] * 40)
    before = frame.copy(deep=True)
    prepared = prepare_table(frame, treatment=0, outcome=1)
    pd.testing.assert_frame_equal(frame, before)
    assert list(prepared.data.outcome) == list(prepared.row_indices) == [row for row in ROWS if row % 4 != 2]
    assert [dtype.kind for dtype in prepared.covariate_frame.dtypes] == list("fOMMfO")
    assert prepared.feature_sources.count("code") == 5


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"Income": ROWS}, {"covariates": ["incme"]}, 'Did you mean "Income"'),
        ({}, {"outcome": "T"}, "both the treatment and the outcome"),
        ({}, {"covariates": "y"}, "is the outcome"),
        ({"y": 1}, {}, "same in every row"),
        ({"y": np.where(ROWS % 2, np.nan, ROWS)}, {}, 'No row with "1"'),
        ({"y": ["<5", *ROWS[1:]]}, {}, '"<5".*data row 1'),
        ({"y": ["-", *ROWS[1:]]}, {}, '"-".*data row 1'),
        ({"y": ["a", "b", "c", "d"] * 10}, {}, "holds text"),
        ({"y": pd.date_range("2024-01-01", periods=40)}, {}, "holds dates"),
        ({"z": ROWS * 1e300}, {}, "change their unit"),
    ],
)
def test_unusable_request_is_refused_with_its_cause(columns, options, cause):
    with pytest.raises(InputError, match=cause):
        prepare_columns(columns, **options)


@pytest.mark.parametrize("limit", ["MAX_FEATURES", "MAX_ENCODED_VALUES"])
def test_too_many_features_are_refused(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match="once encoded, and the limit is 3"):
        prepare_columns({"zone": list("abcd") * 10})


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.none() | st.floats(-1e9, 1e9, width=32) | st.text("0123.,-/:e%$( ay", max_size=8), min_size=1))
def test_any_values_give_finite_features_that_vary(values):
    prepared = prepare_columns({"z": pd.Series((values[:10] * 40)[:40], dtype=object)})
    assert prepared.data.covariates.shape == (40, len(prepared.feature_names))
    assert np.isfinite(prepared.data.covariates).all()
    assert np.ptp(prepared.data.covariates, axis=0).all()
