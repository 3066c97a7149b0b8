"""Encoding parsed covariates as numeric features. A fitted encoder also transforms the rows of another table."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.data import limits
from dnnate_core.data.codes import DataCode, create_note
from dnnate_core.data.dates import convert_to_days
from dnnate_core.data.names import has_identifier_name
from dnnate_core.errors import InputError
from dnnate_core.findings import Finding
from dnnate_core.formatting import format_count, format_list, quote_value

MIN_LEVEL_ROWS = 5
MAX_LEVELS = 100
# A network cannot learn many small levels without shrinking their effects, so those get fixed effects instead.
MAX_SMALL_LEVELS, MIN_LARGE_LEVEL_ROWS = 10, 50
MIN_ROWS_FOR_WEEKDAYS = 200


@dataclass(frozen=True, eq=False)
class ColumnEncoder:
    """The base class. It has no features, and encodes a column that carries no information."""

    feature_names: tuple[str, ...]
    findings: tuple[Finding, ...]

    def transform(self, column: pd.Series) -> Iterator[np.ndarray]:
        """Yield one array for each of `feature_names`."""
        yield from ()


@dataclass(frozen=True, eq=False)
class NumericEncoder(ColumnEncoder):
    """The centred values unless they are constant, and an indicator if any was missing at the fit."""

    fill_value: float
    centre: float | None
    has_missing_indicator: bool

    @classmethod
    def fit(cls, name: str, column: pd.Series) -> ColumnEncoder:
        values = column.to_numpy()
        is_missing = np.isnan(values)
        value_range = float(np.nanmax(values)) - float(np.nanmin(values))
        if value_range == 0 and not is_missing.any():
            return _exclude_column(name, DataCode.CONSTANT_COLUMN, "it is constant")
        if _is_identifier(name, values[~is_missing]):
            reason = "it looks like an identifier. Rename it if it is a measurement"
            return _exclude_column(name, DataCode.IDENTIFIER_COLUMN, reason)
        if value_range and not 1e-30 < value_range < 1e30:  # float32 would underflow or overflow.
            span = f"{value_range:.3g}"
            raise InputError(f"The values of {quote_value(name)} span {span}. Correct them, or change their unit.")
        if not is_missing.any():
            return cls((name,), (), mean := values.mean(), mean, False)
        median, indicator_name = np.nanmedian(values), f"{name} is missing"
        if value_range == 0:
            note = _note_missing(name, is_missing, " and is otherwise constant, so only a flag for them is used")
            return cls((indicator_name,), (note,), median, None, True)
        note = _note_missing(name, is_missing, ", filled in with the median and flagged")
        return cls((name, indicator_name), (note,), median, np.where(is_missing, median, values).mean(), True)

    def transform(self, column: pd.Series) -> Iterator[np.ndarray]:
        is_missing = np.isnan(values := column.to_numpy())
        if self.centre is not None:
            yield np.where(is_missing, self.fill_value, values) - self.centre
        if self.has_missing_indicator:
            yield is_missing


@dataclass(frozen=True, eq=False)
class CategoricalEncoder(ColumnEncoder):
    """An indicator for each frequent level. An unseen level sets the pooled indicator if there is one, or none."""

    levels: pd.Index
    feature_indices: IndexArray  # For each of `levels`, then a missing value, then any other level. Negative for none.
    has_fixed_effects: bool  # Whether the levels without an indicator need fixed effects.

    @classmethod
    def fit(cls, name: str, column: pd.Series) -> ColumnEncoder:
        is_missing, levels = column.isna().to_numpy(), column.cat.categories
        counts = np.bincount(column.array.codes[~is_missing], minlength=len(levels))
        if len(counts) == 1 and not is_missing.any():
            return _exclude_column(name, DataCode.CONSTANT_COLUMN, "it is constant")
        by_count = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
        large = by_count[counts[by_count] >= MIN_LARGE_LEVEL_ROWS]
        is_identifier = counts.max() < MIN_LEVEL_ROWS and counts[counts > 1].sum() < counts.sum() / 2
        has_fixed_effects = np.count_nonzero(counts > 1) - len(large) > MAX_SMALL_LEVELS and not is_identifier
        frequent = by_count[counts[by_count] >= (MIN_LEVEL_ROWS if len(counts) > 2 else 1)]
        frequent = np.sort(large if has_fixed_effects else frequent)
        if not len(frequent) and not has_fixed_effects:
            reason = f"no value occurs {MIN_LEVEL_ROWS} times, as in an identifier or free text"
            return _exclude_column(name, DataCode.IDENTIFIER_COLUMN, reason)

        names, findings = [f"{name} = {level}" for level in levels[frequent]], []
        indices = np.append(np.arange(len(frequent)), [-1, -1])
        if len(rare := levels.delete(frequent)):
            indices[-2:] = len(names)
            names.append(f"{name} is a rare level")
            findings.append(_note_rare_levels(name, rare, np.delete(counts, frequent), bool(has_fixed_effects)))
        if is_missing.any():
            indices[-2] = len(names)
            names.append(f"{name} is missing")
            findings.append(_note_missing(name, is_missing, ", kept as a level of their own"))
        if len(names) == 2:  # The second indicator determines the first.
            names, indices = names[1:], indices - 1
        return cls(tuple(names), tuple(findings), levels[frequent], indices.astype(np.int16), bool(has_fixed_effects))

    def transform(self, column: pd.Series) -> Iterator[np.ndarray]:
        level_indices = np.append(self.levels.get_indexer(column.cat.categories), -2)
        row_features = self.feature_indices[level_indices][column.array.codes]
        yield from (row_features == index for index in range(len(self.feature_names)))


@dataclass(frozen=True, eq=False)
class DateEncoder(ColumnEncoder):
    """Days since 1970, and the weekday: a weekly pattern repeats too often for a network to find it in the days."""

    days: ColumnEncoder
    weekdays: ColumnEncoder

    @classmethod
    def fit(cls, name: str, column: pd.Series) -> ColumnEncoder:
        days, weekdays = NumericEncoder.fit(name, convert_to_days(column)), ColumnEncoder((), ())
        if days.feature_names and len(column) >= MIN_ROWS_FOR_WEEKDAYS:
            weekdays = CategoricalEncoder.fit(name, _get_weekdays(column))
        return cls(days.feature_names + weekdays.feature_names, days.findings, days, weekdays)

    def transform(self, column: pd.Series) -> Iterator[np.ndarray]:
        yield from self.days.transform(convert_to_days(column))
        yield from self.weekdays.transform(_get_weekdays(column))


@dataclass(frozen=True, eq=False)
class TableEncoder:
    """Encodes a frame of float64, datetime64 and category columns. Construct it with `fit`."""

    column_encoders: dict[str, ColumnEncoder]

    @classmethod
    def fit(cls, frame: pd.DataFrame) -> TableEncoder:
        return cls({name: _fit_column(name, frame[name]) for name in frame})

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(name for encoder in self.column_encoders.values() for name in encoder.feature_names)

    @cached_property
    def feature_sources(self) -> tuple[str, ...]:
        """The name of each feature's covariate."""
        return tuple(name for name, encoder in self.column_encoders.items() for _ in encoder.feature_names)

    def extract_level_ids(self, frame: pd.DataFrame) -> list[IndexArray]:
        """For each category with fixed effects, return every row's level from 1, or 0 if it has an indicator."""
        return [
            np.where(frame[name].isin(encoder.levels), 0, frame[name].cat.codes.to_numpy(np.intp) + 1)
            for name, encoder in self.column_encoders.items()
            if isinstance(encoder, CategoricalEncoder) and encoder.has_fixed_effects
        ]

    def transform(self, frame: pd.DataFrame) -> FloatArray:
        """Return a float32 matrix of rows x features. Numbers are centred but not scaled; indicators are 0 or 1."""
        feature_count = len(self.feature_names)
        advice = "Choose fewer covariates; a text column gives one feature a level."
        limits.check_limit(feature_count, limits.MAX_FEATURES, "features once encoded", advice)
        limits.check_limit(len(frame) * feature_count, limits.MAX_ENCODED_VALUES, "cells once encoded", advice)
        matrix = np.empty((len(frame), feature_count), dtype=np.float32)
        names = dict.fromkeys(self.feature_sources)
        features = (feature for name in names for feature in self.column_encoders[name].transform(frame[name]))
        for index, feature in enumerate(features):
            matrix[:, index] = feature
        return matrix


def _fit_column(name: str, column: pd.Series) -> ColumnEncoder:
    if column.isna().all():
        return _exclude_column(name, DataCode.EMPTY_COLUMN, "it is empty")
    if isinstance(column.dtype, pd.CategoricalDtype):
        return CategoricalEncoder.fit(name, column)
    return DateEncoder.fit(name, column) if column.dtype.kind == "M" else NumericEncoder.fit(name, column)


def _get_weekdays(dates: pd.Series) -> pd.Series:
    """Return the weekday names. A missing date has its own indicator, so its weekday is arbitrary."""
    return dates.dt.day_name().fillna("Monday").astype("category")


def _is_identifier(name: str, values: FloatArray) -> bool:
    """Require an identifier's `name` too, because distinct integers may be incomes, ranks or days."""
    if name.lower() in {"index", "column 1"}:  # A saved row index, but only if it increases.
        return bool((np.diff(values) > 0).all() and (values % 1 == 0).all())
    if not has_identifier_name(name):
        return False
    return bool((values % 1 == 0).all() and len(pd.unique(values)) > 0.9 * len(values))


def _note_rare_levels(name: str, levels: pd.Index, counts: IndexArray, has_fixed_effects: bool) -> Finding:
    if not has_fixed_effects:
        rows = format_count(int(counts.sum()), "row")
        message = f"In {quote_value(name)}, rare levels with {rows} in all are pooled: {format_list(levels, 5)}."
        return create_note(DataCode.RARE_LEVELS, message, name)
    message = f"In {quote_value(name)}, {np.count_nonzero(counts > 1):,} levels are adjusted for by fixed effects."
    if singleton_count := int(np.count_nonzero(counts == 1)):
        message += f" Pooled, because one row cannot be adjusted for: {format_count(singleton_count, 'level')}."
    return create_note(DataCode.FIXED_EFFECTS, message, name)


def _note_missing(name: str, is_missing: np.ndarray, consequence: str) -> Finding:
    message = f"{quote_value(name)} has {format_count(is_missing.sum(), 'missing value')}{consequence}."
    return create_note(DataCode.MISSING_COVARIATE, message, name)


def _exclude_column(name: str, code: DataCode, reason: str) -> ColumnEncoder:
    return ColumnEncoder((), (create_note(code, f"{quote_value(name)} is set aside: {reason}.", name),))
