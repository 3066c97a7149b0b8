"""Replications that come with the package. A cell's precomputed rows are its first ones, with no gaps."""

from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from dnnate_core.array_types import IndexArray
from dnnate_core.simulation.rows import EMPTY_ROWS

DATA_DIRECTORY = Path(__file__).parent / "precomputed_data"


class _Entry(NamedTuple):
    frame: pd.DataFrame
    positions: IndexArray
    median_seconds: float | None


@lru_cache(maxsize=256)
def load_rows(key: str) -> pd.DataFrame:
    """Return the precomputed rows of a cell. Callers share the frame, and must not modify it."""
    if key not in _load_index():
        return EMPTY_ROWS
    frame, positions, _ = _load_index()[key]
    # A file has the measures of all its cells, and a cell has only some of them.
    return frame.iloc[positions].dropna(axis="columns", how="all").assign(failure=frame["failure"])


def count_rows(key: str) -> int:
    return len(_load_index()[key].positions) if key in _load_index() else 0


def get_median_seconds(key: str) -> float | None:
    """Return the time of one replication on the machine that computed the rows, if their provenance has it."""
    return _load_index()[key].median_seconds if key in _load_index() else None


def write_collection(name: str, rows_by_key: dict[str, pd.DataFrame], provenance: Mapping[str, object]) -> Path:
    """Write one file atomically. Single precision keeps seven digits, far finer than any Monte Carlo error."""
    frame = pd.concat(rows_by_key, names=["key"]).reset_index("key").reset_index(drop=True)
    measures = list(frame.select_dtypes(float).columns)
    frame = frame.astype(dict.fromkeys(measures, "float32"))
    frame.attrs.update(provenance)
    path, temporary_path = DATA_DIRECTORY / f"{name}.parquet", DATA_DIRECTORY / f"{name}.partial"
    frame.to_parquet(temporary_path, compression="zstd", use_dictionary=["key"], use_byte_stream_split=measures)
    _load_index.cache_clear()
    load_rows.cache_clear()
    return temporary_path.replace(path)


@cache
def _load_index() -> dict[str, _Entry]:
    """Return, for each key, the frame that has the most rows of it and their positions."""
    index: dict[str, _Entry] = {}
    for path in sorted(DATA_DIRECTORY.glob("*.parquet")):
        frame = pd.read_parquet(path)
        seconds_by_key, frame.attrs = frame.attrs.get("seconds", {}), {}
        keys = frame.pop("key")
        frame = frame.astype(dict.fromkeys(frame.select_dtypes("float32").columns, float))
        for key, positions in keys.groupby(keys).indices.items():
            if key not in index or len(positions) > len(index[key].positions):
                index[key] = _Entry(frame, positions, seconds_by_key.get(key))
    return index
