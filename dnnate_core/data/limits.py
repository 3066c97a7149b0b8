"""The largest tables that are accepted. The limits keep an analysis within the memory of a laptop."""

from dataclasses import dataclass

from dnnate_core.errors import InputError

MAX_BYTES = 1_500_000_000
MAX_BYTES_PER_VALUE = 20  # Bounds a gzipped file once unpacked, in proportion to a `TableLimit`.
MAX_WORKBOOK_BYTES = 200_000_000  # Uncompressed. Each value of a workbook becomes a Python object.
MAX_SHEET_AREA = 20_000_000  # Rows x columns, up to the last value.
MAX_COLUMNS = 2_000
MAX_FEATURES = 1_000
MAX_ENCODED_VALUES = 250_000_000


def check_limit(count: int, limit: int, unit: str, advice: str) -> None:
    if count > limit:
        raise InputError(f"The table has {count:,} {unit}, and the limit is {limit:,}. {advice}")


@dataclass(frozen=True)
class TableLimit:
    row_count: int
    value_count: int
    advice: str

    def check_shape(self, row_count: int, column_count: int) -> None:
        check_limit(row_count, self.row_count, "rows", self.advice)
        check_limit(column_count, MAX_COLUMNS, "columns", "Remove the columns that you do not need.")
        check_limit(row_count * column_count, self.value_count, "cells", self.advice)


DEFAULT_LIMIT = TableLimit(
    2_000_000, 120_000_000, "Use a random sample of the rows, or remove the columns that you do not need."
)
