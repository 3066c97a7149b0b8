"""The store's format. Every stored value has a checksum, because SQLite does not detect damage inside a row.

The SQL of this package must run on SQLite 3.34, without the optional JSON functions.
"""

import hashlib
import zlib
from collections.abc import Iterable
from sqlite3 import Connection, DatabaseError
from typing import Any, Self

import msgspec

from dnnate_core.simulation.cell import Cell

FORMAT_VERSION = 2
# The owner of every request from this machine's own command line, scripts and browser.
LOCAL_OWNER = "local"
# `measures` is a JSON object, so a new measure needs no migration.
REPLICATIONS_TABLE = """CREATE TABLE replications (key TEXT, number INTEGER, measures TEXT NOT NULL, failure TEXT,
    seconds REAL NOT NULL, checksum INTEGER, PRIMARY KEY (key, number))"""
OTHER_DEFINITIONS = (
    "CREATE TABLE runs (id TEXT PRIMARY KEY, record TEXT NOT NULL, checksum INTEGER NOT NULL)",
    """CREATE TABLE claims (key TEXT, number INTEGER, pid INTEGER NOT NULL, started REAL NOT NULL,
        expires REAL NOT NULL, PRIMARY KEY (key, number))""",
    # Only salvage reads these two: a second copy of each cell's record, and the number of replications.
    "CREATE TABLE totals AS SELECT COUNT(*) AS replication_count FROM replications",
    "CREATE TABLE cells (key TEXT PRIMARY KEY, record TEXT NOT NULL, checksum INTEGER NOT NULL)",
    """CREATE TRIGGER count_insert AFTER INSERT ON replications
        BEGIN UPDATE totals SET replication_count = replication_count + 1; END""",
    """CREATE TRIGGER count_delete AFTER DELETE ON replications
        BEGIN UPDATE totals SET replication_count = replication_count - 1; END""",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class CorruptionError(DatabaseError):
    """A stored value failed its validation."""


class CellRecord(msgspec.Struct, frozen=True):
    """What is needed to list and export a cell. A cell whose settings were lost has only its `key`."""

    key: str
    protocol_version: int | None = None
    settings: dict[str, Any] = {}
    nondefault_settings: dict[str, Any] = {}
    truth: float | None = None

    @classmethod
    def from_cell(cls, cell: Cell) -> Self:
        return cls(cell.key, cell.protocol.version, cell.settings, cell.nondefault_settings, float(cell.truth))


class RunRecord(msgspec.Struct, frozen=True):
    """A request. `counts` has the number of replications by the key of each of the `cells`."""

    id: str
    owner: str
    fresh: bool
    time: float
    cells: list[CellRecord]
    counts: dict[str, int]


def create_tables(db: Connection) -> None:
    for definition in (REPLICATIONS_TABLE, *OTHER_DEFINITIONS):
        db.execute(definition)


def compute_run_id(owner: str, keys: Iterable[str], fresh: bool) -> str:
    """An id is shorter than a key, so that `dnnate export` can take either."""
    return hashlib.sha256(msgspec.json.encode([owner, sorted(keys), fresh])).hexdigest()[:10]


def compute_checksum(*values: object) -> int:
    return zlib.crc32(msgspec.msgpack.encode(values))


def append_checksum(*values: object) -> tuple:
    return (*values, compute_checksum(*values))


def verify_row(row: tuple) -> tuple:
    """Return `row` without its last value, which is its checksum, or raise `CorruptionError`."""
    if compute_checksum(*row[:-1]) != row[-1]:
        raise CorruptionError("a row does not match its checksum")
    return row[:-1]


def decode_record[T](row: tuple, record_type: type[T]) -> T:
    """Decode a row of `runs` or `cells`."""
    return msgspec.json.decode(verify_row(row)[1], type=record_type)


def read_runs(db: Connection) -> list[RunRecord]:
    return [decode_record(row, RunRecord) for row in db.execute("SELECT * FROM runs ORDER BY rowid").fetchall()]


def write_run(db: Connection, run: RunRecord) -> None:
    """Insert `run`. If its id exists, each cell keeps the larger of its two counts."""
    if row := db.execute("SELECT * FROM runs WHERE id = ?", (run.id,)).fetchone():
        previous = decode_record(row, RunRecord)
        cells = {cell.key: cell for cell in (*previous.cells, *run.cells)}
        counts = {key: max(previous.counts.get(key, 0), run.counts.get(key, 0)) for key in cells}
        run = RunRecord(run.id, run.owner, run.fresh, max(previous.time, run.time), list(cells.values()), counts)
    db.execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", _encode_record(run.id, run))
    rows = [_encode_record(cell.key, cell) for cell in run.cells if cell.settings]
    db.executemany("INSERT OR REPLACE INTO cells VALUES (?, ?, ?)", rows)


def _encode_record(identifier: str, record: msgspec.Struct) -> tuple:
    return append_checksum(identifier, msgspec.json.encode(record).decode())
