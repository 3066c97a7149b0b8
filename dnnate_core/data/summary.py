"""Describing each column as it is read, before any fit."""

from dataclasses import dataclass
from enum import StrEnum, auto

import numpy as np
import pandas as pd

from dnnate_core.data.columns import parse_covariate
from dnnate_core.data.numerals import format_number
from dnnate_core.data.sentinels import check_sentinels
from dnnate_core.data.source import get_source
from dnnate_core.findings import Finding, Severity
from dnnate_core.formatting import format_count, format_list


class ColumnType(StrEnum):
    NUMBER = auto()
    CATEGORY = auto()
    DATE = auto()


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    type: ColumnType
    description: str  # The range or the levels.
    missing_count: int
    binary_levels: tuple[str, ...]  # Empty unless the column has exactly two values.
    questions: tuple[Finding, ...]  # What must be answered before the column is used.
    head: pd.Series  # The first parsed values.


def summarise_column(column: pd.Series, head_row_count: int = 50) -> ColumnSummary:
    parsed = parse_covariate(column)
    values = pd.Series(parsed.values)
    if isinstance(parsed.values, pd.Categorical):
        levels = parsed.values.categories
        column_type, description = (
            ColumnType.CATEGORY,
            f"{format_count(len(levels), 'level')}: {format_list(levels, 6)}",
        )
    elif values.dtype.kind == "M":
        column_type, description = ColumnType.DATE, " to ".join(str(date)[:10] for date in (values.min(), values.max()))
    else:
        limits = (
            np.format_float_positional(value, 7, fractional=False, trim="-") for value in values.agg(["min", "max"])
        )
        column_type, description = ColumnType.NUMBER, f"{' to '.join(limits)} {parsed.unit}".strip()
    questions = [finding for finding in parsed.findings if finding.severity is Severity.ERROR]
    questions += check_sentinels({parsed.name: parsed.values}, get_source(column).options)
    missing_count = int(values.isna().sum())
    description = "empty" if missing_count == len(values) else description
    distinct = values.dropna().drop_duplicates().sort_values() if values.nunique() == 2 else []
    binary_levels = tuple(format_number(value) if isinstance(value, float) else str(value) for value in distinct)
    head = values.head(head_row_count).copy()
    return ColumnSummary(parsed.name, column_type, description, missing_count, binary_levels, tuple(questions), head)
