"""The conversion from format 1, which had a row in `requests` for each cell and owner, and no checksums."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from sqlite3 import Connection
from typing import Annotated, Any

import msgspec

from dnnate_core.errors import InputError
from dnnate_core.simulation.cell import SAMPLE_SIZE
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.options import MAX_REPLICATIONS
from dnnate_core.simulation.storage import schema
from dnnate_core.simulation.storage.schema import CellRecord, CorruptionError, RunRecord

type Key = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{12}$")]
type Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_REPLICATIONS)]
type Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e10)]


def migrate_store(db: Connection) -> None:
    """Convert the tables within the caller's transaction, so that an interruption leaves format 1 intact."""
    cells = {cell.key: cell for cell in map(convert_cell, db.execute("SELECT * FROM cells").fetchall())}
    requests = list(map(validate_request, db.execute("SELECT * FROM requests ORDER BY rowid").fetchall()))
    for table in ("cells", "requests", "claims"):
        db.execute(f"DROP TABLE {table}")
    checksums = [(convert_replication(row[1:])[-1], row[0]) for row in db.execute("SELECT rowid, * FROM replications")]
    db.execute("ALTER TABLE replications ADD COLUMN checksum INTEGER")
    db.executemany("UPDATE replications SET checksum = ? WHERE rowid = ?", checksums)
    for definition in schema.OTHER_DEFINITIONS:
        db.execute(definition)
    for run in group_requests(requests, cells):
        schema.write_run(db, run)


def convert_cell(row: tuple) -> CellRecord:
    key, version, text = _validate_value(row, tuple[Key, int, str])
    changes = _validate_value(_parse_json(text), dict[str, Any])
    try:
        # The true effect does not depend on n, and format 1 accepted some sample sizes that are now refused.
        cell = build_cell().replace(**changes | {"n": 50})
    except InputError:
        return CellRecord(key, version, changes, changes)
    if not hashlib.sha256(json.dumps([version, changes], sort_keys=True).encode()).hexdigest().startswith(key):
        raise CorruptionError("the settings of a cell do not match its key")
    return CellRecord(key, version, cell.settings | {"n": SAMPLE_SIZE.default} | changes, changes, float(cell.truth))


def validate_request(row: tuple) -> tuple:
    return _validate_value(row, tuple[Key, str, Count, int, Seconds])


def convert_replication(row: tuple) -> tuple:
    values = _validate_value(row, tuple[Key, Count, str, str | None, Seconds])
    _validate_value(_parse_json(values[2]), dict[str, float])
    return schema.append_checksum(*values)


def group_requests(requests: Iterable[tuple], cells: Mapping[str, CellRecord]) -> list[RunRecord]:
    """The cells of one request have the same owner and time."""
    groups: defaultdict[tuple[str, bool, float], dict[str, int]] = defaultdict(dict)
    for key, owner, count, fresh, time in requests:
        groups[owner, bool(fresh), time][key] = count
    runs = []
    for (owner, fresh, time), counts in groups.items():
        records = [cells.get(key, CellRecord(key)) for key in counts]
        runs.append(RunRecord(schema.compute_run_id(owner, counts, fresh), owner, fresh, time, records, counts))
    return runs


def _parse_json(text: str) -> Any:
    """The standard library wrote these texts, and they can hold NaN, which msgspec does not accept."""
    try:
        return json.loads(text)
    except ValueError as error:
        raise CorruptionError("a row is not valid JSON") from error


def _validate_value(value: Any, expected_type: Any) -> Any:
    try:
        return msgspec.convert(value, expected_type)
    except msgspec.ValidationError as error:
        raise CorruptionError(f"a row is invalid: {error}") from error
