"""Deciding whether 1.234 and 1,234 hold a decimal mark or a thousands mark."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from dnnate_core.data.numerals import Numerals
from dnnate_core.data.options import DecimalMark
from dnnate_core.data.source import Source

MIN_UNGROUPED_VALUES = 3
MIN_GROUPED_VALUES = 20
_CODES = (0, 99, 999)  # Written without decimal places in any column.


def find_required_marks(numerals: Numerals) -> set[DecimalMark]:
    """Return the decimal marks that some value requires, as 0.5 requires the point and 1.234.567 the comma."""
    requirements = {DecimalMark.POINT: numerals.with_comma, DecimalMark.COMMA: numerals.with_point}
    return {mark for mark, other in requirements.items() if (numerals.is_number & np.isnan(other)).any()}


def infer_column_mark(numerals: Numerals, source: Source) -> DecimalMark | None:
    """Return the decimal mark of a column's distinct values, or None if the user must choose it."""
    if marks := find_required_marks(numerals):
        return choose_mark([marks]) or source.options.decimal
    if source.options.decimal:
        return source.options.decimal
    # Integers next to 1.099 suggest a thousands mark: with three decimal places, 949 would be written 949.000.
    integers = np.abs(numerals.with_point[numerals.is_number & ~numerals.is_ambiguous])
    integers = integers[~np.isin(integers, _CODES)]
    if not len(integers) or integers.max() >= 1000 or not numerals.is_ambiguous.any():
        return source.decimal_mark
    has_comma = (np.abs(numerals.with_point) > np.abs(numerals.with_comma))[numerals.is_ambiguous]
    mark = choose_mark({DecimalMark.POINT if value else DecimalMark.COMMA} for value in set(has_comma))
    if (integers >= 100).sum() >= MIN_UNGROUPED_VALUES or mark is source.decimal_mark:
        return mark
    # Among a few values, it may be chance that none has fewer than three decimal places.
    return None if len(has_comma) >= MIN_GROUPED_VALUES else source.decimal_mark


def infer_table_marks(columns: Iterable[Iterable[str]]) -> list[set[DecimalMark]]:
    """Return the decimal marks that each column of text requires. A possible list of codes requires none."""
    texts = pd.Series([list(dict.fromkeys(column)) for column in columns], dtype=object)
    values = texts.explode().astype("str").fillna("")
    numerals, marks = Numerals.parse(values), []
    for index, text in texts.items():
        column = numerals.select(values.index == index)
        # A few numbers among labels are not evidence, and neither are values such as the version 1.2.
        is_numeric = column.is_number.sum() > sum(map(bool, text)) / 2
        marks.append(find_required_marks(column) if is_numeric and not split_code_lists(text) else set())
    return marks


def choose_mark(marks: Iterable[set[DecimalMark]]) -> DecimalMark | None:
    """Return the one mark that occurs in `marks`, or None if neither or both do."""
    union = set().union(*marks)
    return union.pop() if len(union) == 1 else None


def split_code_lists(text: Iterable[str]) -> list[list[str]]:
    """Return the codes of each value if the values could be the answers to a multiple-choice question: 1 and 1,3."""
    lists = []
    for value in filter(None, text):
        codes = value.replace(", ", ",").split(",")
        if len(set(codes)) < len(codes) or not all(
            code.isdigit() and len(code) < 3 and code[0] != "0" for code in codes
        ):
            return []
        lists.append(codes)
    return lists if any(len(codes) > 1 for codes in lists) else []


def is_code_list(text: Iterable[str], table_mark: DecimalMark | None) -> bool:
    """Return whether the commas in a column's distinct values separate codes, and are not decimal marks."""
    lists = split_code_lists(text)
    if any(len(codes) > 2 for codes in lists):
        return True
    pairs = [(int(codes[0]), int(codes[1])) for codes in lists if len(codes) == 2]
    singles, second_codes = {int(codes[0]) for codes in lists if len(codes) == 1}, {second for _, second in pairs}
    if not pairs or table_mark is DecimalMark.COMMA or second_codes == {5}:  # 1,5 and 2,5 are half points.
        return False
    is_ascending = all(first < second for first, second in pairs)
    return second_codes <= singles or (is_ascending and (table_mark is DecimalMark.POINT or len(pairs) > 2))
