"""Inferring a column's type: numbers, dates, durations or categories."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dnnate_core.data.codes import DataCode, create_note, create_question
from dnnate_core.data.dates import convert_to_utc, infer_time_formats, parse_dates, parse_times
from dnnate_core.data.decimal_marks import infer_column_mark, is_code_list
from dnnate_core.data.declarations import convert_to_categorical
from dnnate_core.data.numerals import Numerals, format_number
from dnnate_core.data.options import DateOrder, DecimalMark, TimeFormat
from dnnate_core.data.source import Source, SourceFormat, get_source
from dnnate_core.data.tokens import BLANK_TOKENS, MISSING_TOKENS, Tokens
from dnnate_core.findings import Finding, Remedy, Severity
from dnnate_core.formatting import format_count, format_list, quote_value

MAX_SCALE_LEVELS = 20  # With so few levels, categories lose nothing against numbers or dates.
MAX_UNITS = 5
MAX_INVALID_SHARE = 0.05
MIN_ROWS_PER_CODE = 8


@dataclass(frozen=True)
class ParsedColumn:
    name: str
    values: np.ndarray | pd.Categorical  # float64, datetime64 or categories.
    findings: tuple[Finding, ...] = ()  # One of severity ERROR is a question: `values` is then only one reading.
    unit: str = ""
    invalid_summary: str = ""  # Describes the values that cannot be parsed, which are missing in `values`.
    invalid_texts: tuple[str, ...] = ()

    def select_rows(self, row_indices: np.ndarray) -> ParsedColumn:
        values = self.values if len(row_indices) == len(self.values) else self.values[row_indices]
        return replace(self, values=values.remove_unused_categories() if isinstance(values, pd.Categorical) else values)


def parse_column(column: pd.Series) -> ParsedColumn:
    """Parse a column under the options of its source. An ambiguity is returned as a finding, and is not raised."""
    name, source = str(column.name), get_source(column)
    is_numeric = name in source.options.numeric
    if isinstance(column.dtype, pd.CategoricalDtype):
        if not is_numeric:
            return ParsedColumn(name, convert_to_categorical(column))
        column = column.astype(object)
    if column.dtype == object:
        column = column.infer_objects()
    if column.dtype.kind in "iuf" or (is_numeric and column.dtype.kind == "b"):
        return _mask_infinite(name, column.to_numpy(np.float64, na_value=np.nan))
    if column.dtype.kind == "M":
        return ParsedColumn(name, convert_to_utc(column))
    if column.dtype.kind == "m":
        return _convert_durations(name, column.to_numpy("timedelta64[us]", na_value=np.timedelta64("NaT", "us")))
    tokens = Tokens.from_column(column)
    if not is_numeric:
        answers = tokens.to_boolean(BLANK_TOKENS | MISSING_TOKENS)
        if answers is not None and not tokens.keys[tokens.is_present].isin(["0", "1", "0.0", "1.0"]).all():
            return ParsedColumn(name, answers)
        if not tokens.keys.str.contains(r"\d").any():
            return _parse_categories(name, tokens)
        if is_code_list(tokens.text[tokens.is_present], source.options.decimal or source.decimal_mark):
            message = f"{quote_value(name)} holds lists of codes, so each distinct list is a category."
            return replace(_parse_categories(name, tokens), findings=(create_note(DataCode.CODE_LISTS, message, name),))
    parsed = (
        _parse_numbers(name, tokens, source) or _parse_dates(name, tokens, source) or _parse_times(name, tokens, source)
    )
    if is_numeric and parsed is None:
        parsed = _parse_numbers(name, tokens, source, is_forced=True)
    return parsed or _parse_categories(name, tokens)


def parse_covariate(column: pd.Series) -> ParsedColumn:
    """Parse a column as `parse_column` does, but ask nothing about its scale, which does not change an estimate."""
    parsed, source = parse_column(column), get_source(column)
    if source.format is SourceFormat.FRAME and parsed.name not in source.options.numeric and _has_string_codes(column):
        return ParsedColumn(parsed.name, convert_to_categorical(column))
    findings = (
        replace(finding, severity=Severity.NOTE, remedies=()) if finding.code is DataCode.AMBIGUOUS_SCALE else finding
        for finding in parsed.findings
    )
    return replace(parsed, findings=tuple(findings))


def _has_string_codes(column: pd.Series) -> bool:
    """Return whether the column holds only strings of digits, each of which recurs, as postal codes do."""
    if column.dtype.kind != "O" or pd.api.types.infer_dtype(column) != "string":
        return False
    distinct = pd.Series(column.dropna().unique(), dtype="str")
    return bool(distinct.str.isdigit().all()) and len(distinct) * MIN_ROWS_PER_CODE <= len(column)


def _mask_infinite(name: str, values: np.ndarray) -> ParsedColumn:
    is_infinite = np.isinf(values)
    if not is_infinite.any():
        return ParsedColumn(name, values)
    count, first_row = format_count(is_infinite.sum(), "infinite value"), is_infinite.argmax() + 1
    return ParsedColumn(
        name,
        np.where(is_infinite, np.nan, values),
        invalid_summary=f"{count}, the first in data row {first_row:,}",
        invalid_texts=tuple(map(format_number, np.unique(values[is_infinite]))),
    )


def _parse_numbers(name: str, tokens: Tokens, source: Source, is_forced: bool = False) -> ParsedColumn | None:
    options, numerals = source.options, Numerals.parse(tokens.text).with_exact_values(tokens.is_native_number)
    is_number = np.isfinite(numerals.get_values(None))
    if is_forced and not is_number.any():
        message = f"{quote_value(name)} is declared numeric, but holds no numbers: {format_list(tokens.text, 3)}."
        return replace(
            _parse_categories(name, tokens), findings=(create_question(DataCode.INVALID_VALUES, message, (), name),)
        )
    if not is_forced and not _is_dominant(tokens, is_number):
        return None
    mark = infer_column_mark(numerals, source)
    values = numerals.get_values(mark)

    units = numerals.units.str.lower()
    usage = pd.Series(tokens.counts)[is_number & (values != 0)].groupby(units).sum()
    # A currency sign is often typed in some rows only, but a bare 5 next to 5% or 5k is another quantity.
    if "" in usage and usage.index.str.fullmatch(r"[$€£¥₹]?").all() and len(usage) == 2:
        usage = usage.drop("")
        units = units.replace("", usage.index[0])
    unit = usage.idxmax() if len(usage) else ""
    is_parsed, findings = is_number & ((units == unit).to_numpy() | (values == 0)), []
    if not is_forced and not _is_negligible(tokens, is_number & ~is_parsed, is_parsed):
        if tokens.is_present.sum() <= MAX_SCALE_LEVELS or len(usage) > MAX_UNITS:  # Labels, such as 1st or seat 12A.
            return None
        examples = format_list([tokens.text[is_parsed].iloc[0], tokens.text[is_number & ~is_parsed].iloc[0]])
        message = f"{quote_value(name)} mixes units, as in {examples}. Write it in one unit or leave it out."
        remedies = (
            []
            if name in options.numeric
            else [Remedy(f"Read {quote_value(name)} as categories", {"categorical": [name]})]
        )
        findings.append(create_question(DataCode.MIXED_UNITS, message, remedies, name))
    if unit := numerals.units[is_parsed].max() if unit else "":  # As it was written, and not in lower case.
        message = f"{quote_value(name)} is read as numbers in {quote_value(unit)}."
        findings.append(create_note(DataCode.UNIT, message, name))
    if numerals.is_ambiguous.any():
        findings += _describe_ambiguous_numbers(name, tokens, numerals, mark)
    column = ParsedColumn(name, tokens.expand_to_rows(np.where(is_parsed, values, np.nan), np.nan), (*findings,), unit)
    return _add_invalid(column, tokens, is_parsed, "number")


def _describe_ambiguous_numbers(
    name: str, tokens: Tokens, numerals: Numerals, mark: DecimalMark | None
) -> list[Finding]:
    """Return a question if `mark` is None, and a note if the column's values do not themselves require `mark`."""
    index = numerals.is_ambiguous.argmax()
    subject = f"In {quote_value(name)}, {quote_value(tokens.text[index])}"
    readings = {candidate: format_number(numerals.get_values(candidate)[index]) for candidate in DecimalMark}
    if mark is None:
        is_scale = (numerals.is_ambiguous | (numerals.with_point == 0))[numerals.is_number].all()
        code = DataCode.AMBIGUOUS_SCALE if is_scale and not numerals.requires_mark else DataCode.AMBIGUOUS_NUMBER
        remedies = [Remedy(f"Read it as {text}", {"decimal": key.value}) for key, text in readings.items()]
        return [create_question(code, f"{subject} could be {' or '.join(readings.values())}.", remedies, name)]
    if numerals.requires_mark or (mark is DecimalMark.POINT and "," not in tokens.text[index]):
        return []
    return [create_note(DataCode.AMBIGUOUS_NUMBER, f"{subject} is read as {readings[mark]}.", name)]


def _parse_dates(name: str, tokens: Tokens, source: Source) -> ParsedColumn | None:
    day_first, month_first = parse_dates(tokens.keys)
    dates = month_first if source.options.date_order is DateOrder.MONTH_FIRST else day_first
    is_parsed = ~np.isnat(dates)
    if not _is_dominant(tokens, is_parsed):
        return None
    column = _add_invalid(ParsedColumn(name, tokens.expand_to_rows(dates, "NaT")), tokens, is_parsed, "date")
    is_ambiguous = (day_first != month_first) & ~(np.isnat(day_first) & np.isnat(month_first))
    if source.options.date_order or not is_ambiguous.any():
        return column
    example = quote_value(tokens.text[is_ambiguous.argmax()])
    cause = f"The dates in {quote_value(name)}, such as {example}, may be day or month first"
    if tokens.is_present.sum() <= MAX_SCALE_LEVELS:
        note = create_note(DataCode.AMBIGUOUS_DATE, f"{cause}, so each date is a category.", name)
        return replace(_parse_categories(name, tokens), findings=(note,))
    remedies = (
        Remedy("Read the day first", {"date_order": DateOrder.DAY_FIRST.value}),
        Remedy("Read the month first", {"date_order": DateOrder.MONTH_FIRST.value}),
    )
    return replace(column, findings=(create_question(DataCode.AMBIGUOUS_DATE, f"{cause}.", remedies, name),))


def _parse_times(name: str, tokens: Tokens, source: Source) -> ParsedColumn | None:
    times, options = parse_times(tokens.keys), source.options
    is_parsed = ~np.isnat(times)
    if not _is_dominant(tokens, is_parsed):
        return None
    is_short = is_parsed & tokens.keys.str.fullmatch(r"\d+:\d\d").to_numpy()
    formats = infer_time_formats(times[is_short], times[is_parsed & ~is_short])
    if options.time_format and is_short.any():
        formats = [options.time_format]
    if formats == [TimeFormat.MINUTES]:
        times = np.where(is_short, times / 60, times)
    column = _convert_durations(name, tokens.expand_to_rows(times, "NaT"), formats[0])
    if len(formats) > 1:
        example = quote_value(tokens.text[is_short.argmax()])
        message = f"In {quote_value(name)}, {example} could be hours and minutes, or minutes and seconds."
        remedies = (
            Remedy("Read hours and minutes", {"time_format": TimeFormat.HOURS.value}),
            Remedy("Read minutes and seconds", {"time_format": TimeFormat.MINUTES.value}),
        )
        if (is_short == is_parsed).all():  # Both readings give the same numbers, in different units.
            column = replace(
                column, unit="hours or minutes", findings=(create_note(DataCode.DURATIONS, message, name),)
            )
        else:
            column = replace(column, findings=(create_question(DataCode.AMBIGUOUS_DURATION, message, remedies, name),))
    return _add_invalid(column, tokens, is_parsed, "time")


def _convert_durations(name: str, times: np.ndarray, time_format: TimeFormat = TimeFormat.HOURS) -> ParsedColumn:
    unit, seconds = ("minutes", 60) if time_format is TimeFormat.MINUTES else ("hours", 3600)
    message = f"{quote_value(name)} holds times, read as {unit}, so that 1:30 is 1.5."
    note = create_note(DataCode.DURATIONS, message, name)
    return ParsedColumn(name, times / np.timedelta64(seconds, "s"), (note,), unit)


def _parse_categories(name: str, tokens: Tokens) -> ParsedColumn:
    is_blank = tokens.is_in(BLANK_TOKENS)
    values = tokens.to_categorical(tokens.level_keys.mask(is_blank))
    is_label = ~is_blank & ~tokens.keys.str.fullmatch(r"[-+]?[\d.,]+").to_numpy()
    if not is_label.any() or tokens.counts[is_label].sum() > values.notna().sum() / 2:
        return ParsedColumn(name, values)
    labels = format_list(tokens.text[is_label], 3)
    message = f"{quote_value(name)} mixes numbers with labels ({labels}), so each value is a category."
    return ParsedColumn(name, values, (create_note(DataCode.MIXED_VALUES, message, name),))


def _is_dominant(tokens: Tokens, is_parsed: np.ndarray) -> bool:
    """Return whether the parsed tokens cover nearly all rows, or are the majority of many tokens."""
    is_majority = is_parsed.sum() > max(MAX_SCALE_LEVELS, tokens.is_present.sum() / 2)
    return is_majority or _is_negligible(tokens, tokens.is_present & ~is_parsed, is_parsed)


def _is_negligible(tokens: Tokens, is_invalid: np.ndarray, is_parsed: np.ndarray) -> bool:
    invalid_count, parsed_count = tokens.counts[is_invalid].sum(), tokens.counts[is_parsed].sum()
    return invalid_count < parsed_count and invalid_count <= max(1, MAX_INVALID_SHARE * parsed_count)


def _add_invalid(column: ParsedColumn, tokens: Tokens, is_parsed: np.ndarray, type_name: str) -> ParsedColumn:
    is_invalid = tokens.is_present & ~is_parsed
    if not is_invalid.any():
        return column
    rows, texts = tokens.expand_to_rows(is_invalid, False), tuple(tokens.text[is_invalid])
    summary = (
        f"{format_count(rows.sum(), 'value')} that cannot be read as a {type_name} ({format_list(texts, 3)}), "
        f"the first in data row {rows.argmax() + 1:,}"
    )
    return replace(column, invalid_summary=summary, invalid_texts=texts)
