"""The partition of a table's rows by the levels or the quantiles of one covariate."""

import numpy as np
import pandas as pd

from dnnate_core.array_types import IndexArray
from dnnate_core.data.encoding import MIN_LEVEL_ROWS


def stratify_column(column: pd.Series, quantile_count: int, max_levels: int) -> pd.Categorical:
    """Return a stratum for each value if there are few, or else quantiles or the most frequent levels.

    Missing values form one more stratum.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, labels = _stratify_levels(column, max_levels)
    else:
        codes, labels = _stratify_numbers(column, quantile_count, max_levels)
    labels = [*labels, _deduplicate_label("(missing)", labels)]
    codes = np.where(column.isna(), len(labels) - 1, codes)
    return pd.Categorical.from_codes(codes, labels).remove_unused_categories()


def format_value(value: object, digits: int = 6) -> str:
    """Return a number or a date as a short label."""
    if isinstance(value, np.datetime64 | pd.Timestamp):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    number = float(value)  # type: ignore[arg-type]
    return f"{number:.0f}" if 10**digits <= abs(number) < 1e15 else f"{number:.{digits}g}"


def _stratify_levels(column: pd.Series, max_levels: int) -> tuple[IndexArray, list[str]]:
    counts = column.value_counts(sort=False).to_numpy()
    most_frequent = np.argsort(-counts, kind="stable")[:max_levels]
    retained = np.sort(most_frequent[counts[most_frequent] >= MIN_LEVEL_ROWS])
    stratum_ids = np.full(len(counts), len(retained))
    stratum_ids[retained] = range(len(retained))
    labels = list(column.cat.categories[retained])
    return stratum_ids[column.cat.codes], [*labels, _deduplicate_label("(other levels)", labels)]


def _stratify_numbers(column: pd.Series, quantile_count: int, max_levels: int) -> tuple[IndexArray, list[str]]:
    values = np.sort(column.dropna().to_numpy())
    if not len(values):
        return np.zeros(len(column), dtype=int), []
    maxima = np.unique(values)
    if len(maxima) > min(max_levels, len(values) / MIN_LEVEL_ROWS):
        ranks = np.ceil(np.arange(1, quantile_count + 1) * len(values) / quantile_count).astype(int)
        maxima = np.unique(values[ranks - 1])
    minima = values[np.r_[0, np.searchsorted(values, maxima[:-1], side="right")]]
    digits = next((count for count in (4, 6, 10) if len({format_value(v, count) for v in maxima}) == len(maxima)), 17)
    labels = [
        format_value(low, digits) if low == high else f"{format_value(low, digits)} to {format_value(high, digits)}"
        for low, high in zip(minima, maxima, strict=True)
    ]
    return np.searchsorted(maxima, column.to_numpy()), labels


def _deduplicate_label(label: str, labels: list[str]) -> str:
    return _deduplicate_label(f"({label})", labels) if label in labels else label
