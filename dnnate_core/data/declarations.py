"""Applying what the user or the file declares about columns: missing values, categories and value labels."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from dnnate_core.data.codes import DataCode, create_note
from dnnate_core.data.names import find_column
from dnnate_core.data.numerals import Numerals, format_number
from dnnate_core.data.options import ReadOptions
from dnnate_core.data.source import get_source, update_source
from dnnate_core.data.tokens import BLANK_TOKENS, Tokens
from dnnate_core.errors import InputError
from dnnate_core.formatting import format_count, format_list, quote_value

type ValueLabels = Mapping[float, str]


def apply_declarations(frame: pd.DataFrame, value_labels: Mapping[str, ValueLabels]) -> pd.DataFrame:
    """Return `frame` with its `missing` values masked, and its `categorical` and labelled columns as categories."""
    names, source = list(frame), get_source(frame)
    options = _resolve_names(source.options, names)
    frame, level_codes = frame.copy(deep=False), {}
    for name, codes in _group_missing_values(options.missing, names).items():
        is_missing = _match_values(frame[name], codes, value_labels.get(name, {}))
        if count := int(is_missing.sum()):
            frame[name] = frame[name].mask(is_missing)
            message = f"In {quote_value(name)}, {format_list(codes)} is read as missing: {format_count(count, 'row')}."
            update_source(frame, create_note(DataCode.DECLARED_MISSING, message, name, row_count=count))
    for name, labels in value_labels.items():
        observed = np.sort(frame[name].dropna().unique())
        is_labelled = [code in labels for code in observed]
        # A partly labelled variable is a number, such as an age whose top code is labelled "65 or older".
        is_category = all(is_labelled) or (len(observed) == 2 and any(is_labelled)) or name in options.categorical
        if is_category and name not in options.numeric:
            levels = _distinguish_labels([labels.get(code) or format_number(code) for code in observed], observed)
            level_codes[name] = dict(zip(levels, map(float, observed), strict=True))
            frame[name] = pd.Categorical.from_codes(pd.Index(observed).get_indexer(frame[name]), levels)
    for name in options.categorical:
        frame[name] = convert_to_categorical(frame[name])
    return update_source(frame, options=options, level_codes={**source.level_codes, **level_codes})


def convert_to_categorical(column: pd.Series) -> pd.Categorical:
    """Return one level with a string label for each distinct value. Only white space around text is ignored."""
    if not isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.kind == "O":
        text = column.astype("str").str.strip()
        column = text.mask(text.str.lower().isin(BLANK_TOKENS))
        if (levels := pd.Index(column.dropna().unique())).str.fullmatch(r"[0-9]+").all():
            column = column.astype(pd.CategoricalDtype(sorted(levels, key=lambda level: (int(level), level))))
    values = pd.Categorical(column).remove_unused_categories()
    labels = [
        format_number(level) if isinstance(level, float) else str(level) or "(blank)" for level in values.categories
    ]
    return pd.Categorical.from_codes(values.codes, _distinguish_labels(labels, range(1, len(labels) + 1)))


def _distinguish_labels(labels: list[str], codes: Iterable[float]) -> list[str]:
    counts = Counter(labels)
    return [
        label if counts[label] == 1 else f"{label} ({format_number(code)})"
        for label, code in zip(labels, codes, strict=True)
    ]


def _resolve_names(options: ReadOptions, names: list[str]) -> ReadOptions:
    categorical = tuple(find_column(name, names) for name in options.categorical)
    numeric = tuple(find_column(name, names) for name in options.numeric)
    if both := [name for name in categorical if name in numeric]:
        raise InputError(f"{format_list(both)} cannot be both categorical and numeric. Choose one.")
    return replace(options, categorical=categorical, numeric=numeric)


def _group_missing_values(missing: tuple[str, ...], names: list[str]) -> dict[str, list[str]]:
    """Return the missing values of each column. `COL=VALUE` applies to one column, and any other value to all."""
    groups: dict[str, list[str]] = {}
    for value in missing:
        name, _, code = value.rpartition("=")
        for column_name in [find_column(name, names)] if name else names:
            groups.setdefault(column_name, []).append(code if name else value)
    return groups


def _match_values(column: pd.Series, codes: list[str], labels: ValueLabels) -> np.ndarray:
    """Return a mask of the rows that equal one of `codes` as a number, as text or by their value label."""
    source, text = get_source(column), pd.Series(codes, dtype="str").str.strip()
    numerals, keys = Numerals.parse(text), set(text.str.lower())
    numbers = numerals.get_values(source.options.decimal)[numerals.is_number & (numerals.units == "")]
    if column.dtype.kind in "iuf":
        if column.dtype == np.float32:
            numbers = numbers.astype(np.float32)
        return column.isin([*numbers, *(code for code, label in labels.items() if label.lower() in keys)]).to_numpy()
    tokens = Tokens.from_column(column)
    values = Numerals.parse(tokens.text).get_values(source.options.decimal or source.decimal_mark)
    return tokens.expand_to_rows(tokens.text.str.lower().isin(keys).to_numpy() | np.isin(values, numbers), False)
