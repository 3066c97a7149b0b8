from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dnnate_core.data.codes import DataCode
from dnnate_core.data.columns import parse_column
from dnnate_core.data.options import ReadOptions
from dnnate_core.data.reading import read_table
from dnnate_core.findings import Severity

DAYS = pd.date_range("2023-12-20", periods=50, freq="5D")


def parse_values(values, **options):
    return parse_column(read_table(pd.DataFrame({"c": values}), options=ReadOptions(**options))["c"])


def get_question(column):
    (question,) = (finding for finding in column.findings if finding.severity is Severity.ERROR)
    return question


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1,234.5", "12", " +3 ", ".5", "1e3", "12,34,567"], [1234.5, 12, 3, 0.5, 1000, 1234567]),
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234, 0.5]),
        (["1\u00a0234,5", "2\u202f000", "3\u2019000"], [1234.5, 2000, 3000]),
        (["$1,200.50", "-$3", "($4)", "$ (5.00)", "6"], [1200.5, -3, -4, -5, 6]),
        (["3,5 €", "-2 €"], [3.5, -2]),
        (["12.5%", "7 %", "0", "(2%)"], [12.5, 7, 0, -2]),
        (["\u22123", "4-", "\uff11\uff12"], [-3, -4, 12]),
        (["70 kg", "81.5KG"], [70, 81.5]),
        (["1", "NA", "n/a", ".", "#DIV/0!", " ", None, "2"], [1, *[np.nan] * 6, 2]),
        ([Decimal("1.5"), 2, "3", 1e-7], [1.5, 2, 3, 1e-7]),
        (["41 years old", "7 years old"], [41, 7]),
        (["08:30", "1:15 PM", "12:00 am", "45:00:00"], [8.5, 13.25, 0, 45]),
        (pd.to_timedelta(["90min", None]), [1.5, np.nan]),
        (pd.array([1, None], dtype="Int8"), [1, np.nan]),
    ],
)
def test_numbers_are_parsed_in_common_formats(values, expected):
    column = parse_values(values)
    np.testing.assert_array_equal(column.values, expected)
    assert not column.invalid_summary


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=8),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €", "{}%"]),
)
def test_formatted_amounts_read_back_exactly(cents, marks, template):
    values = [template.format(f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks))) for amount in cents]
    np.testing.assert_array_equal(parse_values(values).values, np.array(cents) / 100)


@pytest.mark.parametrize(
    ("values", "expected"),
    [(["949", "958", "970", "1.099"], 1099), (["949", "958", "970", "1,099"], 1099), (["1,5", "2", "2,5"], 2.5)],
)
def test_decimal_mark_is_settled_by_the_columns_own_values(values, expected):
    column = parse_values(values)
    assert column.values[-1] == expected
    assert all(finding.severity is Severity.NOTE for finding in column.findings)


@pytest.mark.parametrize("values", [["1,234", "950"], ["1,234", "2,500"], ["1,234", "0.5", "0,5"]])
def test_decimal_mark_is_asked_for_where_nothing_settles_it(values):
    remedies = get_question(parse_values(values)).remedies
    assert [parse_values(values, **remedy.options).values[0] for remedy in remedies] == [1234, 1.234]


def test_decimal_option_does_not_overrule_a_column_that_requires_the_other_mark():
    np.testing.assert_array_equal(parse_values(["1.234", "0.5"], decimal=",").values, [1.234, 0.5])


@pytest.mark.parametrize(
    ("values", "expected", "unit"),
    [
        (["59:30", "1:00:30"], [59.5, 60.5], "minutes"),
        (["0:30:00", "1:30"], [0.5, 1.5], "hours"),
        (["59:30", "2:15"], [59.5, 2.25], "hours or minutes"),
    ],
)
def test_durations_with_two_parts_follow_those_with_three(values, expected, unit):
    column = parse_values(values)
    assert (list(column.values), column.unit) == (expected, unit)


def test_durations_with_two_plausible_formats_are_asked_about():
    remedies = get_question(parse_values(["8:30", "9:15:00"])).remedies
    readings = [list(parse_values(["8:30", "9:15:00"], **remedy.options).values) for remedy in remedies]
    assert readings == [[8.5, 9.25], [8.5, 555]]


@pytest.mark.parametrize("invalid", ["about 5", "5k", "5%", "1.2.3", "None", np.inf])
@pytest.mark.parametrize("numbers", [[0, 1, 2] * 5, list(range(100))], ids=["few", "many"])
def test_invalid_value_is_reported_and_leaves_the_column_numeric(numbers, invalid):
    column = parse_values([*numbers, invalid])
    np.testing.assert_array_equal(column.values, [*numbers, np.nan])
    assert f"data row {len(numbers) + 1}" in column.invalid_summary


def test_measurement_stays_numeric_when_most_of_it_is_censored():
    assert np.isfinite(parse_values(["<5"] * 100 + [str(value) for value in range(5, 45)]).values).sum() == 40


def test_scale_that_ends_in_a_label_is_a_category_with_a_note():
    column = parse_values(["0", "1", "2", "3+"] * 10)
    assert list(column.values.categories) == ["0", "1", "2", "3+"]
    assert column.findings[0].code is DataCode.MIXED_VALUES


def test_mixed_units_are_refused():
    column = parse_values([f"{weight} {unit}" for weight in range(50, 90) for unit in ("kg", "lb")])
    assert get_question(column).code is DataCode.MIXED_UNITS


@pytest.mark.parametrize(
    "labels",
    [
        ["EU", "NA", "None", "null"],
        ["NA", "NO"],
        ["1st", "2nd"],
        ["18-24", "25-34"],
        ["no", "None", "yes"],
        ["May", "Z"],
        ["F", "N", "T"],
        ["0", "1", "N"],
        ["Yes", "No", "F"],
        ["SI", "NO", "JA"],
        ["AA", "Aa", "aa"],
        ["x01a", "x01A"],
        ["1", "2", "1,2", "1,3", "2,3"],
        ["1,2,3", "2,1"],
    ],
)
def test_real_labels_are_neither_missing_nor_numbers(labels):
    assert list(parse_values(labels * 5).values) == labels * 5


def test_labels_that_differ_by_case_spaces_or_accent_form_are_one_level():
    values = parse_values(["Île Nord", "Île Nord", " île  nord ", "I\u0302LE NORD.", "Sud", ""]).values
    assert list(values.categories) == ["Sud", "Île Nord"]
    assert list(values.codes) == [1, 1, 1, 1, 0, -1]


def test_yes_and_no_are_read_in_any_spelling():
    assert list(parse_values(["Yes", "y", "TRUE", 1, "no ", "F", False, "NA"]).values.codes) == [
        1,
        1,
        1,
        1,
        0,
        0,
        0,
        -1,
    ]


@pytest.mark.parametrize(
    "template",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%d-%b-%y", "%A, %B %d, %Y", "%d%b%Y"],
)
def test_dates_are_read_in_any_common_spelling(template):
    np.testing.assert_array_equal(parse_values(DAYS.strftime(template)).values, DAYS)


@pytest.mark.parametrize("value", ["2024-01-31T10:00:00-03:30", "1/31/2024 1:30 PM", "31st January 2024, 13:30"])
def test_time_of_day_is_kept(value):
    assert parse_values([value]).values[0] == np.datetime64("2024-01-31T13:30")


def test_two_digit_years_stay_in_order():
    births = pd.date_range("1940-03-15", periods=65, freq="365D")
    np.testing.assert_array_equal(parse_values(births.strftime("%d-%b-%y")).values, births)


def test_dates_in_an_unknown_order_are_asked_about():
    dates = DAYS[DAYS.day <= 12].append(pd.date_range("2025-02-01", periods=12))
    remedies = get_question(parse_values(dates.strftime("%d/%m/%Y"))).remedies
    for remedy, template in zip(remedies, ["%d/%m/%Y", "%m/%d/%Y"], strict=True):
        np.testing.assert_array_equal(parse_values(dates.strftime(template), **remedy.options).values, dates)


def test_few_dates_in_an_unknown_order_are_categories():
    column = parse_values(["01/02/2024", "01/03/2024"])
    assert list(column.values) == ["01/02/2024", "01/03/2024"]
    assert column.findings[0].code is DataCode.AMBIGUOUS_DATE


def test_dates_that_read_alike_in_either_order_are_dates():
    assert parse_values(["01/01/2023", "02/02/2024"]).values[1] == np.datetime64("2024-02-02")
