"""The codes of the findings that arise while a table is read and prepared."""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import Any

from dnnate_core.findings import Finding, Remedy, Severity


class DataCode(StrEnum):
    SHEET_SELECTED = auto()
    AMBIGUOUS_SHEET = auto()
    HIDDEN_ROWS = auto()
    ENCODING = auto()
    NUMERIC_HEADER = auto()
    EXTRA_HEADER_ROWS = auto()
    RAGGED_ROWS = auto()
    SKIPPED_ROWS = auto()
    FOOTNOTE_ROWS = auto()
    TOTAL_ROWS = auto()
    UNIT = auto()
    DURATIONS = auto()
    AMBIGUOUS_NUMBER = auto()
    AMBIGUOUS_SCALE = auto()  # As AMBIGUOUS_NUMBER, but the two readings differ only by a factor of 1,000.
    AMBIGUOUS_DATE = auto()
    AMBIGUOUS_DURATION = auto()
    CODE_LISTS = auto()
    MIXED_UNITS = auto()
    DECLARED_MISSING = auto()
    SENTINEL_VALUES = auto()
    MIXED_VALUES = auto()
    INVALID_VALUES = auto()
    TREATMENT_LEVELS = auto()
    CATEGORICAL_OUTCOME = auto()
    AMBIGUOUS_EVENT = auto()
    EVENT_LEVEL = auto()
    MISSING_TREATMENT = auto()
    OTHER_TREATMENT_LEVELS = auto()
    MISSING_OUTCOME = auto()
    DUPLICATE_ROWS = auto()
    ZERO_WEIGHT = auto()
    CLUSTER_AS_COVARIATE = auto()
    MISSING_COVARIATE = auto()
    FIXED_EFFECTS = auto()
    RARE_LEVELS = auto()
    EMPTY_COLUMN = auto()
    CONSTANT_COLUMN = auto()
    IDENTIFIER_COLUMN = auto()


def create_note(code: StrEnum, message: str, *columns: str, **values: Any) -> Finding:
    return Finding(code, Severity.NOTE, message, columns, values)


def create_question(code: StrEnum, message: str, remedies: Iterable[Remedy], *columns: str, **values: Any) -> Finding:
    """Return an error whose `remedies` are the possible answers."""
    return Finding(code, Severity.ERROR, message, columns, values, tuple(remedies))
