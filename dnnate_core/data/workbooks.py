"""Reading Excel and OpenDocument workbooks."""

import datetime
import io
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dnnate_core.data.codes import DataCode, create_note, create_question
from dnnate_core.data.decimal_marks import choose_mark, infer_table_marks
from dnnate_core.data.layout import HEAD_ROWS, Layout, count_head_rows, find_layout
from dnnate_core.data.limits import TableLimit
from dnnate_core.data.names import deduplicate_names, find_column
from dnnate_core.data.options import HiddenRows, ReadOptions
from dnnate_core.data.sheet_markup import check_archive, read_markup
from dnnate_core.data.source import update_source
from dnnate_core.errors import InputError
from dnnate_core.findings import FindingsError, Remedy
from dnnate_core.formatting import format_count, format_list, format_row_numbers, quote_value

MIN_TABLE_ROWS = 20  # A shorter sheet is a cover, a codebook or a summary.
# Excel shows a duration of 24 hours or more in a time format as a date in the first days of its calendar.
_DURATION_EPOCH, _MAX_DURATION = datetime.datetime(1899, 12, 31), datetime.timedelta(days=60)


def read_workbook(
    data: bytes, limit: TableLimit, options: ReadOptions, required_columns: Sequence[Hashable]
) -> pd.DataFrame:
    """Return the table, indexed by the sheet's row numbers. A sheet without `required_columns` is not the table."""
    check_archive(data)
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
        sheet_names = tuple(sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet)
        name = _choose_sheet(workbook, sheet_names, options, required_columns)
        markup = read_markup(data, name)
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=markup.merged_ranges is None)
    rows = _read_rows(sheet)
    # A range that is merged down the rows holds its value in each of them.
    for (first, column), (last, _) in (
        sheet.merged_cell_ranges if markup.merged_ranges is None else markup.merged_ranges
    ):
        for row in rows[first + 1 : last + 1]:
            if column < len(row):
                row[column] = rows[first][column]
    names, layout = _find_names(rows, options)
    limit.check_shape(len(rows) - layout.body_index, len(names))
    index = pd.RangeIndex(layout.body_index + 1, len(rows) + 1)
    frame = pd.DataFrame(rows[layout.body_index :], index, names, dtype=object).apply(_convert_column)

    texts = ([value.strip() for value in column if isinstance(value, str)] for _, column in frame[:HEAD_ROWS].items())
    update_source(
        frame,
        *layout.findings,
        options=replace(options, sheet=name) if len(sheet_names) > 1 else options,
        inferred={"header_row": layout.header_index + 1},
        sheet_names=sheet_names,
        decimal_mark=choose_mark(infer_table_marks(texts)),
    )
    if len(sheet_names) > 1:
        update_source(frame, create_note(DataCode.SHEET_SELECTED, f"The table is from the sheet {quote_value(name)}."))
    return _handle_hidden_rows(frame, markup.hidden_row_numbers, options)


def _choose_sheet(
    workbook: CalamineWorkbook, names: tuple[str, ...], options: ReadOptions, required_columns: Sequence[Hashable]
) -> str:
    if options.sheet is not None:
        matches = [name for name in names if name.strip().casefold() == options.sheet.strip().casefold()]
        if matches:
            return options.sheet if options.sheet in matches else matches[0]
        candidates, message = list(names), f"The workbook has no sheet {quote_value(options.sheet)}. It has"
    else:
        visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if len(visible := [name for name in visible if name in names]) == 1:
            return visible[0]
        ranks = {
            name: _rank_sheet(workbook.get_sheet_by_name(name, load_merged_cells=False), options, required_columns)
            for name in visible or names
        }
        candidates = [name for name, (has_columns, height) in ranks.items() if has_columns and height > MIN_TABLE_ROWS]
        if len(candidates) < 2:
            return max(ranks, key=ranks.__getitem__)
        message = "Several sheets could be the table:"
    remedies = [Remedy(f"Read {quote_value(name)}", {"sheet": name}) for name in candidates[:12]]
    message = f"{message} {format_list(candidates, 12)}."
    raise FindingsError(create_question(DataCode.AMBIGUOUS_SHEET, message, remedies, sheet_names=names))


def _rank_sheet(sheet: CalamineSheet, options: ReadOptions, required_columns: Sequence[Hashable]) -> tuple[bool, int]:
    """Return whether the sheet has a header with `required_columns`, and its number of rows."""
    with suppress(InputError):
        names, _ = _find_names(_read_rows(sheet, count_head_rows(options)), options)
        for column in required_columns:
            find_column(column, names)
        return sheet.width > 1, sheet.height
    return False, sheet.height


def _read_rows(sheet: CalamineSheet, row_count: int | None = None) -> list[list[Any]]:
    return sheet.to_python(skip_empty_area=False, nrows=row_count, empty_as_none=True)


def _find_names(rows: list[list[Any]], options: ReadOptions) -> tuple[list[str], Layout]:
    head = [
        ["" if value is None else str(_restore_integer(value)).strip() for value in row]
        for row in rows[: count_head_rows(options)]
    ]
    layout = find_layout(head, options)
    return deduplicate_names(head[layout.header_index]), layout


def _restore_integer(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def _convert_column(column: pd.Series) -> pd.Series:
    """Give a column the dtype of its values. In a mixed column, numbers stay numbers and times become text."""
    types = set(map(type, column)) - {type(None)}
    if types & {datetime.time, datetime.timedelta, datetime.date, datetime.datetime}:
        column = pd.Series([_convert_time(value) for value in column], column.index, object)
        if set(map(type, column)) - {type(None), datetime.timedelta}:
            column = pd.Series([_format_duration(value) for value in column], column.index, object)
    elif types - {float}:
        column = pd.Series([_restore_integer(value) for value in column], column.index, object)
    column = column.astype(float) if types <= {float} else column.infer_objects()
    return column.astype("int64") if types == {float} and ((column % 1 == 0) & (column.abs() < 2**53)).all() else column


def _convert_time(value: object) -> object:
    """Return a date as a datetime, and a time or a duration as a timedelta."""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(_DURATION_EPOCH, value)
    elif type(value) is datetime.date:
        value = datetime.datetime.combine(value, datetime.time())
    if isinstance(value, datetime.datetime) and _DURATION_EPOCH <= value < _DURATION_EPOCH + _MAX_DURATION:
        return value - _DURATION_EPOCH
    return value


def _format_duration(value: object) -> object:
    if not isinstance(value, datetime.timedelta):
        return value
    minutes, seconds = divmod(value.total_seconds(), 60)
    return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"


def _handle_hidden_rows(frame: pd.DataFrame, row_numbers: list[int], options: ReadOptions) -> pd.DataFrame:
    is_hidden = frame.index.isin(row_numbers) & ~frame.index.isin(options.skip_rows) & frame.notna().any(axis=1)
    if not is_hidden.any() or options.hidden_rows is HiddenRows.INCLUDE:
        return frame
    numbers = list(frame.index[is_hidden])
    description = f"{format_count(len(numbers), 'hidden or filtered row')} ({format_row_numbers(numbers, 5)})"
    if options.hidden_rows is HiddenRows.EXCLUDE:
        return update_source(frame[~is_hidden], create_note(DataCode.HIDDEN_ROWS, f"Left out: {description}."))
    remedies = (
        Remedy("Use every row", {"hidden_rows": HiddenRows.INCLUDE.value}),
        Remedy("Use only the visible rows", {"hidden_rows": HiddenRows.EXCLUDE.value}),
    )
    message = f"The sheet has {description}, which may or may not belong to the table."
    raise FindingsError(create_question(DataCode.HIDDEN_ROWS, message, remedies))
