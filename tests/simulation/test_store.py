import os
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from dnnate_core.errors import StoreError
from dnnate_core.protocols.paper.protocol import PaperProtocol
from dnnate_core.settings import Setting, define_choices
from dnnate_core.simulation import precomputed
from dnnate_core.simulation.cell import SETTINGS
from dnnate_core.simulation.grid import build_cell, build_grid
from dnnate_core.simulation.replication import ReplicationRow, Task
from dnnate_core.simulation.results import CellResult, build_replications_frame, build_runs_frame, build_summary_frame
from dnnate_core.simulation.storage import claims, database, schema
from dnnate_core.simulation.store import Store
from dnnate_core.simulation.user_settings import load_user_settings
from tests.stored_runs import record_run, save_rows

CELL = build_cell(seed=5)


def read_results(store):
    return [CellResult.from_run(store, run, entry) for run in store.list_runs() for entry in run.entries]


def test_rows_come_back_exactly_once_and_in_order():
    store = Store()
    save_rows(store, CELL, [4, 0, 2])
    save_rows(store, CELL, [2, 9])
    assert store.read_rows(CELL.key, 5)["estimate"].tolist() == [0, 2 / 3, 4 / 3]
    assert store.find_missing({CELL: 6}) == {CELL: [1, 3, 5]}


def test_precomputed_rows_are_read_first_and_extended_unless_fresh():
    store, cell = Store(), build_cell()
    count = precomputed.count_rows(cell.key)
    save_rows(store, cell, [0, count])
    rows = build_replications_frame([CellResult.from_store(store, cell, count + 1)])
    assert rows["replication"].tolist() == list(range(count + 1))
    assert rows["source"].tolist() == ["precomputed"] * count + ["computed"]
    assert rows["estimate"].iloc[0] == pytest.approx(cell.truth, abs=0.1)
    assert store.read_rows(cell.key, count + 1, fresh=True)["estimate"].tolist() == [0, count / 3]
    assert store.find_missing({cell: count + 2}) == {cell: [count + 1]}


def test_fresh_run_is_listed_beside_a_larger_precomputed_one():
    store, cell = Store(), build_cell()
    record_run(store, {cell: 200})
    save_rows(store, cell, range(3), fresh=True)
    runs = build_runs_frame(store.list_runs())
    assert runs[["replications", "precomputed", "fresh"]].to_numpy().tolist() == [[3, 0, True], [200, 200, False]]
    assert build_replications_frame(read_results(store))["source"].tolist() == ["computed"] * 3 + ["precomputed"] * 200


def test_run_holds_all_cells_of_a_request_and_keeps_their_largest_counts():
    store, (first, second) = Store(), build_grid(architecture=[1, 2], seed=5)
    record_run(store, {first: 10, second: 20})
    record_run(store, {second: 5, first: 30})
    (run,) = store.list_runs()
    assert [(entry.cell.rebuilt, entry.requested_count) for entry in run.entries] == [(first, 30), (second, 20)]


def test_run_shows_only_its_owners_count_and_time(monkeypatch):
    store = Store()
    for owner, count, timestamp in (("first", 3, 1e9), ("second", 50, 2e9)):
        monkeypatch.setattr(time, "time", lambda timestamp=timestamp: timestamp)
        save_rows(store, CELL, range(count), owner=owner)
    (run,) = store.list_runs("first")
    assert (run.requested_count, run.completed_count, run.requested_at.timestamp()) == (3, 3, 1e9)


def test_deletion_keeps_the_rows_that_another_run_uses():
    store = Store()
    first_id, second_id = (save_rows(store, CELL, [0], owner=owner) for owner in ("first", "second"))
    store.delete_run(first_id)
    store.delete_run("unknown")
    assert [(run.owner, run.completed_count) for run in store.list_runs()] == [("second", 1)]
    store.delete_run(second_id)
    assert store.read_rows(CELL.key).empty


@pytest.mark.parametrize("change", ["design", "version", "user code"])
def test_run_is_listed_and_exported_when_its_cell_cannot_be_rebuilt(monkeypatch, change):
    def estimate_zero(data, rng):
        return 0.0, 1.0

    estimate_zero.name, estimate_zero.version = "mine", 1
    settings = load_user_settings({"protocol": estimate_zero}) if change == "user code" else {"architecture": "8,8"}
    store, cell = Store(), build_cell(**settings | {"design": "confounded"})
    save_rows(store, cell, [0, 1])
    save_rows(store, build_cell(protocol="crossfit", seed=5), [0])
    expected_summary, expected_runs = build_summary_frame(read_results(store)), build_runs_frame(store.list_runs())
    if change == "version":
        monkeypatch.setattr(PaperProtocol, "version", PaperProtocol.version + 1)
        assert list(store.find_missing({cell.replace(): 2}).values()) == [[0, 1]]
    elif change == "design":
        monkeypatch.setitem(SETTINGS, "design", Setting("design", "", "paper", "", define_choices(["paper"])))
    assert store.list_runs()[1].rebuild_cells() is None
    assert build_runs_frame(store.list_runs()).equals(expected_runs)
    assert build_summary_frame(read_results(store)).equals(expected_summary)


def test_failure_text_is_stored_whatever_its_characters():
    store = Store()
    store.save_results([Task(CELL, 0)], [ReplicationRow({}, "é\0 \udcff\nTraceback", 1)])
    assert store.read_rows(CELL.key)["failure"].item() == "é\0 ?\nTraceback"


def test_reading_creates_no_file(home):
    Store().verify_file()
    assert Store().list_runs() == []
    assert Store().read_rows(CELL.key).empty
    assert not home.exists()


def test_claim_ends_with_its_lease_or_its_process(monkeypatch):
    store, tasks = Store(), [Task(CELL, 0), Task(CELL, 1)]
    program = (
        "from dnnate_core.simulation.store import *; from dnnate_core.simulation.grid import build_cell;"
        "Store().claim_tasks([Task(build_cell(seed=5), 0)]); print(time.time(), flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        now = float(other.stdout.readline())
        monkeypatch.setattr(time, "time", lambda: now + claims.LEASE_SECONDS)
        assert store.find_pending(tasks) == (tasks, [], set())
        monkeypatch.setattr(time, "time", lambda: now)
        assert store.claim_tasks(tasks) == tasks[1:]
        assert store.find_pending(tasks).holder_pids == {other.pid} != {os.getpid()}
        other.kill()
    assert store.claim_tasks(tasks) == tasks


def test_locked_store_is_announced_and_awaited_until_a_timeout(monkeypatch, caplog):
    store = Store()
    save_rows(store, CELL, [0])
    monkeypatch.setattr(database, "LOCK_ATTEMPT_SECONDS", 0.01)
    with closing(sqlite3.connect(store.path, isolation_level=None, check_same_thread=False)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with monkeypatch.context() as patch, pytest.raises(StoreError, match="Another process has locked"):
            patch.setattr(database, "LOCK_TIMEOUT_SECONDS", 0.1)
            store.list_runs()
        assert "Waiting for another process" in caplog.text
        threading.Timer(0.1, other.rollback).start()
        assert len(store.list_runs()) == 1


def test_store_from_a_newer_version_is_rejected_and_left_unchanged():
    store = Store()
    save_rows(store, CELL, [0])
    with closing(sqlite3.connect(store.path)) as db:
        db.execute(f"PRAGMA user_version = {schema.FORMAT_VERSION + 1}")
    before = store.path.read_bytes()
    for operation in (store.list_runs, lambda: save_rows(store, CELL, [1])):
        with pytest.raises(StoreError, match="newer dnnate"):
            operation()
    assert store.path.read_bytes() == before
