"""The store of replications. It is the cache, the checkpoint and the source of progress."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from sqlite3 import Connection
from statistics import median

import pandas as pd

from dnnate_core.paths import get_data_directory
from dnnate_core.simulation import precomputed
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.options import MAX_REPLICATIONS
from dnnate_core.simulation.replication import ReplicationRow, Task
from dnnate_core.simulation.rows import EMPTY_ROWS, build_rows_frame
from dnnate_core.simulation.runs import Run, RunEntry, StoredCell
from dnnate_core.simulation.storage import claims, schema
from dnnate_core.simulation.storage.database import run_transaction
from dnnate_core.simulation.storage.schema import CellRecord, CorruptionError, RunRecord

_ROW_RANGE = "FROM replications WHERE key = ? AND number >= ? AND number < ?"


@dataclass(frozen=True)
class Store:
    """Precomputed rows are a read-only part of the store. The argument `fresh` excludes them."""

    path: Path = field(default_factory=lambda: get_data_directory() / "store.sqlite")

    def read_rows(self, key: str, count: int = MAX_REPLICATIONS, *, fresh: bool = False) -> pd.DataFrame:
        """Return the completed replications among the first `count`, in order."""
        leading_rows = load_leading_rows(key, count, fresh)
        stored = self._read_range(key, len(leading_rows), count)
        all_measures = json.loads(f"[{','.join(row[2] for row in stored)}]")
        pairs = zip(stored, all_measures, strict=True)
        records = [{"replication": row[1], "failure": row[3], **measures} for row, measures in pairs]
        return build_rows_frame(records, leading_rows)

    def find_missing(self, counts: Mapping[Cell, int], *, fresh: bool = False) -> dict[Cell, list[int]]:
        """Return, for each cell, the indices below its count that are neither precomputed nor stored."""

        def find_indices(key: str, count: int) -> list[int]:
            start = 0 if fresh else precomputed.count_rows(key)
            stored_indices = {row[1] for row in self._read_range(key, start, count)}
            return [index for index in range(start, count) if index not in stored_indices]

        return {cell: find_indices(cell.key, count) for cell, count in counts.items()}

    def read_median_seconds(self, cell: Cell) -> float | None:
        """Return the median time of the cell's latest replications, which discounts those that compiled."""
        latest = self._read_verified("SELECT * FROM replications WHERE key = ? ORDER BY number DESC LIMIT 25", cell.key)
        return median(row[4] for row in latest) if len(latest) >= 5 else None

    def list_runs(self, owner: str | None = None) -> list[Run]:
        """Return the runs of `owner`, or of all owners if it is None, the latest first."""

        def read_runs(db: Connection) -> list[Run]:
            records = sorted(schema.read_runs(db), key=lambda record: -record.time)
            return [_build_run(db, record) for record in records if owner in (None, record.owner)]

        return run_transaction(self.path, read_runs)

    def record_run(self, run_id: str, owner: str, counts: Mapping[Cell, int], *, fresh: bool) -> None:
        """Record a request, so that it can be listed and resumed. An existing run keeps its cells and larger counts."""
        cells, counts_by_key = list(map(CellRecord.from_cell, counts)), {cell.key: counts[cell] for cell in counts}
        record = RunRecord(run_id, owner, fresh, time.time(), cells, counts_by_key)
        run_transaction(self.path, lambda db: schema.write_run(db, record), write=True)

    def delete_run(self, run_id: str) -> None:
        """Delete a run, and the rows of those of its cells that no other run has."""

        def delete_rows(db: Connection) -> None:
            keys_by_run = {record.id: set(record.counts) for record in schema.read_runs(db)}
            unused_keys = keys_by_run.pop(run_id, set()).difference(*keys_by_run.values())
            db.execute("DELETE FROM runs WHERE id = ?", (run_id,))
            for table in ("cells", "replications"):
                db.executemany(f"DELETE FROM {table} WHERE key = ?", [(key,) for key in unused_keys])

        run_transaction(self.path, delete_rows, write=True)

    def claim_tasks(self, tasks: Sequence[Task]) -> list[Task]:
        """Claim and return the tasks that are neither stored nor claimed by another process. This renews a claim."""

        def write_claims(db: Connection) -> list[Task]:
            unclaimed = claims.find_pending(db, tasks).unclaimed
            claims.write_claims(db, unclaimed)
            return unclaimed

        return run_transaction(self.path, write_claims, write=True)

    def find_pending(self, tasks: Sequence[Task]) -> claims.PendingTasks:
        return run_transaction(self.path, lambda db: claims.find_pending(db, tasks))

    def save_results(self, tasks: Sequence[Task], rows: Sequence[ReplicationRow]) -> None:
        """Release the claims on `tasks`, and save their `rows`, which may be empty."""
        task_ids = claims.list_task_ids(tasks)
        values = [
            schema.append_checksum(*task_id, json.dumps(row.measures), _clean_text(row.failure), float(row.seconds))
            for task_id, row in zip(task_ids, rows, strict=False)
        ]

        def write_rows(db: Connection) -> None:
            db.executemany("INSERT OR IGNORE INTO replications VALUES (?, ?, ?, ?, ?, ?)", values)
            db.executemany("DELETE FROM claims WHERE key = ? AND number = ?", task_ids)

        run_transaction(self.path, write_rows, write=True)

    def verify_file(self) -> None:
        """Read the whole file, and salvage it if it is damaged. A damaged index can hide rows from any other read."""

        def verify_tables(db: Connection) -> None:
            if db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise CorruptionError("the integrity check failed")
            for table in ("runs", "replications"):
                for row in db.execute(f"SELECT * FROM {table}"):
                    schema.verify_row(row)

        run_transaction(self.path, verify_tables)

    def _read_range(self, key: str, start: int, stop: int) -> list[tuple]:
        query = f"SELECT * {_ROW_RANGE} ORDER BY number"
        rows = self._read_verified(query, key, start, stop) if start < stop else []
        # A damaged index can lead to valid rows outside the range, or to one row twice.
        return sorted({row[1]: row for row in rows if row[0] == key and start <= row[1] < stop}.values())

    def _read_verified(self, query: str, *parameters: object) -> list[tuple]:
        return run_transaction(
            self.path, lambda db: list(map(schema.verify_row, db.execute(query, parameters).fetchall()))
        )


def load_leading_rows(key: str, count: int, fresh: bool) -> pd.DataFrame:
    """Return the precomputed rows that a request for `count` replications uses."""
    return EMPTY_ROWS if fresh else precomputed.load_rows(key).head(count)


def _build_run(db: Connection, record: RunRecord) -> Run:
    entries = []
    for cell in record.cells:
        count = record.counts[cell.key]
        leading_rows = load_leading_rows(cell.key, count, record.fresh)
        query = f"SELECT COUNT(*), COUNT(failure) {_ROW_RANGE}"
        completed, failed = db.execute(query, (cell.key, len(leading_rows), count)).fetchone()
        completed, failed = completed + len(leading_rows), failed + int(leading_rows["failure"].count())
        entries.append(RunEntry(StoredCell.from_record(cell), count, completed, failed, len(leading_rows)))
    requested_at = datetime.fromtimestamp(int(record.time)).astimezone()
    return Run(record.id, record.owner, record.fresh, requested_at, tuple(entries))


def _clean_text(text: str | None) -> str | None:
    """The message of a user's exception can hold surrogates, which SQLite cannot store."""
    return text and text.encode(errors="replace").decode()
