"""Parsing the outcome as numbers, and choosing which level of a two-level outcome counts as 1."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from dnnate_core.data.arms import find_level, infer_positive_level
from dnnate_core.data.codes import DataCode, create_note, create_question
from dnnate_core.data.columns import ParsedColumn, parse_column
from dnnate_core.data.numerals import format_number
from dnnate_core.data.options import ReadOptions
from dnnate_core.data.source import get_source
from dnnate_core.data.tokens import MISSING_TOKENS
from dnnate_core.errors import InputError
from dnnate_core.findings import FindingsError, Remedy
from dnnate_core.formatting import format_list, quote_value


def parse_outcome(column: pd.Series) -> tuple[ParsedColumn, str | None]:
    """Return the outcome with float values and, if those are 0 and 1, the label of the level that is coded as 1.

    Raises:
        InputError: The column holds invalid values, dates or more than two labels, or its reading is ambiguous.
    """
    source, parsed = get_source(column), parse_column(column)
    name, values, options = parsed.name, parsed.values, source.options
    subject, codes = f"The outcome {quote_value(name)}", source.level_codes.get(name, {})
    FindingsError.raise_on_errors(parsed.findings)
    if parsed.invalid_summary:  # Dropping "<5" or an infinite logarithm would select rows by their outcome.
        message = f"{subject} has {parsed.invalid_summary}. Correct them, or leave their rows out."
        remedy = Remedy("Read them as missing", {"missing": [f"{name}={text}" for text in parsed.invalid_texts]})
        remedies = [remedy] if len(parsed.invalid_texts) <= 5 else []
        raise FindingsError(create_question(DataCode.INVALID_VALUES, message, remedies, name))

    if isinstance(values, pd.Categorical):
        if not isinstance(column.dtype, pd.CategoricalDtype):
            values = values.remove_categories([level for level in values.categories if level.lower() in MISSING_TOKENS])
        levels = list(values.categories)
        if len(levels) > 2 and not codes:
            message = f"{subject} holds text: {format_list(levels, 5)}. It must hold numbers, or two levels only."
            has_digits = values.categories.str.contains(r"\d").any() and name not in options.categorical
            remedies = [Remedy("Read it as numbers", {"numeric": [name]})] if has_digits else []
            raise FindingsError(create_question(DataCode.CATEGORICAL_OUTCOME, message, remedies, name))
        numbers = np.array([*(codes.get(level, index) for index, level in enumerate(levels)), np.nan])
        values, distinct, is_recoded = numbers[values.codes], numbers[:-1], len(levels) == 2
    elif values.dtype.kind == "M":
        raise InputError(f"{subject} holds dates. Turn it into a number, such as days since the start.")
    else:
        distinct = np.sort(pd.unique(values[~np.isnan(values)]))
        levels = [format_number(value) for value in distinct[:2]]
        codes = dict(zip(levels, distinct, strict=False))
        # Recoding any other pair would change the unit.
        is_recoded = len(distinct) == 2 and (distinct[0] + 1 == distinct[1] or options.event is not None)

    if not is_recoded:
        if options.event is not None:
            raise InputError(f"event needs an outcome with two levels, but {quote_value(name)} has {len(distinct):,}.")
        return replace(parsed, values=values), None
    event = _choose_event(name, levels, codes, options)
    findings = parsed.findings
    if event != "1":
        message = f"In {quote_value(name)}, {quote_value(event)} counts as 1."
        findings += (create_note(DataCode.EVENT_LEVEL, message, name),)
    indicators = np.where(np.isnan(values), np.nan, values == distinct[levels.index(event)])
    return replace(parsed, values=indicators, findings=findings), event


def _choose_event(name: str, levels: list[str], codes: Mapping[str, float], options: ReadOptions) -> str:
    if options.event is not None:
        event = find_level(options.event, levels, codes)
        cause = f"The outcome {quote_value(name)} has no level {quote_value(options.event)}"
    else:
        event = infer_positive_level(levels, codes, is_outcome=True)
        cause = f"It is not clear which level of {quote_value(name)} counts as 1"
    if event is None:
        message = f"{cause}. Choose {' or '.join(map(quote_value, levels))}."
        remedies = [Remedy(f"Count {quote_value(level)} as 1", {"event": level}) for level in levels]
        raise FindingsError(create_question(DataCode.AMBIGUOUS_EVENT, message, remedies, name))
    return event
