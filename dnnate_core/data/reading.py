"""Reading a file, an upload or a table in memory into a DataFrame."""

import gzip
import io
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dnnate_core.data.codes import DataCode, create_note
from dnnate_core.data.declarations import ValueLabels, apply_declarations
from dnnate_core.data.delimited import read_delimited
from dnnate_core.data.limits import DEFAULT_LIMIT, MAX_BYTES, MAX_BYTES_PER_VALUE, TableLimit, check_limit
from dnnate_core.data.names import deduplicate_names
from dnnate_core.data.options import ReadOptions
from dnnate_core.data.source import SourceFormat, get_source, update_source
from dnnate_core.data.totals import drop_summary_rows
from dnnate_core.data.typed_formats import STATISTICAL_READERS, convert_to_frame, read_parquet, read_statistical
from dnnate_core.data.workbooks import read_workbook
from dnnate_core.errors import InputError
from dnnate_core.formatting import format_row_numbers, quote_value
from dnnate_core.paths import expand_path

FORMATS = {
    **dict.fromkeys(["csv", "tsv", "txt", "dat", "gz"], SourceFormat.TEXT),
    **dict.fromkeys(["xlsx", "xlsm", "xls", "ods"], SourceFormat.WORKBOOK),
    **dict.fromkeys(STATISTICAL_READERS, SourceFormat.STATISTICAL),
    "parquet": SourceFormat.PARQUET,
}
EXTENSIONS = tuple(FORMATS)
# The options that apply to some formats only.
OPTION_FORMATS = {
    "sheet": {SourceFormat.WORKBOOK},
    "hidden_rows": {SourceFormat.WORKBOOK},
    "header_row": {SourceFormat.TEXT, SourceFormat.WORKBOOK},
    "encoding": {SourceFormat.TEXT, SourceFormat.STATISTICAL},
    "separator": {SourceFormat.TEXT},
}
_DEFAULT_OPTIONS = ReadOptions()


def read_table(
    source: object,
    name: str | None = None,
    limit: TableLimit = DEFAULT_LIMIT,
    options: ReadOptions = _DEFAULT_OPTIONS,
    required_columns: Sequence[Hashable] = (),
) -> pd.DataFrame:
    """Read a table. Columns that are not plain numbers or dates stay as written, for `prepare_table` to parse.

    Args:
        source: A path, the bytes of a file, a pandas or Polars DataFrame, or an Arrow table. It is not modified.
        name: The file's name, whose extension gives the format. It defaults to that of the path.
        limit: The largest table to accept.
        options: The user's overrides.
        required_columns: Names that a workbook's sheet must have to be a candidate for the table.

    Returns:
        One row for each unit. `get_source` gives the options and notes that travel with the frame.

    Raises:
        FindingsError: The file has several plausible readings. Its remedies are the options that choose one.
        InputError: The file is absent, damaged or too large.

    Example:
        >>> read_table(b"t;y\\n0;1,5\\n1;-99\\n", "table.csv", options=ReadOptions(missing=-99))["y"].tolist()
        [1.5, nan]
    """
    if not isinstance(source, str | Path | bytes):
        _check_options(options, SourceFormat.FRAME, "a table in memory")
        frame = convert_to_frame(source)
        frame = frame.set_axis(deduplicate_names(frame.columns), axis="columns")
        frame = update_source(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), options=options)
        return apply_declarations(_drop_skipped_rows(frame).reset_index(drop=True), {})

    name = name or ("" if isinstance(source, bytes) else Path(source).name)
    frame, value_labels = _read_file(source, name, limit, options, required_columns)
    limit.check_shape(*frame.shape)
    frame = _drop_empty_rows(_drop_skipped_rows(frame.set_axis(deduplicate_names(frame.columns), axis="columns")))
    if frame.empty:
        raise InputError(f"{quote_value(name)} has no rows of data. It needs column names and one row a unit.")
    if frame.shape[1] < 2:
        raise InputError(f"{quote_value(name)} has only one column. Choose the separator between its columns.")
    return apply_declarations(drop_summary_rows(frame).reset_index(drop=True), value_labels)


def get_format(name: str) -> SourceFormat:
    """Return the format that a file name's extension gives, or raise `InputError`."""
    if source_format := FORMATS.get(_get_extension(name)):
        return source_format
    endings = ", ".join(f".{extension}" for extension in EXTENSIONS)
    raise InputError(f"The file name {quote_value(name)} has none of the endings {endings}. Save it as one of these.")


def _get_extension(name: str) -> str:
    return Path(name).suffix.lower().removeprefix(".")


def _read_file(
    source: str | Path | bytes, name: str, limit: TableLimit, options: ReadOptions, required_columns: Sequence[Hashable]
) -> tuple[pd.DataFrame, dict[str, ValueLabels]]:
    """Return the table, indexed by the file's row numbers, and its value labels."""
    source_format, extension = get_format(name), _get_extension(name)
    _check_options(options, source_format, f"a .{extension} file")
    data = _read_bytes(source)
    value_labels: dict[str, ValueLabels] = {}
    try:
        if source_format is SourceFormat.TEXT:
            frame = read_delimited(_decompress(data, limit) if extension == "gz" else data, limit, options)
        elif source_format is SourceFormat.WORKBOOK:
            frame = read_workbook(data, limit, options, required_columns)
            options = get_source(frame).options
        else:
            if source_format is SourceFormat.PARQUET:
                frame = read_parquet(data, limit)
            else:
                frame, value_labels = read_statistical(data, extension, limit, options)
            frame.index = pd.RangeIndex(1, len(frame) + 1)
    except InputError, MemoryError:
        raise
    except Exception as error:  # Each format's library has its own errors for a damaged file.
        raise InputError(
            f"{quote_value(name)} cannot be read as a .{extension} file: {quote_value(error, 120)}. "
            "Check that it is of that type and complete, or export it again."
        ) from error
    return update_source(frame, format=source_format, options=options), value_labels


def _check_options(options: ReadOptions, source_format: SourceFormat, description: str) -> None:
    for name in options.to_keywords():
        if source_format not in OPTION_FORMATS.get(name, SourceFormat):
            raise InputError(f"The option {name} does not apply to {description}. Leave it out.")


def _read_bytes(source: str | Path | bytes) -> bytes:
    try:
        size = len(source) if isinstance(source, bytes) else expand_path(source).stat().st_size
        check_limit(size, MAX_BYTES, "bytes", "Remove the columns that you do not need, or save it as Parquet.")
        return source if isinstance(source, bytes) else expand_path(source).read_bytes()
    except OSError as error:
        raise InputError(f"{quote_value(source, 200)} cannot be opened: {error.strerror}. Check the path.") from error


def _decompress(data: bytes, limit: TableLimit) -> bytes:
    max_bytes = min(MAX_BYTES, MAX_BYTES_PER_VALUE * limit.value_count)
    with gzip.open(io.BytesIO(data)) as file:
        text = file.read(max_bytes + 1)
    check_limit(len(text), max_bytes, "bytes or more once unpacked", limit.advice)
    return text


def _drop_skipped_rows(frame: pd.DataFrame) -> pd.DataFrame:
    if not (numbers := get_source(frame).options.skip_rows):
        return frame
    note = create_note(DataCode.SKIPPED_ROWS, f"Left out on request: {format_row_numbers(numbers)}.")
    return update_source(frame[~frame.index.isin(numbers)], note)


def _drop_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    empty_indices = np.arange(len(frame))
    for _, column in frame.items():
        values = column.iloc[empty_indices]
        is_blank = values.isna()
        if values.dtype in ("str", object):
            is_blank |= values.astype("str").str.strip() == ""
        empty_indices = empty_indices[is_blank.to_numpy()]
    return frame.drop(index=frame.index[empty_indices]) if len(empty_indices) else frame
