import random
import sqlite3
from contextlib import closing

import pytest

from dnnate_core.errors import StoreError
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.results import CellResult, build_replications_frame, build_summary_frame
from dnnate_core.simulation.store import Store
from tests.stored_runs import save_rows

CELL, ROW_COUNT, PAGE_BYTES = build_cell(seed=5), 600, 4096


@pytest.fixture
def store():
    save_rows(Store(), CELL, range(ROW_COUNT))
    return Store()


def overwrite_bytes(store, offset, data):
    with store.path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def erase_root_pages(store, *names):
    with closing(sqlite3.connect(store.path)) as db:
        pages = dict(db.execute("SELECT name, rootpage FROM sqlite_master").fetchall())
    for name in names:
        overwrite_bytes(store, (pages[name] - 1) * PAGE_BYTES, bytes(PAGE_BYTES))


def count_surviving_rows(content):
    """Count in the leaf pages of tables only, since other pages can hold stale copies."""
    pages = (content[offset : offset + PAGE_BYTES] for offset in range(0, len(content), PAGE_BYTES))
    return sum(page.count(b'{"estimate"') for page in pages if page[0] == 0x0D)


def count_correct_rows(store):
    rows = store.read_rows(CELL.key)
    assert (rows["estimate"] == rows["replication"] / 3).all() and (rows["se"] == 1).all()
    assert rows["replication"].is_unique and rows["failure"].isna().all()
    return len(rows)


def test_truncated_store_keeps_all_rows_before_the_cut(store, home, caplog):
    damaged = store.path.read_bytes()[:-PAGE_BYTES]
    store.path.write_bytes(damaged)
    assert count_correct_rows(store) == (kept_count := count_surviving_rows(damaged)) > 500
    assert f"{kept_count} replications kept and {ROW_COUNT - kept_count} lost" in caplog.text
    assert [path.read_bytes() for path in home.glob("*.damaged-*")] == [damaged]
    save_rows(store, CELL, store.find_missing({CELL: ROW_COUNT + 1})[CELL])
    assert count_correct_rows(store) == ROW_COUNT + 1


def test_rows_between_two_damaged_pages_are_kept(store):
    content = store.path.read_bytes()
    for estimate in (b"50.0,", b"150.0,"):
        offset = content.index(b'"estimate": ' + estimate) // PAGE_BYTES * PAGE_BYTES
        overwrite_bytes(store, offset, b"\xff" * PAGE_BYTES)
    surviving_count = count_surviving_rows(store.path.read_bytes())
    assert count_correct_rows(store) == surviving_count < ROW_COUNT


@pytest.mark.parametrize("replacement", [b"7", b"}", b"\xff"])
def test_one_changed_byte_loses_only_its_row(store, caplog, replacement):
    overwrite_bytes(store, store.path.read_bytes().index(b"50.0,"), replacement)
    assert count_correct_rows(store) == ROW_COUNT - 1
    assert "599 replications kept and 1 lost" in caplog.text


@pytest.mark.parametrize("tables", [["cells"], ["runs"], ["claims", "totals"], ["sqlite_autoindex_replications_1"]])
def test_lost_table_hides_no_rows(store, tables):
    erase_root_pages(store, *tables)
    store.verify_file()
    assert [(run.rebuild_cells(), run.completed_count) for run in store.list_runs()] == [([CELL], ROW_COUNT)]


def test_rows_are_exported_when_both_copies_of_their_settings_are_lost(store, caplog):
    erase_root_pages(store, "cells", "runs")
    (run,) = store.list_runs()
    result = CellResult.from_run(store, run, *run.entries)
    assert build_replications_frame([result])["key"].tolist() == [CELL.key] * ROW_COUNT
    assert build_summary_frame([result])[["design", "bias", "coverage"]].isna().all(axis=None)
    assert "The settings of 600 were lost" in caplog.text
    save_rows(store, CELL, [0])
    assert [run.rebuild_cells() for run in store.list_runs()] == [[CELL]]


def test_random_damage_gives_no_unexpected_exception_and_no_wrong_number(store, tmp_path):
    content, kept_counts = store.path.read_bytes(), []
    for seed in range(60):
        rng, damaged = random.Random(seed), bytearray(content)
        for _ in range(rng.choice([1, 3, 30])):
            offset = rng.randrange(len(content))
            if seed % 2:  # In the header of a page.
                offset = offset // PAGE_BYTES * PAGE_BYTES + rng.randrange(20)
            data = rng.randbytes(rng.choice([1, 1, 8, 500]))
            damaged[offset : offset + len(data)] = data
        copy = Store(tmp_path / f"{seed}.sqlite")
        copy.path.write_bytes(damaged[: rng.randrange(len(content))] if seed % 10 == 0 else damaged)
        try:
            kept_counts.append(count_correct_rows(copy))
            copy.verify_file()
            assert sum(run.completed_count for run in copy.list_runs()) == count_correct_rows(copy), seed
        except StoreError as error:
            assert "newer dnnate" in str(error), seed
            continue
        save_rows(copy, CELL, range(ROW_COUNT))
        assert count_correct_rows(copy) == ROW_COUNT, seed
    assert sorted(kept_counts)[len(kept_counts) // 2] > 0.8 * ROW_COUNT
