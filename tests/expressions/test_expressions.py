import pickle
import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dnnate_core.expressions import FUNCTIONS, ExpressionError, parse_expression, quote_name
from dnnate_core.expressions import ExpressionErrorCode as Code

NAN = np.nan
COLUMNS = {
    "x": np.array([-1.0, 0.0, 2.0]),
    "class": np.array([1, 0, 1]),
    "gap": np.array([1.0, NAN, 0.0]),
    "home region": np.array(["north", None, "o'hare"], dtype=object),
}
FUZZ_SETTINGS = settings(max_examples=300, derandomize=True, deadline=None, database=None)
FRAGMENTS = [
    *re.split(" ", "x class gap 'north' 0 1 2.5 1e308 pi ( ) [ ] , + - * / // % ** ^ < <= == != & | ! = . :"),
    *re.split(" ", "and or not in if else for lambda __import__ __class__ { } ; # \\ f'{x}' é \n \0"),
    *("`home region`", *(f"{name}(" for name in FUNCTIONS)),
]
ARITHMETIC = st.recursive(
    st.sampled_from(["x", "2.0", "0.5", "3e0"]),
    lambda operand: st.one_of(
        st.builds("{} {} {}".format, operand, st.sampled_from("+-*"), operand),
        st.builds("({})".format, operand),
        st.builds("-{}".format, operand),
        st.builds("abs({}) ** 2".format, operand),
        st.builds("({} < {} <= {})".format, operand, operand, operand),
        st.builds("({} if {} > 0 else {})".format, operand, operand, operand),
        st.builds("({} > 0 and {} > 1 or not {})".format, operand, operand, operand),
        st.builds("max({}, {})".format, operand, operand),
    ),
    max_leaves=10,
)


def evaluate_text(text):
    return parse_expression(text, COLUMNS).evaluate(COLUMNS, 3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1", [1, 1, 1]),
        ("1 + 2 * x^2", [3, 1, 9]),
        ("(x > 0) + (x >= 0) - class", [-1, 1, 1]),
        ("x > -1 & class == 1 | x < 0", [1, 0, 1]),
        ("!class", [0, 1, 0]),
        ("x % 2 + x // 2", [0, 0, 1]),
        ("where(x > 0, log(x), 0)", [0, 0, np.log(2)]),
        ("x not in (0, 2)", [1, 0, 0]),
        ("x +\n 1_000", [999, 1000, 1002]),
        ("9 ** 9 ** 9 ** 9", [np.inf] * 3),
        ("`home region` == 'north'", [1, NAN, 0]),
        ("`home region` in [\"o'hare\", 'south']", [0, NAN, 1]),
        ("is_missing(`home region`) + is_missing(gap)", [0, 2, 0]),
        ("not gap > 0", [0, NAN, 1]),
        ("gap and x", [1, 0, 0]),
        ("gap or x == 0", [1, 1, 0]),
        ("gap or x", [1, NAN, 1]),
    ],
)
def test_evaluate_gives_the_expected_values(text, expected):
    np.testing.assert_array_equal(evaluate_text(text), expected)


def test_evaluate_accepts_the_column_types_of_a_frame():
    frame = pd.DataFrame({"a`b": pd.array([1, None], "Int64"), "µ": pd.Categorical(["u", None]), "if": [True, None]})
    text = "{} + ({} == 'u') + {}".format(*map(quote_name, frame))
    np.testing.assert_array_equal(parse_expression(text, frame.columns.tolist()).evaluate(frame, 2), [3, NAN])


@pytest.mark.parametrize(
    ("text", "code", "excerpt"),
    [
        ("1 + gaap", Code.UNKNOWN_NAME, "gaap"),
        ("'é' == 'é' & open('file')", Code.UNKNOWN_NAME, "open"),
        ("x.real", Code.SYNTAX, "."),
        ("x[0]", Code.SYNTAX, "x[0]"),
        ("x = 1", Code.SYNTAX, "="),
        ("2 * (x + 1", Code.SYNTAX, "("),
        ("x + * 2", Code.SYNTAX, "*"),
        ("2 x", Code.SYNTAX, "x"),
        ("1 + 2(x)", Code.SYNTAX, "2(x)"),
        ("0,5", Code.SYNTAX, "0,5"),
        ("x +", Code.SYNTAX, ""),
        ("", Code.SYNTAX, ""),
        ("max(*x, 1)", Code.SYNTAX, "*x"),
        ("exp(x, **x)", Code.SYNTAX, "exp(x, **x)"),
        ("[1] * 9", Code.SYNTAX, "[1]"),
        ("x in x", Code.SYNTAX, "x in x"),
        ("1 + log(x, 2)", Code.ARGUMENTS, "log(x, 2)"),
        ("'a' * 1e9", Code.TYPE, "'a'"),
        ("`home region`", Code.TYPE, "`home region`"),
        ("1 + (`home region` == 1)", Code.TYPE, "`home region` == 1"),
        ("`home region` < 'b'", Code.TYPE, "`home region` < 'b'"),
        ("1 + 1e999", Code.NOT_FINITE, "1e999"),
    ],
)
def test_error_points_to_its_cause(text, code, excerpt):
    with pytest.raises(ExpressionError) as caught:
        evaluate_text(text)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.code, text[error.start : error.end]) == (code, excerpt)
    assert error.format_pointer().splitlines()[1].index("^") == error.start


@pytest.mark.parametrize(
    "text",
    [
        "1" + " " * 2000,
        "(" * 21 + "x" + ")" * 21,
        "-" * 1999 + "x",
        "x" + "^x" * 900,
        "x" + "+x" * 100,
        "sin(x) & " * 99 + "x",
    ],
    ids=["length", "brackets", "negations", "powers", "sum", "cost"],
)
def test_parse_expression_enforces_its_limits(text):
    with pytest.raises(ExpressionError) as caught:
        parse_expression(text, COLUMNS)
    assert caught.value.code is Code.LIMIT


def test_explain_non_finite_points_to_the_innermost_cause():
    error = parse_expression("1 + 2 * exp(log(x) + 1)", COLUMNS).explain_non_finite(COLUMNS, 0)
    assert error.text[error.start : error.end] == "log(x)"
    assert "x = -1" in str(error)


def test_canonical_text_ignores_spelling():
    expression = parse_expression(' ((x))^2.0+.50*(`class`&`home region`=="_1")', COLUMNS)
    assert expression.canonical_text == "x ** 2 + 0.5 * (class and `home region` == '_1')"


@FUZZ_SETTINGS
@given(ARITHMETIC)
def test_evaluate_and_canonical_text_agree_with_python(text):
    expected = [eval(text, {"x": x}) for x in COLUMNS["x"].tolist()]
    np.testing.assert_allclose(evaluate_text(text), expected)
    np.testing.assert_allclose(evaluate_text(parse_expression(text, COLUMNS).canonical_text), expected)


@FUZZ_SETTINGS
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map(" ".join) | st.text(max_size=30))
def test_arbitrary_text_gives_floats_or_an_expression_error(text):
    with suppress(ExpressionError):
        values = evaluate_text(text)
        assert (values.shape, values.dtype) == ((3,), np.float64)
        canonical_text = parse_expression(text, COLUMNS).canonical_text
        assert parse_expression(canonical_text, COLUMNS).canonical_text == canonical_text
