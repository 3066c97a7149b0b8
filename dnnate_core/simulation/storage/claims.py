"""Claims, with which processes avoid computing the same replication. A lost claim only duplicates work."""

import os
import time
from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import NamedTuple

import psutil

from dnnate_core.simulation.replication import Task

# A claim expires unless its process renews it, so a suspended process blocks others for at most this long.
LEASE_SECONDS = 15.0

type TaskId = tuple[str, int]


class PendingTasks(NamedTuple):
    unclaimed: list[Task]
    claimed: list[Task]
    holder_pids: set[int]  # Of the processes that have claimed any of the tasks.


def list_task_ids(tasks: Iterable[Task]) -> list[TaskId]:
    return [(cell.key, index) for cell, index in tasks]


def write_claims(db: Connection, tasks: Iterable[Task]) -> None:
    holder = os.getpid(), psutil.Process().create_time(), time.time() + LEASE_SECONDS
    rows = [(*task_id, *holder) for task_id in list_task_ids(tasks)]
    db.executemany("INSERT OR REPLACE INTO claims VALUES (?, ?, ?, ?, ?)", rows)


def find_pending(db: Connection, tasks: Sequence[Task]) -> PendingTasks:
    """Divide the tasks that are not stored. This process's claims do not count: a failed save cannot release them."""
    now = time.time()
    # The upper limit voids a claim from before the clock was set back.
    query = "SELECT key, number, pid, started FROM claims WHERE pid != ? AND expires BETWEEN ? AND ?"
    claims = db.execute(query, (os.getpid(), now, now + 2 * LEASE_SECONDS)).fetchall()
    live_processes = {process for process in {claim[2:] for claim in claims} if _is_alive(*process)}
    holders = {claim[:2]: claim[2] for claim in claims if claim[2:] in live_processes}
    pending = PendingTasks([], [], set())
    for task, task_id in zip(tasks, list_task_ids(tasks), strict=True):
        if db.execute("SELECT 1 FROM replications WHERE key = ? AND number = ?", task_id).fetchone():
            continue
        if task_id in holders:
            pending.claimed.append(task)
            pending.holder_pids.add(holders[task_id])
        else:
            pending.unclaimed.append(task)
    return pending


def _is_alive(pid: int, start_time: float) -> bool:
    """`start_time` distinguishes a process from a later one with the same `pid`. Damaged values match no process."""
    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - start_time) < 1 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error, TypeError, ValueError:
        return False
