"""The levels of a treatment, and which of them is treated and which the control."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from dnnate_core.data.codes import DataCode
from dnnate_core.data.declarations import convert_to_categorical
from dnnate_core.data.numerals import Numerals, format_number
from dnnate_core.data.options import DecimalMark
from dnnate_core.data.tokens import BLANK_TOKENS, BOOLEAN_TOKENS, MISSING_TOKENS, NON_ANSWER_TOKENS, Tokens
from dnnate_core.errors import InputError
from dnnate_core.findings import Finding, FindingsError, Severity
from dnnate_core.formatting import format_list, quote_value

MAX_TREATMENT_LEVELS = 100
_TREATED_LABELS = {"treated", "treatment", "treat", "intervention", "exposed", "experimental"}
_CONTROL_LABELS = {"control", "controls", "ctrl", "untreated", "unexposed", "placebo", "comparison", "holdout"}
_EVENT_PAIRS = {
    *[("success", "failure"), ("success", "fail"), ("won", "lost"), ("win", "loss"), ("pass", "fail")],
    *[("passed", "failed"), ("positive", "negative"), ("present", "absent"), ("dead", "alive"), ("died", "alive")],
}
_NEGATION = r"(?:no|not|non|un|in|without|never|did not)[-_ ]?"


class LevelsError(FindingsError):
    """The user has to choose the treated and the control level from `levels`."""

    def __init__(self, message: str, levels: tuple[str, ...] = ()) -> None:
        super().__init__(Finding(DataCode.TREATMENT_LEVELS, Severity.ERROR, message, values={"levels": levels}))
        self.args = (message, levels)  # Unpickling calls the constructor with these.
        self.levels = levels


def parse_treatment(column: pd.Series) -> pd.Categorical:
    """Return the treatment as labels. Unless they are declared, 1 and 1.0 are one level, and so are Yes and y."""
    tokens = Tokens.from_column(column)
    if (count := tokens.keys[tokens.is_present].nunique()) > MAX_TREATMENT_LEVELS:
        raise InputError(
            f"{quote_value(column.name)} has {count:,} different values, too many for a treatment. "
            "Choose a column that marks each row as treated or control."
        )
    if isinstance(column.dtype, pd.CategoricalDtype):
        return convert_to_categorical(column)
    if (answers := tokens.to_boolean(BLANK_TOKENS | MISSING_TOKENS | NON_ANSWER_TOKENS)) is not None:
        return answers.rename_categories(lambda label: label.removesuffix(".0"))
    numerals = Numerals.parse(tokens.text)
    numbers = numerals.get_values(DecimalMark.POINT)
    is_plain_number = np.isfinite(numbers) & (numerals.units == "") & ~tokens.keys.str.contains(",")
    if tokens.is_present.any() and is_plain_number[tokens.is_present].all():
        return pd.Categorical(tokens.expand_to_rows(numbers, np.nan)).rename_categories(format_number)
    # "NA" and "null" may name a real arm, unless the other labels are plainly the two arms.
    others = list(tokens.keys[tokens.is_present].unique())
    is_inferable = len(others) == 2 and infer_positive_level(others, {})
    is_missing = tokens.is_in(BLANK_TOKENS | (MISSING_TOKENS if is_inferable else MISSING_TOKENS - {"na", "null"}))
    return tokens.to_categorical((tokens.keys if is_inferable else tokens.level_keys).mask(is_missing))


def choose_arms(
    name: str, labels: Iterable[str], treated: object, control: object, codes: Mapping[str, float] | None = None
) -> tuple[str, str]:
    """Return the treated and the control level. Raise `LevelsError` if they are neither given nor inferable.

    `codes` gives each label's numeric code, if the column has value labels.
    """
    levels = tuple(labels)
    if len(levels) < 2:
        description = f"only the value {quote_value(levels[0])}" if levels else "no values"
        raise InputError(
            f"The treatment {quote_value(name)} has {description}. It needs a label for the treated rows and another "
            "for the controls; an empty cell counts as unknown."
        )
    first, second = (None if level is None else find_level(level, levels, codes or {}) for level in (treated, control))
    for requested, level in ((treated, first), (control, second)):
        if requested is not None and level is None:
            message = f"{quote_value(name)} has no level {quote_value(requested)}. Choose from {format_list(levels)}."
            raise LevelsError(message, levels)
    if first and first == second:
        raise LevelsError(f"The treated and the control level are both {quote_value(first)}. Choose two.", levels)
    if first and second:
        return first, second
    if len(levels) > 2:
        raise LevelsError(
            f"The treatment {quote_value(name)} has {len(levels)} levels: {format_list(levels)}. "
            "Choose two to compare, one as the treated level and one as the control.",
            levels,
        )
    other = dict(zip(levels, reversed(levels), strict=True))
    first = first or (other[second] if second else infer_positive_level(levels, codes or {}))
    if first is None:
        choices = " or ".join(map(quote_value, levels))
        raise LevelsError(
            f"It is not clear which level of {quote_value(name)} is the treated one: {choices}. "
            "Choose the treated level.",
            levels,
        )
    return first, other[first]


def infer_positive_level(pair: Sequence[str], codes: Mapping[str, float], is_outcome: bool = False) -> str | None:
    """Return the one of two levels that counts as 1: the treated level, or an outcome's event. None if unclear."""
    positive = [a for a, b in (pair, pair[::-1]) if _is_positive(_get_key(a), _get_key(b), is_outcome)]
    by_label = positive[0] if len(positive) == 1 else None
    if not codes:
        return by_label
    by_code = max(pair, key=codes.__getitem__)
    # Surveys often code yes as 1 and no as 2, so only the codes 0 and 1 overrule the labels.
    return by_code if by_label in (None, by_code) or {codes[level] for level in pair} == {0, 1} else None


def find_level(requested: object, levels: Sequence[str], codes: Mapping[str, float]) -> str | None:
    """Return the level that `requested` names by its label, its code or a synonym of yes or no, or None."""
    if str(requested) in levels:
        return str(requested)
    key, keys = re.sub(r"^(-?\d+)\.0+$", r"\1", _get_key(requested)), [_get_key(level) for level in levels]
    for candidates in (keys, [format_number(codes[level]) for level in levels if level in codes]):
        if candidates.count(key) == 1:
            return levels[candidates.index(key)]
    booleans = [BOOLEAN_TOKENS.get(other) for other in keys]
    if key in BOOLEAN_TOKENS and booleans in ([False, True], [True, False]):
        return levels[booleans.index(BOOLEAN_TOKENS[key])]
    return None


def _get_key(label: object) -> str:
    return Tokens.from_column(pd.Series([str(label)])).keys[0]


def _is_positive(label: str, other: str, is_outcome: bool) -> bool:
    if label in BOOLEAN_TOKENS and other in BOOLEAN_TOKENS:
        return BOOLEAN_TOKENS[label] and not BOOLEAN_TOKENS[other]
    if (label, other) in {("2", "1"), ("1", "-1")} or (other == "0" and label[:1].isdigit()):
        return True
    if other == "none" or re.fullmatch(_NEGATION + re.escape(label), other):
        return True
    if is_outcome:
        return (label, other) in _EVENT_PAIRS
    return (
        (label, other) == ("t", "c")
        or label.removesuffix(" group") in _TREATED_LABELS
        or other.removesuffix(" group") in _CONTROL_LABELS
    )
