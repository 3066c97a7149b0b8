"""The recovery of the valid rows of a damaged store."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from sqlite3 import Connection, DatabaseError
from typing import NamedTuple

from dnnate_core.formatting import format_count
from dnnate_core.simulation import precomputed
from dnnate_core.simulation.storage import migration, schema
from dnnate_core.simulation.storage.schema import LOCAL_OWNER, CellRecord, RunRecord

# Damage can also put invalid UTF-8 into SQLite's error message, or make a value's length huge.
READ_ERRORS = (DatabaseError, UnicodeDecodeError, MemoryError)
MAX_ROWID_GAP = 2**32


class SalvageReport(NamedTuple):
    kept_count: int
    lost_count: int | None  # None if the damage also covers every record of the total.
    unidentified_count: int  # Of the kept replications, those whose cell's settings were lost.

    def describe_counts(self) -> str:
        lost = "an unknown number" if self.lost_count is None else f"{self.lost_count:,}"
        text = f"{format_count(self.kept_count, 'replication')} kept and {lost} lost."
        if self.unidentified_count:
            text += f" The settings of {self.unidentified_count:,} were lost, and return when their study is repeated."
        return text


def copy_valid_rows(source: Connection, target: Connection) -> SalvageReport:
    """Copy every readable and valid row of `source`, in either format, into the empty store `target`."""
    source.execute("PRAGMA writable_schema = ON")  # Otherwise SQLite reads nothing from a truncated file.
    if _query_integer(source, "SELECT COUNT(*) FROM sqlite_master WHERE name = 'requests'"):
        cells = {cell.key: cell for cell in _scan_table(source, "cells", migration.convert_cell)}
        runs = migration.group_requests(_scan_table(source, "requests", migration.validate_request), cells)
        rows = _scan_table(source, "replications", migration.convert_replication)
    else:
        cells = {cell.key: cell for cell in _scan_table(source, "cells", lambda r: schema.decode_record(r, CellRecord))}
        runs = list(_scan_table(source, "runs", lambda row: schema.decode_record(row, RunRecord)))
        rows = _scan_table(source, "replications", lambda row: (*schema.verify_row(row), row[-1]))
    target.executemany("INSERT OR IGNORE INTO replications VALUES (?, ?, ?, ?, ?, ?)", rows)

    kept_count = unidentified_count = 0
    run_cells = {cell.key: cell for run in runs for cell in run.cells}
    counts = target.execute("SELECT key, COUNT(*), MIN(number), MAX(number) FROM replications GROUP BY key").fetchall()
    for key, count, min_index, max_index in counts:
        cell = run_cells.get(key) or cells.get(key) or CellRecord(key)
        kept_count += count
        unidentified_count += 0 if cell.settings else count
        if key not in run_cells:  # Its run was lost, and without one its rows could be neither listed nor deleted.
            fresh = min_index < precomputed.count_rows(key)
            run_id = schema.compute_run_id(LOCAL_OWNER, [key], fresh)
            runs.append(RunRecord(run_id, LOCAL_OWNER, fresh, time.time(), [cell], {key: max_index + 1}))
    for run in runs:
        schema.write_run(target, run)
    return SalvageReport(kept_count, _count_lost_rows(source, kept_count), unidentified_count)


def _scan_table[T](db: Connection, table: str, convert: Callable[[tuple], T]) -> Iterator[T]:
    """Yield `convert(row)` for the valid rows. Each row has its own query, because a scan ends at a damaged page.

    The step grows with the distance from the last readable row, since the largest rowid may be unreadable too.
    """
    query = f"SELECT rowid, * FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT 1"
    rowid = last_rowid = 0
    while rowid - last_rowid < MAX_ROWID_GAP:
        next_rowid = rowid + 1 + (rowid - last_rowid) // 64
        with suppress(*READ_ERRORS):
            row = db.execute(query, (rowid,)).fetchone()
            if row and row[0] > rowid:
                next_rowid = min(next_rowid, row[0])
            elif row:
                if row[0] == rowid:
                    last_rowid, next_rowid = rowid, rowid + 1
                yield convert(row[1:])
        rowid = next_rowid


def _count_lost_rows(source: Connection, kept_count: int) -> int | None:
    """Any of the three records of the total may be damaged. The plain count reads the index."""
    count_query = "SELECT COUNT(*) FROM replications"
    for query in ("SELECT replication_count FROM totals", count_query, f"{count_query} NOT INDEXED"):
        if (total := _query_integer(source, query)) is not None and total >= kept_count:
            return total - kept_count
    return None


def _query_integer(db: Connection, query: str) -> int | None:
    with suppress(*READ_ERRORS):
        if (row := db.execute(query).fetchone()) and isinstance(row[0], int):
            return row[0]
    return None
