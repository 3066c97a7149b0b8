"""A cell with its replications, and the frames that the pages, the commands and the API export."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from dnnate_core.designs.formula.setting import get_design_name
from dnnate_core.simulation import precomputed
from dnnate_core.simulation.cell import SETTINGS, Cell
from dnnate_core.simulation.metrics import summarise_rows
from dnnate_core.simulation.replication import ReplicationRow
from dnnate_core.simulation.rows import build_rows_frame
from dnnate_core.simulation.runs import Run, RunEntry
from dnnate_core.simulation.store import Store


@dataclass(frozen=True, eq=False)
class CellResult:
    """A cell's `rows`, one for each replication. The first `precomputed_count` of them come with dnnate."""

    cell: Cell
    rows: pd.DataFrame
    precomputed_count: int = 0
    run_id: str | None = None  # Set if the rows were read as part of a stored run.

    @classmethod
    def from_rows(cls, cell: Cell, rows_by_index: Mapping[int, ReplicationRow]) -> Self:
        rows = sorted(rows_by_index.items())
        return cls(
            cell, build_rows_frame([{"replication": i, "failure": row.failure, **row.measures} for i, row in rows])
        )

    @classmethod
    def from_store(cls, store: Store, cell: Cell, count: int, *, fresh: bool = False) -> Self:
        precomputed_count = 0 if fresh else min(count, precomputed.count_rows(cell.key))
        return cls(cell, store.read_rows(cell.key, count, fresh=fresh), precomputed_count)

    @classmethod
    def from_run(cls, store: Store, run: Run, entry: RunEntry) -> Self:
        """Read one of the entries of `run`. Its cell is a `StoredCell` if it cannot be rebuilt."""
        rows = store.read_rows(entry.cell.key, entry.requested_count, fresh=run.fresh)
        return cls(entry.cell.rebuilt or entry.cell, rows, entry.precomputed_count, run.id)

    @property
    def key(self) -> str:
        return self.cell.key

    @cached_property
    def summary(self) -> dict[str, Any]:
        return summarise_rows(self.rows, self.cell.truth, may_collapse=self.cell.protocol.may_collapse)

    @property
    def failure_counts(self) -> dict[str, int]:
        """The number of failed replications by message, which is the first line of a failure."""
        return dict(Counter(failure.partition("\n")[0] for failure in self.rows["failure"].dropna()).most_common())

    @property
    def first_traceback(self) -> str | None:
        """The traceback of the first replication in which a user's code raised an exception."""
        return next(filter(None, (failure.partition("\n")[2] for failure in self.rows["failure"].dropna())), None)


def load_precomputed_results(cells: Iterable[Cell]) -> list[CellResult]:
    return [CellResult(cell, precomputed.load_rows(cell.key), precomputed.count_rows(cell.key)) for cell in cells]


def export_settings(cell: Cell) -> dict[str, Any]:
    """Return the cell's settings as scalars. A tuple of widths becomes its text, and a formula design its name."""
    settings = (cell.settings | {"design": get_design_name(cell.settings["design"])}).items()
    return {name: SETTINGS[name].format(value) if isinstance(value, tuple) else value for name, value in settings}


def build_summary_frame(results: Sequence[CellResult]) -> pd.DataFrame:
    records = [
        export_settings(result.cell)
        | result.summary
        | {"precomputed": result.precomputed_count}
        | _get_identifiers(result)
        for result in results
    ]
    return _build_frame(records)


def build_replications_frame(results: Sequence[CellResult]) -> pd.DataFrame:
    """Each row includes its cell's settings and true effect, so that the frame is self-contained."""
    cells = [
        _get_identifiers(result) | export_settings(result.cell) | {"truth": result.cell.truth} for result in results
    ]
    frames = []
    for result in results:
        is_precomputed = result.rows["replication"] < result.precomputed_count
        frames.append(result.rows.assign(source=np.where(is_precomputed, "precomputed", "computed")))
    rows = pd.concat(dict(enumerate(frames))).droplevel(1)
    return _build_frame(cells).join(rows, how="inner").reset_index(drop=True)


def build_runs_frame(runs: Sequence[Run]) -> pd.DataFrame:
    """Return a row for each cell of each run."""
    records = [
        {"key": entry.cell.key, **export_settings(entry.cell), "protocol_version": entry.cell.record.protocol_version}
        | {"requested": entry.requested_count, "replications": entry.completed_count, "failed": entry.failed_count}
        | {"time": run.requested_at.isoformat(), "run": run.id, "fresh": run.fresh}
        | {"precomputed": entry.precomputed_count}
        for run in runs
        for entry in run.entries
    ]
    return _build_frame(records)


def _get_identifiers(result: CellResult) -> dict[str, str]:
    return {"key": result.key} | ({"run": result.run_id} if result.run_id else {})


def _build_frame(records: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """An integer column stays an integer column when some of its values are missing."""
    frame = pd.DataFrame(records)
    for name in frame.select_dtypes(float):
        if all(isinstance(record.get(name), int | None) for record in records):
            frame[name] = frame[name].astype("Int64")
    return frame
