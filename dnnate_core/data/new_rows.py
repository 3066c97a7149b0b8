"""Reading rows that were not fitted as the fitted table was read, and flagging those that it does not cover."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from dnnate_core.data.columns import parse_column
from dnnate_core.data.declarations import apply_declarations, convert_to_categorical
from dnnate_core.data.limits import DEFAULT_LIMIT, TableLimit
from dnnate_core.data.names import find_column
from dnnate_core.data.options import ReadOptions
from dnnate_core.data.preparation import PreparedTable
from dnnate_core.data.reading import OPTION_FORMATS, get_format, read_table
from dnnate_core.data.source import SourceFormat, update_source
from dnnate_core.data.tokens import BOOLEAN_TOKENS, MISSING_TOKENS, Tokens
from dnnate_core.errors import InputError
from dnnate_core.findings import FindingsError
from dnnate_core.formatting import format_list, quote_value

# The options that describe values. Those that describe a layout belong to the fitted file alone.
SHARED_OPTIONS = ("encoding", "decimal", "date_order", "time_format")


@dataclass(frozen=True, eq=False)
class NewRows:
    """Another table's `frame` as it was read, its parsed `covariate_frame`, and each row's `flags` or an empty text."""

    frame: pd.DataFrame
    covariate_frame: pd.DataFrame
    flags: pd.Series


def read_new_rows(
    source: object, table: PreparedTable, name: str | None = None, limit: TableLimit = DEFAULT_LIMIT
) -> NewRows:
    """Read a path, the bytes of the file `name` or a frame, and parse the covariates of `table` in it.

    Raises:
        InputError: A covariate is absent, or holds another type of value than it does in `table`.
    """
    is_file = isinstance(source, str | Path | bytes)
    source_format = get_format(name or Path(str(source)).name) if is_file else SourceFormat.FRAME
    shared = (option for option in SHARED_OPTIONS if source_format in OPTION_FORMATS.get(option, SourceFormat))
    options = ReadOptions(**{option: getattr(table.read_options, option) for option in shared})
    frame = read_table(source, name, limit, options, required_columns=table.covariate_names)
    names = _match_columns(table.covariate_names, list(frame))
    quantities = [names[covariate] for covariate in table.covariate_frame.select_dtypes(exclude="category")]
    if source_format is SourceFormat.TEXT:
        # All other columns stay text, so that an identifier or a code such as 00123 keeps its zeros.
        text_options = replace(options, categorical=tuple(column for column in frame if column not in quantities))
        frame = read_table(source, name, limit, text_options)

    covariates = frame[list(names.values())].set_axis(list(names), axis="columns")
    missing = [code for code in table.read_options.missing if code.rpartition("=")[0] in ("", *names)]
    numeric = tuple(table.covariate_frame.select_dtypes("number"))
    covariates = update_source(covariates, options=replace(options, missing=tuple(missing), numeric=numeric))
    covariates = apply_declarations(covariates, {})
    columns, flags = {}, pd.Series("", frame.index, dtype="str")
    for covariate, fitted in table.covariate_frame.items():
        parse = _parse_levels if isinstance(fitted.dtype, pd.CategoricalDtype) else _parse_quantities
        columns[covariate], is_uncovered, problem = parse(covariates[covariate], fitted)
        flags[is_uncovered] += f"; {covariate} {problem}"
        if not fitted.isna().any():
            flags[columns[covariate].isna()] += f"; {covariate} is missing"
    return NewRows(frame, pd.DataFrame(columns, frame.index), flags.str.removeprefix("; "))


def describe_flags(flags: pd.Series) -> str:
    """Return a warning that counts the flagged rows and gives the commonest causes, or an empty text."""
    if (flagged := flags[flags != ""]).empty:
        return ""
    causes = flagged.str.split("; ").explode().value_counts().index
    return f"{len(flagged):,} of the {len(flags):,} new rows are unlike the fitted ones: {format_list(causes, 3)}."


def _match_columns(covariates: tuple[str, ...], names: list[str]) -> dict[str, str]:
    matches = {}
    for covariate in covariates:
        try:
            matches[covariate] = find_column(covariate, names)
        except InputError:
            continue
    if absent := [covariate for covariate in covariates if covariate not in matches]:
        raise InputError(f"The new rows lack these covariates of the fit: {format_list(absent, 50)}.")
    return matches


def _parse_quantities(column: pd.Series, fitted: pd.Series) -> tuple[pd.Series, pd.Series, str]:
    if column.isna().all():
        values = pd.Series(index=column.index, dtype=fitted.dtype)
    else:
        parsed = parse_column(column)
        FindingsError.raise_on_errors(parsed.findings)
        if (values := pd.Series(parsed.values, column.index)).dtype.kind != fitted.dtype.kind:
            expected = "dates in one clear order" if fitted.dtype.kind == "M" else "numbers"
            raise InputError(
                f"In the new rows, {quote_value(column.name)} must hold {expected}, as it does in the fitted table. "
                f"It holds {format_list(column.dropna().unique(), 3)}."
            )
    return values, (values < fitted.min()) | (values > fitted.max()), "is outside the fitted range"


def _parse_levels(column: pd.Series, fitted: pd.Series) -> tuple[pd.Series, pd.Series, str]:
    """Give each value the fitted level with the same text, or else with the same spelling or the same yes or no."""
    values, levels = pd.Series(convert_to_categorical(column), column.index), fitted.cat.categories
    level_keys, keys = (
        Tokens.from_column(pd.Series(each, dtype="str")).keys for each in (levels, values.cat.categories)
    )
    by_key = dict(zip(level_keys, levels, strict=True)) | {level: level for level in levels}
    by_truth = dict(zip(map(BOOLEAN_TOKENS.get, level_keys), levels, strict=True))
    if set(by_truth) == {False, True}:
        by_key = (
            {key: by_truth[truth] for key, truth in BOOLEAN_TOKENS.items()} | dict.fromkeys(MISSING_TOKENS) | by_key
        )
    labels = [by_key.get(label, by_key.get(key, label)) for label, key in zip(values.cat.categories, keys, strict=True)]
    values = pd.Series(np.array([*labels, None], object)[values.cat.codes], column.index).astype("category")
    return values, values.notna() & ~values.isin(levels), "has an unseen level"
