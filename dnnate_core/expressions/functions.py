"""The whitelisted operators and functions. Conditions are 1 or 0, and a missing value propagates like SQL's NULL."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy import special


@dataclass(frozen=True)
class Function:
    """A function that expressions may call.

    Attributes:
        apply: Works row by row, and raises `ValueError` with the reason if an argument is out of range.
        argument_counts: The valid numbers of arguments.
        cost: The time for one row, in units of about 10 ns.
        accepts_text: Whether an argument may be text.
    """

    apply: Callable[..., Any]
    argument_counts: range = range(1, 2)
    cost: int = 2
    accepts_text: bool = False


def is_text(value: Any) -> bool:
    """Text is held in object arrays, where None is a missing value."""
    return np.asarray(value).dtype == object


def select_values(condition: Any, if_true: Any, if_false: Any) -> Any:
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, if_true, if_false))


def _find_missing(value: Any) -> Any:
    return np.equal(value, np.array(None)) if is_text(value) else np.isnan(value)


def _apply_not(condition: Any) -> Any:
    return select_values(condition, 0.0, 1.0)


def _apply_and(left: Any, right: Any) -> Any:
    return np.where((left == 0) | (right == 0), 0.0, np.where(np.isnan(left) | np.isnan(right), np.nan, 1.0))


def _apply_or(left: Any, right: Any) -> Any:
    return _apply_not(_apply_and(_apply_not(left), _apply_not(right)))


def _compare_values(comparison: np.ufunc, left: Any, right: Any) -> Any:
    if is_text(left) != is_text(right):
        raise TypeError("text cannot be compared with a number.")
    if is_text(left) and comparison not in (np.equal, np.not_equal):
        raise TypeError("text can be compared only with ==, != and in.")
    return np.where(_find_missing(left) | _find_missing(right), np.nan, comparison(left, right))


def _test_membership(value: Any, members: list[Any]) -> Any:
    return reduce(_apply_or, (_compare_values(np.equal, value, member) for member in members))


CONSTANTS = {"pi": np.pi, "True": 1.0, "False": 0.0}
FUNCTIONS = {
    "abs": Function(np.abs),
    "ceil": Function(np.ceil),
    "clip": Function(np.clip, range(3, 4)),
    "cos": Function(np.cos, cost=10),
    "exp": Function(np.exp),
    "floor": Function(np.floor),
    "is_missing": Function(lambda value: _find_missing(value).astype(float), accepts_text=True),
    "log": Function(np.log),
    "logistic": Function(special.expit),
    "logit": Function(special.logit),
    "max": Function(lambda *values: reduce(np.maximum, values), range(2, 21)),
    "min": Function(lambda *values: reduce(np.minimum, values), range(2, 21)),
    "normal_cdf": Function(special.ndtr, cost=5),
    "round": Function(np.round),
    "sign": Function(np.sign),
    "sin": Function(np.sin, cost=10),
    "sqrt": Function(np.sqrt),
    "tanh": Function(np.tanh),
    "where": Function(select_values, range(3, 4)),
}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    # The time of np.floor_divide and np.mod grows with the ratio of their operands.
    ast.FloorDiv: lambda left, right: np.floor(np.divide(left, right)),
    ast.Mod: lambda left, right: left - right * np.floor(np.divide(left, right)),
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: _apply_not,
    ast.And: _apply_and,
    ast.Or: _apply_or,
    ast.Eq: partial(_compare_values, np.equal),
    ast.NotEq: partial(_compare_values, np.not_equal),
    ast.Lt: partial(_compare_values, np.less),
    ast.LtE: partial(_compare_values, np.less_equal),
    ast.Gt: partial(_compare_values, np.greater),
    ast.GtE: partial(_compare_values, np.greater_equal),
    ast.In: _test_membership,
    ast.NotIn: lambda value, members: _apply_not(_test_membership(value, members)),
}
