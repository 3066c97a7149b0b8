"""Finding the header and the first data row among a sheet's first rows."""

from dataclasses import dataclass
from itertools import zip_longest
from statistics import median

import numpy as np
import pandas as pd

from dnnate_core.data.codes import DataCode, create_note, create_question
from dnnate_core.data.numerals import Numerals
from dnnate_core.data.options import ReadOptions
from dnnate_core.data.tokens import BLANK_TOKENS, MISSING_TOKENS
from dnnate_core.errors import InputError
from dnnate_core.findings import Finding, FindingsError, Remedy
from dnnate_core.formatting import format_list, format_row_numbers

HEAD_ROWS = 200
_MAX_PREAMBLE_ROWS = 20
_MAX_EXTRA_HEADER_ROWS = 5


@dataclass(frozen=True)
class Layout:
    header_index: int
    body_index: int  # The first row after the header and any extra header rows.
    body: list[list[str]]  # The first data rows, without those that are empty or skipped.
    findings: tuple[Finding, ...]


def count_head_rows(options: ReadOptions) -> int:
    """Return how many of the file's rows `find_layout` needs."""
    preamble = sum(number == index for index, number in enumerate(options.skip_rows, 1))
    return HEAD_ROWS + max(options.header_row or 0, preamble)


def find_layout(rows: list[list[str]], options: ReadOptions) -> Layout:
    """Locate the table in the file's first `rows`, whose values are stripped."""
    skipped = set(options.skip_rows) - {options.header_row}
    rows = [[] if number in skipped else row for number, row in enumerate(rows, 1)]
    header_index = options.header_row - 1 if options.header_row else _find_header(rows)
    if header_index >= len(rows) or not any(rows[header_index]):
        raise InputError(f"header_row is {options.header_row}, but that row is empty. Choose the row of column names.")
    indices = [index for index in range(header_index + 1, len(rows)) if any(rows[index])]
    extra_count = _count_extra_headers([rows[index] for index in indices])
    extra_indices, indices = indices[:extra_count], indices[extra_count:]
    findings = []
    if numbers := [index + 1 for index in extra_indices]:
        message = f"Left out as further header rows: {format_row_numbers(numbers)} of the file."
        findings.append(create_note(DataCode.EXTRA_HEADER_ROWS, message, row_numbers=numbers))
    body_index = indices[0] if indices else len(rows)
    return Layout(header_index, body_index, [rows[index] for index in indices], tuple(findings))


def _find_header(rows: list[list[str]]) -> int:
    value_counts = {index: sum(map(bool, row)) for index, row in enumerate(rows) if any(row)}
    if not value_counts:
        raise InputError("The file is empty. Export the table again.")
    width = median(value_counts.values())
    wide_indices = [index for index, count in value_counts.items() if count > width / 2]
    header_index = wide_indices[0]
    for index in wide_indices[1:_MAX_PREAMBLE_ROWS]:
        has_more_names = len(set(rows[index]) - {""}) > len(set(rows[header_index]) - {""})
        if has_more_names and _is_unique(rows, index) and not _mark_numbers(rows[index]).any():
            header_index = index
    names = [value for value in rows[header_index] if value]
    # Distinct integers are names: years, or the labels of an unnamed DataFrame.
    if _mark_numbers(names).all() and not (all(map(str.isdigit, names)) and len(set(names)) == len(names)):
        message = f"The table starts with numbers ({format_list(names, 3)}). Add a row of column names above them."
        remedy = Remedy("Use those numbers as names", {"header_row": header_index + 1})
        raise FindingsError(create_question(DataCode.NUMERIC_HEADER, message, [remedy]))
    return header_index


def _is_unique(rows: list[list[str]], index: int) -> bool:
    """Return whether no value of a row recurs below it in its column, as is usual for a heading and not for data."""
    pairs = (pair for below in rows[index + 1 :] for pair in zip(rows[index], below, strict=False))
    return not any(value and value == other for value, other in pairs)


def _count_extra_headers(body: list[list[str]]) -> int:
    """Count the leading rows that hold text, such as questions or units, above columns of numbers."""
    if len(body) <= 2 * _MAX_EXTRA_HEADER_ROWS or not _is_unique(body, 0):
        return 0
    values = np.array(list(zip_longest(*body[:50], fillvalue="")), dtype=object).T
    is_number = _mark_numbers(list(values.ravel())).reshape(values.shape)
    absent = BLANK_TOKENS | MISSING_TOKENS
    is_present = np.vectorize(lambda value: value.lower() not in absent)(values)
    below = slice(_MAX_EXTRA_HEADER_ROWS, None)
    is_numeric_column = is_number[below].sum(axis=0) > 0.9 * is_present[below].sum(axis=0)
    for index in range(_MAX_EXTRA_HEADER_ROWS):
        text_count = (is_present & ~is_number)[index, is_numeric_column].sum()
        if text_count <= is_number[index].sum() or not _is_unique(body, index):
            return index
    return _MAX_EXTRA_HEADER_ROWS


def _mark_numbers(row: list[str]) -> np.ndarray:
    numerals = Numerals.parse(pd.Series(row, dtype="str"))
    return numerals.is_number & (numerals.units == "").to_numpy()
