"""simpleeval's tree walker, restricted to the nodes of an expression and extended to arrays."""

import ast
from collections.abc import Mapping
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
from simpleeval import SimpleEval

from dnnate_core.expressions.functions import CONSTANTS, OPERATORS, Function, is_text, select_values
from dnnate_core.expressions.syntax import ExpressionErrorCode, Source, TokenKind, list_children


class ArrayEvaluator(SimpleEval):
    """Evaluates the validated tree of `source`. Every operand is evaluated exactly once, without short circuits."""

    nodes: dict[Any, Any]

    def __init__(self, source: Source, columns: Mapping[str, Any], functions: Mapping[str, Function]) -> None:
        self.source, self.columns, self.definitions = source, columns, functions
        calls = [node.func for node in ast.walk(source.tree) if isinstance(node, ast.Call)]
        callables = {n.id: functions[source.get_token(n).value].apply for n in calls if isinstance(n, ast.Name)}
        super().__init__(OPERATORS, callables, self._resolve_placeholder, allowed_attrs={})
        self.nodes = {node_type: self.nodes[node_type] for node_type in (ast.Name, ast.UnaryOp, ast.BinOp, ast.Call)}
        self.nodes |= {ast.BoolOp: self._evaluate_logic, ast.Compare: self._evaluate_comparison}
        self.nodes |= {ast.IfExp: self._evaluate_conditional}
        self.nodes |= dict.fromkeys((ast.List, ast.Tuple), lambda node: list(map(self._eval, node.elts)))
        self._text_operands = {child for node in ast.walk(source.tree) for child in self._list_text_operands(node)}

    def evaluate_tree(self) -> Any:
        with np.errstate(all="ignore"):
            return self.eval(self.source.text, self.source.tree)

    def _eval(self, node: ast.expr) -> Any:
        try:
            value = super()._eval(node)
            if isinstance(node, ast.Name) and is_text(value) and node not in self._text_operands:
                raise TypeError("this is text, so it can only be compared with ==, != and in.")
        except (TypeError, ValueError) as error:
            if type(error) not in (TypeError, ValueError):  # An ExpressionError of an operand has its position.
                raise
            code = ExpressionErrorCode.TYPE if isinstance(error, TypeError) else ExpressionErrorCode.ARGUMENTS
            raise self.source.create_error(code, str(error), *self.source.get_span(node)) from None
        return value

    def _list_text_operands(self, node: ast.AST) -> list[ast.expr]:
        match node:
            case ast.Compare() | ast.List() | ast.Tuple():
                return list_children(node)
            case ast.Call(func=ast.Name() as name) if self.definitions[self.source.get_token(name).value].accepts_text:
                return node.args
        return []

    def _resolve_placeholder(self, node: ast.Name) -> Any:
        token = self.source.get_token(node)
        if token.kind is TokenKind.NUMBER:
            return np.float64(token.value)
        if token.kind is TokenKind.TEXT:
            return np.array(token.value, dtype=object)
        return self.columns[token.value] if token.value in self.columns else np.float64(CONSTANTS[token.value])

    def _evaluate_logic(self, node: ast.BoolOp) -> Any:
        return reduce(OPERATORS[type(node.op)], map(self._eval, node.values))

    def _evaluate_comparison(self, node: ast.Compare) -> Any:
        operands = pairwise(map(self._eval, [node.left, *node.comparators]))
        results = (OPERATORS[type(operator)](*pair) for operator, pair in zip(node.ops, operands, strict=True))
        return reduce(OPERATORS[ast.And], results)

    def _evaluate_conditional(self, node: ast.IfExp) -> Any:
        return select_values(*map(self._eval, (node.test, node.body, node.orelse)))


class TracingEvaluator(ArrayEvaluator):
    """Records the value of every node in the row `row_index`."""

    def trace_non_finite(self, row_index: int) -> tuple[ast.expr, float]:
        """Return the innermost node that makes the result not finite in this row, and its value."""
        self._row_index = row_index
        self._non_finite_values: dict[ast.expr, float] = {}
        self.evaluate_tree()
        node = self.source.tree
        while operands := [child for child in list_children(node) if child in self._non_finite_values]:
            node = operands[0]
        return node, self._non_finite_values[node]

    def _eval(self, node: ast.expr) -> Any:
        value = super()._eval(node)
        if not isinstance(value, list) and not is_text(value):
            scalar = float(value[self._row_index] if np.ndim(value) else value)
            if not np.isfinite(scalar):
                self._non_finite_values[node] = scalar
        return value
