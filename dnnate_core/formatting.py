"""Values, lists, counts and durations as they appear in messages."""

from collections.abc import Collection
from itertools import islice


def quote_value(value: object, max_length: int = 60) -> str:
    """Return `value` on one line in double quotes, truncated and without terminal control characters."""
    text = "".join(filter(str.isprintable, " ".join(str(value).split())))
    return f'"{text}"' if len(text) <= max_length else f'"{text[:max_length]}..."'


def format_list(values: Collection[object], max_count: int = 10) -> str:
    """Return the first `max_count` values, quoted, followed by the number of the others."""
    text = ", ".join(quote_value(value) for value in islice(values, max_count))
    return text if len(values) <= max_count else f"{text} and {len(values) - max_count:,} more"


def capitalise_first(text: str) -> str:
    """Unlike `str.capitalize`, leave the case of the other characters unchanged."""
    return text[:1].upper() + text[1:]


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_row_numbers(numbers: Collection[int], max_count: int = 10) -> str:
    text = f"{'row' if len(numbers) == 1 else 'rows'} {', '.join(map(str, islice(numbers, max_count)))}"
    return text if len(numbers) <= max_count else f"{text} and {len(numbers) - max_count:,} more"


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def format_p_value(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
