"""Normalising and looking up column names."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

from dnnate_core.errors import InputError
from dnnate_core.formatting import format_list, quote_value

_IDENTIFIER_PATTERN = re.compile(
    r"(^|[^a-z])(id|uid|uuid|guid|seqn|identifier)([^a-z]|$)"
    r"|^(customer|client|user|patient|person|subject|participant|respondent|student|employee|member|household|hh|p"
    r"|record|case|account|order|serial|row)[^a-z]?(id|no|nr|number|key)\.?$"
    r"|^(row|rownames|obs|unnamed: 0)$"
)


def deduplicate_names(header: Iterable[object]) -> list[str]:
    """Return distinct string names. A blank one becomes "column 3", and a repeated one "age (2)"."""
    base_names = [_normalise_name(value) or f"column {position}" for position, value in enumerate(header, 1)]
    reserved = set(base_names)
    names: dict[str, None] = {}
    for base in base_names:
        name, suffix = base, 1
        while name in names or (suffix > 1 and name in reserved):
            suffix += 1
            name = f"{base} ({suffix})"
        names[name] = None
    return list(names)


def find_column(requested: object, names: list[str]) -> str:
    """Return the name that matches `requested`. Case matters only between names that differ by nothing else."""
    name = _normalise_name(requested)
    if name in names:
        return name
    folded = [other.casefold() for other in names]
    if folded.count(name.casefold()) == 1:
        return names[folded.index(name.casefold())]
    matches = difflib.get_close_matches(name.casefold(), folded)
    suggestions = [other for other in names if other.casefold() in matches]
    hint = (
        f"Did you mean {' or '.join(map(quote_value, suggestions))}?"
        if suggestions
        else f"Choose from {format_list(names, 20)}."
    )
    raise InputError(f"The table has no column {quote_value(name)}. {hint}")


def has_identifier_name(name: str) -> bool:
    return bool(_IDENTIFIER_PATTERN.search(_lower_words(name)))


def split_words(name: str) -> list[str]:
    """Return the lower-case words of a name in snake case, camel case or plain text."""
    return re.findall(r"[^\W_]+", _lower_words(name))


def _lower_words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()


def _normalise_name(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).replace("\ufeff", "").split())
