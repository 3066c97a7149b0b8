"""The options that override how a table is read. This module imports no data library, so that `--help` stays quick."""

# ruff: noqa: RUF009 (`_declare_option` returns a dataclass field.)

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any

from dnnate_core.errors import InputError
from dnnate_core.formatting import quote_value

MAX_ROW_NUMBER = 10_000_000
SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


class DecimalMark(StrEnum):
    POINT = "."
    COMMA = ","


class HiddenRows(StrEnum):
    INCLUDE = "include"
    EXCLUDE = "exclude"


class DateOrder(StrEnum):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"


class TimeFormat(StrEnum):
    HOURS = "h:mm"
    MINUTES = "m:ss"


def _parse_row_number(value: object) -> int:
    if not re.fullmatch(r"[0-9]{1,8}", text := str(value).strip()) or not 1 <= int(text) <= MAX_ROW_NUMBER:
        raise ValueError
    return int(text)


def _parse_row_numbers(value: object) -> tuple[int, ...]:
    numbers: set[int] = set()
    for item in filter(str.strip, ",".join(_parse_texts(value)).split(",")):
        first, dash, last = item.partition("-")
        if not (span := range(_parse_row_number(first), _parse_row_number(last if dash else first) + 1)):
            raise ValueError
        numbers.update(span)
    return tuple(sorted(numbers))


def _parse_texts(value: object) -> tuple[str, ...]:
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(dict.fromkeys(map(str, values)))


def _parse_encoding(value: object) -> str:
    "".encode(str(value))  # Raises LookupError for a codec that is unknown or not for text, such as "zip".
    return codecs.lookup(str(value)).name


def _parse_separator(value: object) -> str:
    """Return the character, or its name if it is white space."""
    separator = (SEPARATOR_NAMES | {r"\t": "\t"}).get(str(value).lower(), str(value))
    if len(separator) != 1 or not separator.isascii() or separator.isalnum() or separator in '"\r\n':
        raise ValueError
    return {"\t": "tab", " ": "space"}.get(separator, separator)


def _parse_decimal_mark(value: object) -> DecimalMark:
    return DecimalMark({"point": ".", "comma": ","}.get(str(value).lower(), str(value)))


def _declare_option(parse: Any, metavar: str, expected: str, description: str, default: Any = None) -> Any:
    metadata = {"parse": parse, "metavar": metavar, "expected": expected, "description": description}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a table where inference is wrong or undecided. Each field is a keyword of `dnnate_core.estimate`.

    Values are validated and normalised on construction. Rows are numbered as in the file, from 1.

    Example:
        >>> ReadOptions(skip_rows="2-3", missing=-99).to_keywords()
        {'skip_rows': (2, 3), 'missing': ('-99',)}
    """

    sheet: str | None = _declare_option(str, "NAME", "a name", "The workbook's sheet that holds the table.")
    header_row: int | None = _declare_option(
        _parse_row_number, "N", "a row number from 1", "The row of column names. The file's first row is 1."
    )
    skip_rows: tuple[int, ...] = _declare_option(
        _parse_row_numbers, "N,M", "row numbers from 1, such as 2,3 or 2-5", "Rows to leave out, such as 2,5-7.", ()
    )
    hidden_rows: HiddenRows | None = _declare_option(
        HiddenRows, "include|exclude", "include or exclude", "Whether a sheet's hidden or filtered rows are used."
    )
    encoding: str | None = _declare_option(
        _parse_encoding, "E", "a text encoding, such as utf-8 or cp1250", "The text encoding, such as cp1250."
    )
    separator: str | None = _declare_option(
        _parse_separator, "S", "one punctuation character, tab or space", "The character between values, tab or space."
    )
    decimal: DecimalMark | None = _declare_option(
        _parse_decimal_mark, "MARK", '"." or ","', "The decimal mark, . or , which decides numbers such as 1.234."
    )
    date_order: DateOrder | None = _declare_option(
        DateOrder, "dmy|mdy", "dmy or mdy", "Whether 01/02/2024 has the day or the month first."
    )
    time_format: TimeFormat | None = _declare_option(
        TimeFormat, "h:mm|m:ss", "h:mm or m:ss", "Whether 1:30 is hours and minutes, or minutes and seconds."
    )
    missing: tuple[str, ...] = _declare_option(
        _parse_texts,
        "VALUE",
        "values",
        "A value that means missing, such as -99. COL=VALUE is for one column. Repeatable.",
        (),
    )
    categorical: tuple[str, ...] = _declare_option(
        _parse_texts, "A,B", "column names", "Columns in which each distinct value is a category.", ()
    )
    numeric: tuple[str, ...] = _declare_option(
        _parse_texts, "A,B", "column names", "Columns in which each number is a quantity, and not a code.", ()
    )
    event: str | None = _declare_option(str, "LEVEL", "a level", "The level of a two-level outcome that counts as 1.")

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            try:
                parsed = option.default if value is None else option.metadata["parse"](value)
            except ValueError, LookupError:
                expected = option.metadata["expected"]
                raise InputError(f"{option.name} must be {expected}, not {quote_value(value)}.") from None
            object.__setattr__(self, option.name, parsed)

    def to_keywords(self) -> dict[str, Any]:
        """Return the options that are set, by name."""
        return {name: value for name, value in vars(self).items() if value not in (None, ())}
