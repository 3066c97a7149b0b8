"""Finding codes for a missing value, such as -99 and 9999, that lie far from the rest of a column."""

import re
from collections.abc import Mapping

import numpy as np

from dnnate_core.array_types import FloatArray
from dnnate_core.data.codes import DataCode, create_question
from dnnate_core.data.numerals import format_number
from dnnate_core.data.options import ReadOptions
from dnnate_core.findings import Finding, Remedy
from dnnate_core.formatting import format_count, format_list, quote_value

_CODE_PATTERN = re.compile(r"-?(9+[6-9]|8{2,}|7{2,}|9{2,}\.9+|9)|-[178]|-999\.25")
MIN_SPIKE_ROWS = 5


def find_sentinels(values: FloatArray) -> list[float]:
    """Return the extreme values that have the form of a code and are separated from the other values by a gap."""
    candidates, rest = [], values
    while len(rest):
        low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
        extremes = [value for value in {min(low, 0), max(high, 0)} if _CODE_PATTERN.fullmatch(format_number(value))]
        if not extremes:
            break
        candidates += extremes
        rest = rest[~np.isin(rest, extremes)]
    if not candidates or not len(rest) or not low < high:
        return []

    def is_sentinel(code: float) -> bool:
        gap, row_count = max(low - code, code - high), (values == code).sum()
        if code < 0 <= low and (code < -1 or low >= 5):  # A negative age or income is impossible, however near.
            return True
        if row_count >= MIN_SPIKE_ROWS and abs(code) >= 99:
            return gap > 0.2 * (high - low)
        return code != -1 and gap >= (high - low) * (3 if row_count == 1 else 1)

    return sorted(filter(is_sentinel, candidates))


def check_sentinels(columns: Mapping[str, object], options: ReadOptions) -> list[Finding]:
    """Return one question about all sentinel codes in the parsed `columns`, or no finding if there are none.

    Its remedy names each code's columns if the code is an ordinary value in another.
    """
    numbers = {
        name: values for name, values in columns.items() if isinstance(values, np.ndarray) and values.dtype.kind == "f"
    }
    sentinels = {
        name: codes
        for name, values in numbers.items()
        if name not in options.numeric and (codes := find_sentinels(values))
    }
    if not sentinels:
        return []
    missing = []
    for code in sorted({code for codes in sentinels.values() for code in codes}):
        names = [name for name, codes in sentinels.items() if code in codes]
        is_specific = any(code in values for name, values in numbers.items() if name not in names)
        missing += [f"{name}={format_number(code)}" for name in names] if is_specific else [format_number(code)]
    (name, codes), *others = sentinels.items()
    is_code, listed_codes = np.isin(numbers[name], codes), " and ".join(map(format_number, codes))
    rest = numbers[name][~is_code]
    message = (
        f"{quote_value(name)} has {listed_codes} in {format_count(int(is_code.sum()), 'row')}, and its other values "
        f"run from {np.nanmin(rest):.6g} to {np.nanmax(rest):.6g}. That may be a code for a missing value."
    )
    if others:
        message += f" Such codes also occur in {format_list([other for other, _ in others], 5)}."
    remedies = (
        Remedy("Read the codes as missing", {"missing": missing}),
        Remedy("Keep them as numbers", {"numeric": list(sentinels)}),
    )
    return [create_question(DataCode.SENTINEL_VALUES, message, remedies, *sentinels)]
