"""A visitor's file, and the frame that it gives under the current read options."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from dnnate_core.data.limits import TableLimit
from dnnate_core.data.options import ReadOptions
from dnnate_core.data.reading import get_format, read_table
from dnnate_core.data.source import SourceFormat
from dnnate_core.data.summary import ColumnSummary, summarise_column
from dnnate_core.errors import DnnateError

TABLE_LIMIT = TableLimit(
    200_000, 20_000_000, "Use fewer rows or columns, or the command line, which takes larger tables."
)


@dataclass(eq=False)
class TableInput:
    """`content` is read on construction. If that fails, `frame` is empty and `error` is set."""

    file_name: str
    content: bytes | pd.DataFrame
    keywords: dict[str, Any] = field(default_factory=dict)  # Those of `ReadOptions`, not yet validated.

    def __post_init__(self) -> None:
        self.frame = pd.DataFrame()
        self.format: SourceFormat | None = None
        self.error: DnnateError | None = None
        try:
            self.format = get_format(self.file_name) if isinstance(self.content, bytes) else SourceFormat.FRAME
            self.frame = read_table(self.content, self.file_name, TABLE_LIMIT, ReadOptions(**self.keywords))
        except DnnateError as error:
            self.error = error

    @cached_property
    def summaries(self) -> dict[str, ColumnSummary]:
        return {str(name): summarise_column(column) for name, column in self.frame.items()}
