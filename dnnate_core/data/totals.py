"""Finding the rows that are not units: totals, subtotals, averages, repeated headers and footnotes."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dnnate_core.array_types import BoolArray, FloatArray, IndexArray
from dnnate_core.data.codes import DataCode, create_note, create_question
from dnnate_core.data.columns import parse_column
from dnnate_core.data.numerals import Numerals
from dnnate_core.data.source import get_source, update_source
from dnnate_core.findings import FindingsError, Remedy
from dnnate_core.formatting import format_row_numbers, quote_value

MIN_UNIT_ROWS = 10
MIN_CATEGORY_ROWS = 3
MAX_STATISTIC_ROWS = 8
SUM_TOLERANCE = 1e-3  # Relative. A sheet's total is of values that are shown rounded.
MEAN_TOLERANCE = 0.05  # In standard deviations.
_PLAIN_TOTAL_PATTERN = r"(?i)\W*(sub|grand)?\W*totals?\W*"
_LABEL_PATTERN = (
    r"(?i)^\W*(?:\S+ ){0,3}(?:sub|grand)?-?(?:totals?|totaux|totale|totaal|sums?|(?:zwischen)?summe|gesamt\w*|ergebnis"
    r"|suma|somme|average|avg|mean|mittelwert|moyenne|median|count|min|max|sd|std|stdev)\b.{0,25}$"
)


def drop_summary_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows that the table shows not to be units, with a note. `frame` is indexed by the file's row numbers.

    Raises:
        FindingsError: A row is labelled as a total and is unlike the units, but its numbers do not summarise theirs.
    """
    if len(frame) <= MIN_UNIT_ROWS:
        return frame
    frame = _drop_rows(frame, _find_repeated_headers(frame), DataCode.EXTRA_HEADER_ROWS, "repeated header rows")
    frame = _drop_rows(frame, _find_footnotes(frame), DataCode.FOOTNOTE_ROWS, "notes below the table")
    frame = _drop_rows(frame, _find_labelled_summaries(frame), DataCode.TOTAL_ROWS, "totals or averages")
    return _drop_rows(frame, _find_unlabelled_totals(frame), DataCode.TOTAL_ROWS, "totals")


def _drop_rows(frame: pd.DataFrame, indices: IndexArray, code: DataCode, description: str) -> pd.DataFrame:
    if not (numbers := frame.index[indices].tolist()):
        return frame
    message = f"Left out as {description}: {format_row_numbers(numbers)} of the file."
    return update_source(frame.drop(index=numbers), create_note(code, message, row_numbers=numbers))


def _get_text_columns(frame: pd.DataFrame) -> dict[str, pd.Series]:
    return {str(name): column.astype("str") for name, column in frame.items() if column.dtype in ("str", object)}


def _mark_blanks(frame: pd.DataFrame) -> BoolArray:
    return (frame.isna() | frame.astype("str").eq("")).to_numpy()


def _find_repeated_headers(frame: pd.DataFrame) -> IndexArray:
    """Return the rows that repeat the column names, as where files were concatenated."""
    columns = _get_text_columns(frame)
    if len(columns) <= max(1, frame.shape[1] / 2):
        return np.arange(0)
    match_counts = sum((column == name).to_numpy(np.int16) for name, column in columns.items())
    return np.flatnonzero(match_counts > max(1, frame.shape[1] / 2))


def _find_footnotes(frame: pd.DataFrame) -> IndexArray:
    """Return the last rows if each holds one text with several words and nothing else."""
    tail, count = frame.tail(min(MIN_UNIT_ROWS, len(frame) - MIN_UNIT_ROWS))[::-1], 0
    for (_, row), is_blank in zip(tail.iterrows(), _mark_blanks(tail), strict=True):
        values = row[~is_blank]
        if frame.shape[1] < 3 or len(values) != 1 or not isinstance(values.iloc[0], str) or " " not in values.iloc[0]:
            break
        count += 1
    return np.arange(len(frame) - count, len(frame))


def _parse_numeric_columns(frame: pd.DataFrame) -> dict[str, FloatArray]:
    columns = (parse_column(column) for _, column in frame.items())
    return {
        column.name: column.values
        for column in columns
        if isinstance(column.values, np.ndarray) and column.values.dtype.kind == "f"
    }


def _find_labelled_summaries(frame: pd.DataFrame) -> IndexArray:
    """Return the rows with a label such as Total whose numbers summarise other rows. A plan may be called Total."""
    labels = {}
    for name, column in _get_text_columns(frame).items():
        distinct = pc.unique(pa.array(column))
        if matches := distinct.filter(pc.match_substring_regex(distinct, _LABEL_PATTERN)).to_pylist():
            indices = np.flatnonzero(column.isin(matches))
            labels[name] = pd.Series(column.iloc[indices].array, indices)
    if not labels:
        return np.arange(0)
    columns, candidates = _parse_numeric_columns(frame), {}
    for name, texts in labels.items():
        for text, group in texts.groupby(texts):
            indices = group.index.to_numpy()
            if len(indices) >= MIN_CATEGORY_ROWS and _is_category(frame, columns, indices):
                continue
            candidates.update(dict.fromkeys(indices.tolist(), (name, text)))
    rows = np.array(sorted(candidates), dtype=int)
    if not len(rows) or len(frame) - len(rows) < MIN_UNIT_ROWS:
        return np.arange(0)

    is_summary, is_consistent = _verify_summaries(frame, columns, rows)
    is_atypical = _mark_atypical(frame, columns, rows) | np.array([candidates[row][0] in columns for row in rows])
    if len(rows) > MAX_STATISTIC_ROWS and (is_summary | is_atypical).mean() < 0.5:
        # The labels are words in free text. Short blocks between them add up by chance, so only plain totals count.
        is_kept = np.array([bool(re.fullmatch(_PLAIN_TOTAL_PATTERN, candidates[row][1])) for row in rows])
        if not len(rows := rows[is_kept & is_atypical]):
            return rows
        (is_summary, is_consistent), is_atypical = _verify_summaries(frame, columns, rows), np.ones(len(rows), bool)
    is_blank = _mark_blanks(frame.iloc[rows])
    is_summary |= is_consistent & is_summary.any()  # The subtotal of a single row.
    is_summary |= (~is_blank).sum(axis=1) == 1  # A formula that was never calculated leaves only the label.
    for index in np.flatnonzero(np.diff(rows) == 1):  # Further statistics, such as a median, follow a total.
        is_summary[index + 1] |= is_summary[index]

    options = get_source(frame).options
    declared_names = options.categorical + options.numeric
    if unclear := [row for row in rows[is_atypical & ~is_summary] if candidates[row][0] not in declared_names]:
        (name, text), numbers = candidates[unclear[0]], frame.index[unclear].tolist()
        message = (
            f"{quote_value(name)} has labels such as {quote_value(text)} in {format_row_numbers(numbers)} of the file. "
            "Those may be totals, but their numbers do not add up from the other rows."
        )
        remedies = (
            Remedy("Leave those rows out", {"skip_rows": numbers}),
            Remedy("Keep them as units", {"numeric" if name in columns else "categorical": [name]}),
        )
        raise FindingsError(create_question(DataCode.TOTAL_ROWS, message, remedies, name))
    return rows[is_summary]


def _is_category(frame: pd.DataFrame, columns: dict[str, FloatArray], rows: IndexArray) -> bool:
    """Return whether the rows that share a label are mostly ordinary units."""
    if len(rows) > len(frame) / 2:
        return True
    if _mark_atypical(frame, columns, rows).mean() >= 0.5:
        return False
    return bool(_verify_summaries(frame, columns, rows)[0].mean() < 0.5)


def _count_unusual_blanks(frame: pd.DataFrame, rows: IndexArray) -> IndexArray:
    """Return, for each of `rows`, the number of its blanks in columns that have no blank in any other row."""
    counts = np.zeros(len(rows), dtype=int)
    for _, column in frame.items():
        is_blank = (column.isna() | (column == "") if column.dtype == "str" else column.isna()).to_numpy()
        if is_blank.sum() == is_blank[rows].sum():
            counts += is_blank[rows]
    return counts


def _mark_atypical(frame: pd.DataFrame, columns: dict[str, FloatArray], rows: IndexArray) -> BoolArray:
    """Return which of `rows` have a number far outside the other rows' range, or several unusual blanks."""
    is_atypical = _count_unusual_blanks(frame, rows) >= 2
    for values in columns.values():
        units = np.delete(values, rows)
        low, high = np.fmin.reduce(units), np.fmax.reduce(units)
        is_atypical |= (low < high) & ((values[rows] > 2 * high - low) | (values[rows] < 2 * low - high))
    return is_atypical


def _verify_summaries(
    frame: pd.DataFrame, columns: dict[str, FloatArray], rows: IndexArray
) -> tuple[BoolArray, BoolArray]:
    """Compare each of `rows` with the block of units above it, the block below it, and all units.

    Returns:
        Whether the row's numbers prove it a summary of a block, and whether none of them contradicts that.
    """
    positions, unit_count = rows - np.arange(len(rows)), len(frame) - len(rows)  # Among the units.
    bounds = np.unique([0, *positions, unit_count])
    bound_indices = np.searchsorted(bounds, positions)
    starts = np.stack([bounds[np.maximum(bound_indices - 1, 0)], positions, np.zeros_like(rows)])
    ends = np.stack([positions, bounds[np.minimum(bound_indices + 1, len(bounds) - 1)], np.full_like(rows, unit_count)])

    def sum_blocks(values: np.ndarray) -> np.ndarray:
        cumulative = np.append(0, np.nancumsum(values))
        return cumulative[ends] - cumulative[starts]

    sum_count, mean_count, mismatch_count, large_sum_count = np.zeros((4, *starts.shape), dtype=int)
    for values in columns.values():
        units, actual = np.delete(values, rows), values[rows]
        if np.isnan(units).all():
            continue
        total, count = sum_blocks(units), sum_blocks(~np.isnan(units))
        is_sum = np.isclose(actual, total, rtol=SUM_TOLERANCE, atol=0)
        is_mean = (count > 0) & (np.abs(actual - total / np.maximum(count, 1)) <= MEAN_TOLERANCE * np.nanstd(units))
        is_varied = sum_blocks(np.append(units[1:] != units[:-1], False)) > 1
        sum_count += is_sum & is_varied & (sum_blocks(units != 0) > 1) & (actual != 0)
        large_sum_count += is_sum & (np.abs(actual) > np.nanmax(np.abs(units)))
        mean_count += is_mean & is_varied
        mismatch_count += ~(np.isnan(actual) | is_sum | is_mean | (actual == count))
    is_consistent = (mismatch_count == 0) & (ends > starts)
    # One value near the mean is a coincidence, unless the row also lacks what every unit has.
    has_evidence = (sum_count > 0) | (mean_count + (_count_unusual_blanks(frame, rows) > 0) > 1)
    return ((large_sum_count > 0) | (is_consistent & has_evidence)).any(axis=0), is_consistent.any(axis=0)


def _find_unlabelled_totals(frame: pd.DataFrame) -> IndexArray:
    """Return the rows that, in some column, divide the whole table into blocks that each end in their sum."""
    if len(frame) <= MIN_UNIT_ROWS:
        return np.arange(0)
    tail = pd.Series(frame.tail(3).astype("str").to_numpy().ravel(), dtype="str").fillna("")
    numerals = Numerals.parse(tail)
    is_candidate = np.zeros(frame.shape[1], dtype=bool)
    for mark in (".", ","):
        sizes = np.abs(numerals.get_values(mark)).reshape(3, -1)
        is_candidate |= sizes[-1] > np.nansum(sizes[:-1], axis=0)
    for values in _parse_numeric_columns(frame.loc[:, is_candidate]).values():
        values = np.nan_to_num(values)
        if np.isclose(values[-1], values[:-1].sum(), SUM_TOLERANCE, 0) and _is_outstanding(values[-1], values[:-1]):
            return np.array([len(values) - 1])
        has_grand_total = np.isclose(2 * values[-1], values[:-1].sum(), SUM_TOLERANCE, 0)
        if values.min() >= 0 and (indices := _trace_subtotals(values[: len(values) - int(has_grand_total)])):
            return np.array([*indices, len(values) - 1] if has_grand_total else indices)
    return np.arange(0)


def _is_outstanding(total: float, block: FloatArray) -> bool:
    return abs(total) > 2 * np.abs(block).max(initial=0) > 0


def _trace_subtotals(values: FloatArray) -> list[int]:
    """Walk up from the last row while each row is the sum of a block above it. Empty unless row 0 is reached."""
    cumulative, end, indices = np.append(0, np.cumsum(values)), len(values) - 1, []
    while end > 0:
        tolerance = 1e-6 * values[end]
        start = int(np.searchsorted(cumulative, cumulative[end] - values[end] - tolerance))
        block = values[start:end]
        if abs(block.sum() - values[end]) > tolerance or not _is_outstanding(values[end], block):
            return []
        indices.append(end)
        end = start - 1
    return indices[::-1] if end < 0 else []
