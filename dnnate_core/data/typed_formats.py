"""Reading the formats that declare their columns' types: Stata, SPSS, SAS, Parquet, and tables in memory."""

import base64
import io
from typing import Any, Protocol, runtime_checkable

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat

from dnnate_core.data.declarations import ValueLabels
from dnnate_core.data.limits import TableLimit
from dnnate_core.data.names import deduplicate_names
from dnnate_core.data.options import ReadOptions
from dnnate_core.errors import InputError

STATISTICAL_READERS: dict[str, Any] = {
    "dta": pyreadstat.read_dta,
    "sav": pyreadstat.read_sav,
    "zsav": pyreadstat.read_sav,
    "sas7bdat": pyreadstat.read_sas7bdat,
    "xpt": pyreadstat.read_xport,
}


@runtime_checkable
class ArrowTable(Protocol):
    """A table with the Arrow stream interface, such as a Polars DataFrame."""

    @property
    def schema(self) -> Any: ...

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def read_statistical(
    data: bytes, extension: str, limit: TableLimit, options: ReadOptions
) -> tuple[pd.DataFrame, dict[str, ValueLabels]]:
    """Return the numeric codes, with the file's declared missing values as NaN, and each column's value labels."""
    read = STATISTICAL_READERS[extension]
    _, metadata = read(io.BytesIO(data), metadataonly=True, encoding=options.encoding)
    limit.check_shape(metadata.number_rows or 0, metadata.number_columns)
    frame, metadata = read(io.BytesIO(data), dates_as_pandas_datetime=True, encoding=options.encoding)
    frame, labels = frame.infer_objects(), metadata.variable_value_labels
    return frame, {
        name: {code: label.strip() for code, label in labels[original].items()}
        for name, original in zip(deduplicate_names(frame.columns), frame.columns, strict=True)
        if original in labels and frame[original].dtype.kind in "iuf"
    }


def read_parquet(data: bytes, limit: TableLimit) -> pd.DataFrame:
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
    limit.check_shape(file.metadata.num_rows, len(file.schema_arrow))
    frame = _convert_arrow(file.read(), self_destruct=True)
    # Parquet restores only categories of strings. The writer's metadata declares the others.
    columns = (file.schema_arrow.pandas_metadata or {}).get("columns", ())
    names = {column["name"] for column in columns if column["pandas_type"] == "categorical"}
    if schema := (file.metadata.metadata or {}).get(b"ARROW:schema"):
        fields = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(schema)))
        names |= {field.name for field in fields if pa.types.is_dictionary(field.type)}
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    return frame.astype({name: "category" for name in frame.columns if str(name) in names})


def convert_to_frame(table: object) -> pd.DataFrame:
    """Return a pandas DataFrame as it is, and convert an `ArrowTable`."""
    if isinstance(table, pd.DataFrame):
        return table
    if not isinstance(table, ArrowTable):
        kind = type(table).__name__
        raise InputError(f"The table must be a path, a pandas or Polars DataFrame or an Arrow table, not a {kind}.")
    return _convert_arrow(pa.table(table), self_destruct=False)


def _convert_arrow(table: pa.Table, self_destruct: bool) -> pd.DataFrame:
    return table.to_pandas(split_blocks=True, self_destruct=self_destruct, date_as_object=False)
