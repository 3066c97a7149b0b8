"""The yes-or-no questions that a policy tree can ask about one covariate, in the table's own units and labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from math import floor, log10
from typing import Any

import numpy as np
import pandas as pd

from dnnate_core.array_types import BoolArray, FloatArray
from dnnate_core.diagnostics.strata import format_value

THRESHOLD_COUNT = 32
MAX_SINGLE_LEVELS, MAX_LISTED_LEVELS = 12, 5


@dataclass(frozen=True)
class Condition:
    """Holds where the covariate is at least `threshold`, or is one of `levels`, or without either, is missing."""

    covariate: str
    threshold: Any = None
    levels: tuple[str, ...] = ()
    may_be_missing: bool = False
    other_level: str | None = None  # Of a covariate with two values and no missing values.

    def evaluate(self, frame: pd.DataFrame) -> BoolArray:
        column = frame[self.covariate]
        if self.threshold is not None:
            return (column >= self.threshold).to_numpy()
        return (column.isin(self.levels) if self.levels else column.isna()).to_numpy()

    def describe(self, holds: bool) -> str:
        """Return the condition or its negation in plain text."""
        if self.other_level is not None:
            level = self.levels[0] if self.levels else format_value(self.threshold, 12)
            return f"{self.covariate} is {level if holds else self.other_level}"
        if self.threshold is not None:
            value, suffix = format_value(self.threshold, 12), " or missing" if self.may_be_missing else ""
            return f"{self.covariate} is at least {value}" if holds else f"{self.covariate} is below {value}{suffix}"
        return f"{self.covariate} is {'' if holds else 'not '}{' or '.join(self.levels) or 'missing'}"


def generate_conditions(column: pd.Series, rewards: FloatArray) -> Iterator[Condition]:
    """Yield the candidate conditions on a column. Levels are combined in the order of their mean `rewards`."""
    name, may_be_missing = str(column.name), bool(column.isna().any())
    if isinstance(column.dtype, pd.CategoricalDtype):
        groups = pd.Series(rewards).groupby(column.array, observed=True)
        ordered = list(groups.mean().sort_values().index)
        if len(ordered) == 2 and not may_be_missing:
            yield from (Condition(name, levels=(level,), other_level=other) for level, other in permutations(ordered))
            return
        singles = list(groups.size().nlargest(MAX_SINGLE_LEVELS).index)
        sizes = range(2, min(len(ordered) - 1, MAX_LISTED_LEVELS + 1))
        subsets = (
            [[level] for level in singles] + [ordered[:size] for size in sizes] + [ordered[-size:] for size in sizes]
        )
        yield from (Condition(name, levels=tuple(subset)) for subset in subsets)
    elif column.nunique() == 2 and not may_be_missing:
        yield Condition(name, column.max(), other_level=format_value(column.min(), 12))
    else:
        thresholds = _find_thresholds(column.dropna().to_numpy())
        yield from (Condition(name, threshold, may_be_missing=may_be_missing) for threshold in thresholds)
    if may_be_missing:
        yield Condition(name)


def _find_thresholds(values: np.ndarray) -> np.ndarray:
    """Return every value of a short scale, or else quantiles that are rounded for reading."""
    if len(distinct := np.unique(values)) <= THRESHOLD_COUNT:
        return distinct[1:]
    quantiles = np.unique(np.sort(values)[np.arange(1, THRESHOLD_COUNT) * len(values) // THRESHOLD_COUNT])
    if values.dtype.kind == "M":
        return np.unique(quantiles.astype("datetime64[D]")).astype(values.dtype)
    spacing = np.median(np.diff(quantiles if len(quantiles) > 1 else distinct))
    return np.unique(quantiles.round(-floor(log10(spacing))))
