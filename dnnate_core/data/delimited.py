"""Reading CSV, TSV and other delimited or space-aligned text."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from typing import NoReturn

import ftfy
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dnnate_core.data.codes import DataCode, create_note, create_question
from dnnate_core.data.decimal_marks import choose_mark, infer_table_marks
from dnnate_core.data.layout import count_head_rows, find_layout
from dnnate_core.data.limits import TableLimit
from dnnate_core.data.names import deduplicate_names, find_column
from dnnate_core.data.options import SEPARATOR_NAMES, DecimalMark, ReadOptions
from dnnate_core.data.source import update_source
from dnnate_core.errors import InputError
from dnnate_core.findings import FindingsError, Remedy
from dnnate_core.formatting import format_count, format_row_numbers, quote_value

_ALIGNED = "aligned"  # Columns that runs of spaces separate.
_SEPARATORS = ("\t", ";", "|", ",", " ", _ALIGNED)  # The first wins a tie: a comma may be a decimal mark.
_BLOCK_BYTES = 1 << 20


def read_delimited(data: bytes, limit: TableLimit, options: ReadOptions) -> pd.DataFrame:
    """Return the table, indexed by the file's row numbers. Columns that may need a decimal mark stay text."""
    encoding = options.encoding or _guess_encoding(data)
    try:
        return _read_text(data, encoding, limit, options)
    except UnicodeError:
        _ask_for_encoding(f"The file is not text in the encoding {encoding}.")


def _guess_encoding(data: bytes) -> str:
    """Guess from the first block of lines that is not ASCII: `guess_bytes` takes seconds for a large file."""
    stream = io.BytesIO(data)
    blocks = iter(lambda: stream.read(_BLOCK_BYTES) + stream.readline(), b"")
    block = next((block for block in blocks if not block.isascii()), b"")
    _, encoding = ftfy.guess_bytes(block + bytes(len(block) % 2))  # UTF-16 needs an even length.
    return encoding.removesuffix("-variants").removeprefix("sloppy-")


def _ask_for_encoding(cause: str) -> NoReturn:
    encodings = {
        "Western European": "cp1252",
        "Central European": "cp1250",
        "Cyrillic": "cp1251",
        "UTF-16": "utf-16-le",
    }
    remedies = [Remedy(f"Read it as {label}", {"encoding": name}) for label, name in encodings.items()]
    message = f"{cause} Choose its encoding, or save it as CSV in UTF-8."
    raise FindingsError(create_question(DataCode.ENCODING, message, remedies)) from None


def _read_text(data: bytes, encoding: str, limit: TableLimit, options: ReadOptions) -> pd.DataFrame:
    with io.TextIOWrapper(io.BytesIO(data), encoding, newline="") as text:
        lines = [line.removeprefix("\ufeff") for line in islice(text, count_head_rows(options))]
    if lines and lines[0].count("\0") > 1:
        raise UnicodeError
    separator = _choose_separator(lines, options)
    inferred = {
        "encoding": encoding,
        "separator": {"\t": "tab", " ": "space", _ALIGNED: "space"}.get(separator, separator),
    }
    line_count = max(data.count(b"\n"), data.count(b"\r"))
    if separator == _ALIGNED:
        limit.check_shape(line_count - len(lines), 1)
        lines = _convert_aligned(data.decode(encoding).removeprefix("\ufeff"), options)
        data, encoding, separator, lines = "".join(lines).encode(), "utf-8", "\t", lines[: count_head_rows(options)]

    rows, end_lines = _split_rows(lines, separator)
    layout = find_layout(rows, options)
    if not layout.body:
        return pd.DataFrame()
    names = deduplicate_names(_fit_header(rows[layout.header_index], layout.body))
    skipped_line_count = end_lines[layout.body_index - 1]
    limit.check_shape(line_count - skipped_line_count, len(names))

    column_marks = infer_table_marks(islice(zip_longest(*layout.body, fillvalue=""), len(names)))
    # Commas separate values where the point is the decimal mark, so other columns alone never overrule the point.
    table_mark = options.decimal or choose_mark([*column_marks, {DecimalMark.POINT} if separator == "," else set()])
    parser = _Parser(data, encoding, separator, names, skipped_line_count, layout.body_index + 1, options)
    table, row_numbers, footnote_numbers = parser.parse(
        table_mark, [find_column(name, names) for name in options.categorical]
    )
    if unsettled_names := [
        name
        for name, marks in zip_longest(names, column_marks)
        if not marks and not options.decimal and _may_hold_thousands(table[name], table_mark)
    ]:
        texts, *_ = replace(parser, included_names=unsettled_names).parse(table_mark, unsettled_names)
        for name in unsettled_names:
            table = table.set_column(names.index(name), name, texts[name])
    if any(pa.types.is_binary(column.type) for column in table.columns):
        raise UnicodeError
    _check_quotes(table, separator)

    frame = table.to_pandas(split_blocks=True, self_destruct=True, date_as_object=False).set_axis(row_numbers)
    if not options.encoding and not inferred["encoding"].startswith("utf"):
        message = f"The file is read as {inferred['encoding']}. If its letters look wrong, choose another encoding."
        update_source(frame, create_note(DataCode.ENCODING, message))
    if footnote_numbers:
        message = f"Left out as notes below the table: {format_row_numbers(footnote_numbers)} of the file."
        update_source(frame, create_note(DataCode.FOOTNOTE_ROWS, message, row_numbers=footnote_numbers))
    inferred_values = {**inferred, "header_row": layout.header_index + 1}
    return update_source(frame, *layout.findings, decimal_mark=table_mark, inferred=inferred_values)


def _choose_separator(lines: list[str], options: ReadOptions) -> str:
    if options.separator and options.separator != "space":
        return SEPARATOR_NAMES.get(options.separator, options.separator)

    def score_separator(separator: str) -> int:
        """Count the rows of the most frequent width. Punctuation counts double, because labels hold spaces."""
        table_lines = lines[(options.header_row or 1) - 1 :]
        if separator == _ALIGNED and all("  " in line for line in table_lines[-10:] if line.strip()):
            return sum("  " in line for line in table_lines)  # Blank values and labels with spaces change the width.
        if not (rows := [row for row in _split_rows(table_lines, separator)[0] if len(row) > 1]):
            return 0
        width, row_count = Counter(map(len, rows)).most_common(1)[0]
        header = next(row for row in rows if len(row) == width)
        if separator == " ":  # Padding gives empty names, and blank values do not.
            return 0 if header.count("") > 1 else row_count
        is_weak = separator == _ALIGNED or all(re.search(r"\d", field) for field in header)
        return row_count if is_weak else 2 * row_count

    return max((" ", _ALIGNED) if options.separator else _SEPARATORS, key=score_separator)


def _split_rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the rows, and the number of the line on which each ends."""
    if separator == _ALIGNED:
        reader = csv.reader((line.strip() for line in lines), delimiter=" ", skipinitialspace=True)
    else:
        reader = csv.reader(lines, delimiter=separator)
    records = [([field.strip() for field in row], reader.line_num) for row in reader]
    return [row for row, _ in records], [end_line for _, end_line in records]


def _convert_aligned(text: str, options: ReadOptions) -> list[str]:
    """Return the lines of space-aligned `text` with tabs between the values."""
    lines = ["" if re.fullmatch(r"[-=+ ]*", line) else line for line in text.splitlines()]
    rows, _ = _split_rows(lines, _ALIGNED)
    start = find_layout(rows[: count_head_rows(options)], options).header_index
    if len({len(row) for row in rows[start:] if row}) > 1:  # Values are blank or hold spaces, so positions decide.
        body = io.StringIO("\n".join(lines[start:]))
        fields = pd.read_fwf(
            body, header=None, dtype=str, na_filter=False, infer_nrows=len(lines), skip_blank_lines=False
        )
        if (fields.iloc[0].all() and len(fields.columns) == len(re.split(r" {2,}", lines[start].strip()))) or (
            list(fields.iloc[0]) == rows[start]
        ):
            rows[start:] = fields.to_numpy().tolist()
    buffer = io.StringIO()
    csv.writer(buffer, delimiter="\t", lineterminator="\n").writerows(rows)
    return list(io.StringIO(buffer.getvalue()))


def _fit_header(header: list[str], body: list[list[str]]) -> list[str]:
    """Allow for a trailing separator in the header only or in the data rows only, and for unnamed row numbers."""
    width = Counter(map(len, body)).most_common(1)[0][0]
    has_row_numbers = any(all(row[0] == str(number) for number, row in enumerate(body, start)) for start in (0, 1))
    if width == len(header) + 1 and len(body) > 2 and has_row_numbers:
        return ["", *header] if any(row[-1] for row in body) else [*header, ""]
    if any(header[width:]) or any(any(row[len(header) :]) for row in body):
        return header
    return (header + [""] * width)[:width]


def _may_hold_thousands(column: pa.ChunkedArray, table_mark: DecimalMark | None) -> bool:
    """Return whether a column that was parsed as floats could be integers with a thousands mark: 949 and 1.099."""
    if not pa.types.is_floating(column.type):
        return False
    if table_mark is None:
        return True
    values = np.abs(column.to_numpy())
    if ((values >= 1000) | ((values > 0) & (values < 1))).any():
        return False
    is_integer, is_fractional = (values % 1 == 0) & (values > 0), values % 1 > 0
    # One in 1,000 values with three decimal places is an integer, so a long column needs more evidence.
    is_outlier = is_integer & (values > 2 * values.max(initial=0, where=is_fractional))
    return bool(is_outlier.any() or is_integer.sum() > (0.003 * len(values) if len(values) > 100_000 else 0))


@dataclass(frozen=True)
class _Parser:
    data: bytes
    encoding: str
    separator: str
    names: list[str]
    skipped_line_count: int
    first_row_number: int
    options: ReadOptions
    included_names: list[str] | None = None

    def parse(self, decimal_mark: DecimalMark | None, text_names: list[str]) -> tuple[pa.Table, pd.Index, list[int]]:
        """Return the data rows with `text_names` as strings, their row numbers in the file, and those of footnotes."""
        skipped_numbers = set(self.options.skip_rows)
        invalid_rows: dict[int, pyarrow.csv.InvalidRow | None] = {}  # None if it is blank, or skipped on request.

        def handle_invalid_row(row: pyarrow.csv.InvalidRow) -> str:
            number = row.number - self.skipped_line_count + self.first_row_number - 1
            is_ignored = number in skipped_numbers or not row.text.replace(self.separator, "").strip(" \t\0\x1a")
            invalid_rows[number] = None if is_ignored else row
            return "skip" if is_ignored or len(invalid_rows) < len(skipped_numbers) + 1000 else "error"

        arguments = (
            # Rows are numbered only by a single thread that keeps the empty lines.
            pyarrow.csv.ReadOptions(
                use_threads=False, skip_rows=self.skipped_line_count, column_names=self.names, encoding=self.encoding
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=handle_invalid_row,
            ),
            # The null values apply to numbers and dates only: a text column keeps its "NA".
            pyarrow.csv.ConvertOptions(
                null_values=["", "NA", "NaN", "."],
                true_values=[],
                false_values=[],
                decimal_point=decimal_mark or DecimalMark.POINT,
                column_types=dict.fromkeys(text_names, pa.string()),
                include_columns=self.included_names,
            ),
        )
        table = None
        # Streaming takes half the memory, but fails unless the first megabyte shows every column's type.
        with suppress(pa.ArrowInvalid), pyarrow.csv.open_csv(pa.BufferReader(self.data), *arguments) as stream:
            table = stream.read_all()
        if table is None:
            invalid_rows.clear()
            try:
                table = pyarrow.csv.read_csv(pa.BufferReader(self.data), *arguments)
            except pa.ArrowInvalid:
                self._check_rows(invalid_rows)
                raise
        numbers = pd.RangeIndex(self.first_row_number, self.first_row_number + len(table) + len(invalid_rows))
        numbers = numbers.drop(list(invalid_rows)) if invalid_rows else numbers
        footnote_numbers = [
            number
            for number, row in invalid_rows.items()
            if row and _is_footnote(row, table[numbers.searchsorted(number) :])
        ]
        self._check_rows(invalid_rows | dict.fromkeys(footnote_numbers))
        return table, numbers, footnote_numbers

    def _check_rows(self, invalid_rows: dict[int, pyarrow.csv.InvalidRow | None]) -> None:
        if not (rows := {number: row for number, row in invalid_rows.items() if row}):
            return
        number, row = next(iter(rows.items()))
        message = (
            f"Row {number:,} has {format_count(row.actual_columns, 'value')}, but the header has {len(self.names)}: "
            f"{quote_value(row.text)}. Correct it, and quote any value that holds the separator."
        )
        remedies = [Remedy(f"Leave out {format_count(len(rows), 'such row')}", {"skip_rows": list(rows)})]
        raise FindingsError(create_question(DataCode.RAGGED_ROWS, message, remedies if len(rows) <= 20 else ()))


def _is_footnote(row: pyarrow.csv.InvalidRow, rows_below: pa.Table) -> bool:
    """Return whether `row` is one text of several words, with only empty rows below it."""
    if row.actual_columns > 1 or " " not in row.text.strip() or len(rows_below) > 100:
        return False
    return all(value in (None, "") for column in rows_below.columns for value in column.to_pylist())


def _check_quotes(table: pa.Table, separator: str) -> None:
    """An unclosed quote includes the next rows in its value, and in the last column that changes no row's width."""
    last = table.column(table.num_columns - 1)
    if pa.types.is_string(last.type) and table.num_columns > 1:
        mark = rf"\x{ord(separator):02x}"
        whole_row = rf"[\r\n](?:[^\r\n{mark}]*{mark}){{{min(table.num_columns - 1, 100)}}}[^ ]"
        if (index := pc.index(pc.match_substring_regex(last, whole_row), True).as_py()) >= 0:
            raise InputError(
                f"A quote in data row {index + 1:,} is not closed, so its value runs on over the next rows: "
                f"{quote_value(last[index])}. Remove the quote or close it."
            )
