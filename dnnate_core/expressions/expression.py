"""Validation of an expression against the names and functions that it may use, and its evaluation."""

import ast
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import numpy as np

from dnnate_core.array_types import FloatArray
from dnnate_core.expressions.evaluator import ArrayEvaluator, TracingEvaluator
from dnnate_core.expressions.functions import CONSTANTS, FUNCTIONS, Function
from dnnate_core.expressions.syntax import (
    MAX_LENGTH,
    ExpressionError,
    ExpressionErrorCode,
    Source,
    TokenKind,
    list_children,
    quote_name,
)
from dnnate_core.formatting import format_list, quote_value

MAX_COST = 1000  # In the units of `Function.cost`. Any other node costs 1.
_OPERATION_NODES = (ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.IfExp)


@dataclass(eq=False)
class Expression:
    """A valid expression, from `parse_expression`.

    Attributes:
        source: The text as it was given, its label and its tree.
        functions: The functions that it may call.
        names: The columns that it uses, in order of first use.
        calls: The name of the function in each of its calls.
        cost: The approximate time for one row, in units of 10 ns.
    """

    source: Source
    functions: Mapping[str, Function]
    names: list[str] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    cost: int = 0

    @property
    def canonical_text(self) -> str:
        """Equal for texts that differ only in spaces, redundant parentheses, or the spelling of tokens."""
        return self.source.format_canonical()

    def evaluate(
        self, columns: Mapping[str, Any], row_count: int, functions: Mapping[str, Function] | None = None
    ) -> FloatArray:
        """Return the value in each row. A condition is 1 or 0, and a value that depends on a missing one is NaN.

        Args:
            columns: An array of `row_count` values for each of `names`. A data frame also works. Values that are not
                numbers or booleans are compared as text.
            row_count: The length of the result.
            functions: Replacements for functions that the expression was parsed with.

        Raises:
            ExpressionError: Text is used as a number, or an argument of a function is out of range.
        """
        evaluator = ArrayEvaluator(self.source, self._convert_columns(columns), {**self.functions, **(functions or {})})
        return np.full(row_count, evaluator.evaluate_tree(), dtype=np.float64)

    def explain_non_finite(
        self, columns: Mapping[str, Any], row_index: int, functions: Mapping[str, Function] | None = None
    ) -> ExpressionError:
        """Return an error that points to the operation that makes the value not finite in the row `row_index`."""
        arrays = self._convert_columns(columns)
        evaluator = TracingEvaluator(self.source, arrays, {**self.functions, **(functions or {})})
        node, value = evaluator.trace_non_finite(row_index)
        reason = f"the value is {'undefined' if np.isnan(value) else 'infinite'}{self.describe_row(arrays, row_index)}."
        return self.source.create_error(ExpressionErrorCode.NOT_FINITE, reason, *self.source.get_span(node))

    def describe_row(self, columns: Mapping[str, Any], row_index: int, max_count: int = 4) -> str:
        """Return a clause such as " where age = 61.5" for the columns that the expression uses, or an empty string."""
        values = {quote_name(name): columns[name][row_index] for name in self.names[:max_count]}
        terms = [f"{name} = {f'{x:.4g}' if isinstance(x, float) else quote_value(x)}" for name, x in values.items()]
        return f" where {', '.join(terms)}" if terms else ""

    def _convert_columns(self, columns: Mapping[str, Any]) -> dict[str, Any]:
        return {name: _convert_column(columns[name]) for name in self.names}


def parse_expression(
    text: str, names: Collection[str], label: str = "the expression", functions: Mapping[str, Function] = FUNCTIONS
) -> Expression:
    """Parse and validate an untrusted expression, without evaluating it.

    The syntax is Python's arithmetic, comparisons, `and`, `or`, `not`, `in [...]` and `a if condition else b`. `^` is a
    power, and `&`, `|` and `!` are the logical operators. Text is in quotes, and a name may be in backticks.

    Args:
        text: The expression.
        names: The columns that it may use.
        label: Names the expression in errors.
        functions: The functions that it may call.

    Returns:
        The expression, ready to evaluate.

    Raises:
        ExpressionError: The syntax or a name is invalid, or the length, the depth or the cost exceeds its limit.

    Example:
        >>> rule = parse_expression("age > 50 & `home region` == 'north'", ["age", "home region"])
        >>> rule.evaluate({"age": [61, 35], "home region": ["north", "north"]}, 2)
        array([1., 0.])
    """
    source = Source(text, label)
    expression = Expression(source, functions)
    _Validator(expression, names).validate_node(source.tree)
    if len(expression.canonical_text) > MAX_LENGTH:
        reason = f"an expression can have up to {MAX_LENGTH:,} characters, with spaces around its operators."
        raise source.create_error(ExpressionErrorCode.LIMIT, reason, 0, len(text))
    return expression


@dataclass(frozen=True)
class _Validator:
    """Checks each node against the whitelist, and records names, calls and cost in `expression`."""

    expression: Expression
    names: Collection[str]

    def validate_node(self, node: ast.expr) -> None:
        operands = list_children(node)
        match node:
            case ast.Name():
                self._validate_name(node)
            case ast.Call(func=ast.Name() as function, keywords=[]):
                self._validate_call(node, function)
            case ast.Compare():
                operands = self._list_comparison_operands(node)
            case ast.Tuple():
                raise self._create_error(node, "a comma is not allowed here. The decimal mark is a point.")
            case _ if not isinstance(node, _OPERATION_NODES):
                raise self._create_error(node, "this syntax is not allowed.")
        self.expression.cost += 1
        if self.expression.cost > MAX_COST:
            raise self._create_error(node, "the expression has too many operations.", ExpressionErrorCode.LIMIT)
        for operand in operands:
            self.validate_node(operand)

    def _validate_name(self, node: ast.Name) -> None:
        token = self.expression.source.get_token(node)
        if token.kind is not TokenKind.NAME or token.value in self.expression.names:
            return
        if token.value in self.names:
            self.expression.names.append(token.value)
        elif token.value not in CONSTANTS:
            reason = f"this name is not defined.{_suggest_names(token.value, self.names)}"
            raise self._create_error(node, reason, ExpressionErrorCode.UNKNOWN_NAME)

    def _validate_call(self, node: ast.Call, function: ast.Name) -> None:
        token, functions = self.expression.source.get_token(function), self.expression.functions
        if token.kind is not TokenKind.NAME or (token.value in self.names and token.value not in functions):
            raise self._create_error(node, "an operator, such as *, is missing before the bracket.")
        if token.value not in functions:
            reason = f"this function is not available here.{_suggest_names(token.value, functions)}"
            raise self._create_error(function, reason, ExpressionErrorCode.UNKNOWN_NAME)
        if len(node.args) not in (counts := functions[token.value].argument_counts):
            expected = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
            reason = f"the number of arguments of {token.value} must be {expected}, not {len(node.args)}."
            raise self._create_error(node, reason, ExpressionErrorCode.ARGUMENTS)
        self.expression.calls.append(token.value)
        self.expression.cost += functions[token.value].cost

    def _list_comparison_operands(self, node: ast.Compare) -> list[ast.expr]:
        if not any(isinstance(operator, ast.In | ast.NotIn) for operator in node.ops):
            return list_children(node)
        match node.comparators:
            case [ast.List(elts=[_, *_] as members) | ast.Tuple(elts=[_, *_] as members)]:
                return [node.left, *members]
        raise self._create_error(node, "in must be followed by one list, such as ['a', 'b'].")

    def _create_error(
        self, node: ast.expr, reason: str, code: ExpressionErrorCode = ExpressionErrorCode.SYNTAX
    ) -> ExpressionError:
        source = self.expression.source
        return source.create_error(code, reason, *source.get_span(node))


def _suggest_names(name: str, candidates: Collection[str]) -> str:
    if matches := get_close_matches(name, candidates, n=1):
        return f" Did you mean {quote_value(quote_name(matches[0]))}?"
    return f" The choices are {format_list(candidates, 20)}." if candidates else ""


def _convert_column(values: Any) -> Any:
    """Return floats with NaN for missing values, or for any other column, strings with None."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return values.astype(np.float64, copy=False)
    import pandas as pd  # Slow to import, and workers that draw samples do not need it.

    series = pd.Series(values).convert_dtypes()
    if pd.api.types.is_numeric_dtype(series):
        return series.to_numpy(np.float64, na_value=np.nan)
    return series.astype("str").to_numpy(object, na_value=None)
