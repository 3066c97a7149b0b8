"""Parsing formatted numbers: 1,234.5, 1.234,5, (12), $5, 7%, 3 kg."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dnnate_core.data.tokens import extract_groups

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr\.?)"
_NUMERAL = (
    rf"^(?P<before>[-+( ]*(?P<currency>{_CURRENCY})?[-+( ]*)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][-+]?\d+)?)"
    r"(?P<after>[-) ]*?(?: ?(?P<unit>%|\p{Sc}|[\pL°][\pL/]{0,7}| \pL[\pL/ ]*[23]?)\.?)?[-) ]*)$"
)
# The second grouping is the Indian one, 12,34,567.
_WITH_POINT = r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?(?:[eE][-+]?\d+)?"
_WITH_COMMA = r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d*)?(?:[eE][-+]?\d+)?"


@dataclass(frozen=True)
class Numerals:
    """Each text under both conventions, NaN where it is not a number, and the unit or currency beside it."""

    with_point: np.ndarray
    with_comma: np.ndarray
    units: pd.Series

    @classmethod
    def parse(cls, text: pd.Series) -> Numerals:
        text = text.str.replace("\u2212", "-").str.replace("\u2013", "-").str.replace("\u2019", "'")
        before, currency, digits, after, unit = extract_groups(text, _NUMERAL)
        signs = before + after
        sign = np.where(signs.str.contains(r"-|\(.*\)"), -1.0, 1.0)
        with_point = _parse_floats(digits, _WITH_POINT, thousands=",", decimal=".")
        with_comma = _parse_floats(digits, _WITH_COMMA, thousands=".", decimal=",")
        return cls(sign * with_point, sign * with_comma, (currency + unit).str.strip())

    @property
    def is_number(self) -> np.ndarray:
        return ~(np.isnan(self.with_point) & np.isnan(self.with_comma))

    @property
    def is_ambiguous(self) -> np.ndarray:
        """Where both conventions apply and disagree, as for 1,234."""
        return (self.with_point < self.with_comma) | (self.with_point > self.with_comma)

    @property
    def requires_mark(self) -> bool:
        """Whether some text is a number under one convention only, as 0.5 is."""
        return bool((np.isnan(self.with_point) != np.isnan(self.with_comma)).any())

    def select(self, mask: np.ndarray) -> Numerals:
        return Numerals(self.with_point[mask], self.with_comma[mask], self.units[mask])

    def with_exact_values(self, is_exact: np.ndarray) -> Numerals:
        """Return a copy in which the texts at `is_exact` were formatted from numbers, and so have one reading."""
        return Numerals(self.with_point, np.where(is_exact, self.with_point, self.with_comma), self.units)

    def get_values(self, decimal_mark: str | None) -> np.ndarray:
        """Return the numbers, with `decimal_mark` deciding the ambiguous ones."""
        first, second = (
            (self.with_comma, self.with_point) if decimal_mark == "," else (self.with_point, self.with_comma)
        )
        return np.where(np.isnan(first), second, first)


def format_number(number: float) -> str:
    """Return the shortest text that reads back as `number`."""
    return repr(float(number) + 0.0).removesuffix(".0")


def _parse_floats(digits: pd.Series, pattern: str, *, thousands: str, decimal: str) -> np.ndarray:
    normalised = digits.where(digits.str.fullmatch(pattern) & (digits != ""))
    for mark, replacement in ((thousands, ""), (" ", ""), ("'", ""), (decimal, ".")):
        normalised = normalised.str.replace(mark, replacement)
    return pc.cast(pa.array(normalised), pa.float64()).to_numpy(zero_copy_only=False)
