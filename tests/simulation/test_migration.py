"""The fixture `store-1.sqlite` was written by the release whose store has format 1."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from dnnate_core.simulation.grid import build_cell, build_grid
from dnnate_core.simulation.results import CellResult
from dnnate_core.simulation.storage import database
from dnnate_core.simulation.store import Store

FIXTURE = Path(__file__).parent.parent / "fixtures" / "store-1.sqlite"


@pytest.fixture
def store(home):
    home.mkdir()
    shutil.copy(FIXTURE, Store().path)
    return Store()


def execute_sql(store, query, *parameters):
    with closing(sqlite3.connect(store.path)) as db, db:
        return db.execute(query, parameters).fetchall()


def add_request(store, key, settings, owner="local", count=7):
    execute_sql(store, "INSERT OR IGNORE INTO cells VALUES (?, 1, ?)", key, json.dumps(settings))
    execute_sql(store, "INSERT INTO requests VALUES (?, ?, ?, 0, 4e9)", key, owner, count)


def assert_opens_whole(store):
    failed, finished = (CellResult.from_run(store, run, *run.entries) for run in store.list_runs())
    assert finished.cell == build_cell(d=3, n=300, architecture="8,8", propensity="logistic")
    assert finished.rows["estimate"].tolist() == pytest.approx([0.1774021, -0.0632845, 0.3538059, 0.058912])
    assert (failed.summary["replications"], failed.summary["failed"]) == (2, 2)
    assert all("diverged" in reason for reason in failed.failure_counts)
    assert not list(store.path.parent.glob("*.damaged-*"))


def test_migration_keeps_every_row_exactly(store):
    query = "SELECT key, number, measures, failure, seconds FROM replications"
    expected = execute_sql(store, query)
    assert_opens_whole(store)
    store.verify_file()
    assert execute_sql(store, query) == expected
    assert execute_sql(store, "PRAGMA user_version") == [(2,)]


@pytest.mark.parametrize("statement", ["ALTER", "CREATE TABLE runs", "INSERT OR REPLACE", "COMMIT"])
def test_migration_that_is_killed_is_repeated(store, statement):
    program = f"""
import os
from dnnate_core.simulation.storage import database
from dnnate_core.simulation.store import Store

def connect(target, connect=database._connect):
    db = connect(target)
    db.executescript("PRAGMA cache_size = 1; PRAGMA cache_spill = 1")  # Uncommitted pages then reach the file.
    db.set_trace_callback(lambda sql: sql.startswith({statement!r}) and os._exit(9))
    return db

database._connect = connect
Store().list_runs()
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 9
    assert store.path.with_name("store.sqlite-journal").exists()
    assert_opens_whole(store)


def test_read_only_store_is_migrated_in_memory(store, monkeypatch):
    connect = database._connect
    monkeypatch.setattr(database, "_connect", lambda to: connect(f"{to.as_uri()}?mode=ro" if to == store.path else to))
    assert_opens_whole(store)
    assert store.path.read_bytes() == FIXTURE.read_bytes()


def test_migration_groups_a_grid_into_one_run_for_each_owner(store):
    cells = build_grid(architecture=[1, 2], seed=9)
    for cell in cells:
        add_request(store, cell.key, cell.nondefault_settings, "first", 7)
        add_request(store, cell.key, cell.nondefault_settings, "second", 9)
    assert [(run.rebuild_cells(), run.requested_count) for run in store.list_runs("first")] == [(cells, 14)]


def test_migration_keeps_a_run_of_an_unknown_design(store):
    add_request(store, "0123456789ab", {"design": "renamed"})
    (entry,) = store.list_runs()[0].entries
    assert (entry.cell.key, entry.cell.settings["design"], entry.cell.rebuilt) == ("0123456789ab", "renamed", None)


def test_migration_salvages_a_store_with_an_invalid_row(store, caplog):
    execute_sql(store, "UPDATE replications SET measures = '{\"estimate\": 0.1;}' WHERE failure IS NULL AND number = 1")
    assert [run.completed_count for run in store.list_runs()] == [2, 3]
    assert "5 replications kept and 1 lost" in caplog.text
