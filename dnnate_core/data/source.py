"""What the reader knows about a table beyond its values. It travels with the frame and its columns, in `attrs`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from typing import Any, Self

import pandas as pd

from dnnate_core.data.options import DecimalMark, ReadOptions
from dnnate_core.findings import Finding

_ATTRIBUTE = "dnnate_source"


class SourceFormat(StrEnum):
    TEXT = auto()
    WORKBOOK = auto()
    STATISTICAL = auto()
    PARQUET = auto()
    FRAME = auto()


@dataclass(frozen=True, eq=False)
class Source:
    """How a table was read.

    Attributes:
        format: The kind of file, or FRAME for a table that was passed in memory.
        options: The user's options, with column names resolved, and the sheet if the workbook has several.
        inferred: The values that the reader used for `header_row`, `encoding` and `separator`, by name.
        sheet_names: A workbook's sheets.
        decimal_mark: The mark for a column that does not show its own, or None if the table does not settle it.
        level_codes: For each column with value labels, the numeric code of each label.
        findings: Notes on the rows and values that were left out.
    """

    format: SourceFormat = SourceFormat.FRAME
    options: ReadOptions = field(default_factory=ReadOptions)
    inferred: Mapping[str, Any] = field(default_factory=dict)
    sheet_names: tuple[str, ...] = ()
    decimal_mark: DecimalMark | None = None
    level_codes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()

    def __deepcopy__(self, _: object) -> Self:
        """Return this immutable object itself: pandas deep-copies `attrs` in every operation."""
        return self


def get_source(table: pd.DataFrame | pd.Series) -> Source:
    return table.attrs.get(_ATTRIBUTE) or Source()


def update_source(frame: pd.DataFrame, *findings: Finding, **changes: Any) -> pd.DataFrame:
    """Append `findings` to the source of `frame`, set its other attributes from `changes`, and return `frame`."""
    source = get_source(frame)
    frame.attrs[_ATTRIBUTE] = replace(source, findings=source.findings + findings, **changes)
    return frame
