"""Declared categories, value labels, missing-value codes and the event of an outcome."""

import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from dnnate_core.data.arms import LevelsError
from dnnate_core.data.codes import DataCode
from dnnate_core.data.options import ReadOptions
from dnnate_core.data.preparation import prepare_table
from dnnate_core.data.reading import read_table
from dnnate_core.data.sentinels import find_sentinels
from dnnate_core.data.summary import ColumnType, summarise_column
from dnnate_core.errors import InputError
from dnnate_core.findings import FindingsError

ROWS = np.arange(60)


def create_table(**columns):
    return pd.DataFrame({"t": ROWS % 2, "y": 20 + ROWS / 4, **columns})


def prepare_source(source, name=None, treated=None, **options):
    frame = read_table(source, name, options=ReadOptions(**options))
    return prepare_table(frame, treatment="t", outcome="y", covariates=list(frame)[2:], treated=treated)


def catch_question(source, code):
    with pytest.raises(FindingsError) as caught:
        prepare_source(source)
    assert [finding.code for finding in caught.value.findings] == [code]
    return [remedy.options for remedy in caught.value.remedies]


@pytest.fixture(params=["dta", "sav"])
def write_labelled(request, tmp_path):
    def write_file(table, **labels):
        path = tmp_path / f"table.{request.param}"
        getattr(pyreadstat, f"write_{request.param}")(table, path, variable_value_labels=labels)
        return path

    return write_file


def test_value_labels_are_shown_and_their_codes_decide(write_labelled):
    path = write_labelled(
        create_table(y=ROWS % 3 // 2, age=ROWS + 6, zone=ROWS % 3),
        t={0: "Wait list", 1: "Course"},
        y={0: "Without work", 1: "At work"},
        age={65: "65 or older"},
        zone={0: "Other", 1: "Other", 2: "North"},
    )
    prepared = prepare_source(path)
    assert (prepared.treated_label, prepared.event_label) == ("Course", "At work")
    np.testing.assert_array_equal(prepared.data.outcome, ROWS % 3 // 2)
    assert list(prepared.covariate_frame["age"]) == list(ROWS + 6)
    assert list(prepared.covariate_frame["zone"].cat.categories) == ["Other (0)", "Other (1)", "North"]
    assert prepare_source(path, treated=0).treated_label == "Wait list"


def test_value_labels_of_a_scale_leave_the_outcome_numeric(write_labelled):
    path = write_labelled(create_table(y=1 + ROWS % 4), y={1: "Poor", 2: "Fair", 3: "Good", 4: "Refused"})
    np.testing.assert_array_equal(prepare_source(path).data.outcome, 1 + ROWS % 4)
    np.testing.assert_array_equal(prepare_source(path, missing="Refused").data.outcome[:4], [1, 2, 3, np.nan])


def test_value_labels_that_contradict_the_codes_1_and_2_are_asked_about(write_labelled):
    with pytest.raises(LevelsError):
        prepare_source(write_labelled(create_table(t=1 + ROWS % 2), t={1: "Yes", 2: "No"}))


@pytest.mark.parametrize(
    "levels", [[10, 20, 30], [1.5, 2.5, None], ["1", "01", "1.0"], ["north", "North", "NA"], ["yes", "y", "no"]]
)
def test_declared_categories_stay_distinct_in_a_dataframe_and_in_parquet(levels):
    table = create_table(z=pd.Categorical(levels * 20))
    table.to_parquet(buffer := io.BytesIO())
    for prepared in (prepare_source(table), prepare_source(buffer.getvalue(), "table.parquet")):
        column = prepared.covariate_frame["z"]
        assert list(column.cat.categories) == list(map(str, table["z"].cat.categories))
        assert list(column.cat.codes) == list(table["z"].cat.codes)


def test_categorical_option_keeps_the_labels_of_a_file_as_written():
    data = create_table(z=["1.1", "1.10", "2"] * 20).to_csv(index=False).encode()
    assert prepare_source(data, "table.csv", categorical="Z").feature_names == ("z = 1.1", "z = 1.10", "z = 2")


def test_numeric_option_reads_categories_and_labelled_scales_as_numbers():
    table = create_table(y=pd.Categorical(ROWS * 2), z=["0", "1", "2", "3+"] * 15)
    assert catch_question(table, DataCode.CATEGORICAL_OUTCOME) == [{"numeric": ["y"]}]
    prepared = prepare_source(table, numeric=["y", "z"])
    assert (prepared.data.outcome[-1], prepared.covariate_frame["z"].max()) == (118, 2)


def test_strings_of_digits_in_a_dataframe_are_categories():
    assert len(prepare_source(create_table(z=["010", "020", "300"] * 20)).feature_names) == 3


@pytest.mark.parametrize(
    ("event", "other"), [("Converted", "Not converted"), ("Employed", "Unemployed"), ("active", "inactive"), ("✓", "✗")]
)
def test_event_is_inferred_from_a_negation(event, other):
    prepared = prepare_source(create_table(y=[event, other, other] * 20))
    assert (prepared.event_label, list(prepared.data.outcome[:2])) == (event, [1, 0])


def test_event_is_asked_for_where_the_labels_do_not_settle_it():
    table = create_table(y=["left", "stayed", "stayed"] * 20)
    remedies = catch_question(table, DataCode.AMBIGUOUS_EVENT)
    assert [prepare_source(table, **options).data.outcome[0] for options in remedies] == [1, 0]


def test_event_recodes_two_numbers_and_is_refused_for_more():
    table = create_table(y=[0, 100, 100] * 20)
    assert prepare_source(table).data.is_binary
    assert list(prepare_source(table, event=0).data.outcome[:2]) == [1, 0]
    with pytest.raises(InputError, match="two levels"):
        prepare_source(create_table(), event=20)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([*range(20, 40), -99, 9999, np.nan], [-99, 9999]),
        ([*range(0, 90_000, 500), -9, -8], [-9, -8]),
        ([*range(18, 80), *[99] * 8], [99]),
        ([1, 2, 3, 4, 5, 9, 9], [9]),
        ([*range(18, 80), -1], [-1]),
        *[(values, []) for values in (range(100), range(-99, 50), range(-1, 12), [0, 99] * 9, [-1, 0, 1], [np.nan])],
        ([*range(18, 80), 99], []),
    ],
)
def test_sentinels_are_codes_far_from_the_other_values(values, expected):
    assert find_sentinels(np.array(values, dtype=float)) == expected


def test_sentinels_are_asked_about_and_either_answer_is_followed():
    table = create_table(y=np.where(ROWS < 3, -99, 20 + ROWS / 4), age=np.where(ROWS > 57, 999, ROWS), pay=ROWS + 970)
    as_missing, as_numbers = catch_question(table, DataCode.SENTINEL_VALUES)
    assert as_missing == {"missing": ["-99", "age=999"]}
    assert prepare_source(table, **as_numbers).data.outcome.min() == -99
    frame = read_table(table, options=ReadOptions(**as_missing))
    assert frame.isna().sum().to_dict() == {"t": 0, "y": 3, "age": 2, "pay": 0}
    assert table.notna().all(axis=None)


def test_missing_option_matches_text_and_formatted_numbers():
    data = b"t;y;z\n0;-99,0;Refused\n1;2,5 kg;a\n"
    frame = read_table(data, "table.csv", options=ReadOptions(missing=[-99, "refused"]))
    assert frame.isna().to_numpy().tolist() == [[False, True, True], [False, False, False]]


def test_summary_gives_each_columns_type_range_and_missing_count():
    table = pd.DataFrame({"a": ["$1.50", "$20", ""], "b": ["x", "z", "z"], "c": ["2024-01-31", "NA", "2024-03-01"]})
    summaries = [summarise_column(column) for _, column in table.items()]
    assert [(summary.type, summary.description, summary.missing_count) for summary in summaries] == [
        (ColumnType.NUMBER, "1.5 to 20 $", 1),
        (ColumnType.CATEGORY, '2 levels: "x", "z"', 0),
        (ColumnType.DATE, "2024-01-31 to 2024-03-01", 1),
    ]
