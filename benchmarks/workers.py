"""What a second worker gains, whether a worker's memory grows, and what the coordinator spends on a replication."""

import argparse
import os
import time
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from benchmarks.dashboard import list_workers
from dnnate_core.simulation.api import run_cells
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.runner import Runner
from dnnate_core.simulation.storage.database import run_transaction

MIN_SPEEDUP, MAX_MEMORY_GROWTH = 1.8, 1.05


class Timing(NamedTuple):
    """Seconds for each replication."""

    wall: float
    coordinator: float  # Of this process's CPU.
    worker_seconds: float  # As the workers timed it.


def time_replications(runner: Runner, count: int) -> Timing:
    cell = build_cell(seed=1)
    for run in runner.store.list_runs():
        runner.store.delete_run(run.id)
    start, cpu_seconds = time.perf_counter(), time.process_time()
    run_cells(runner, [cell], count, progress=False)
    wall, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_seconds
    (worker_seconds,) = run_transaction(
        runner.store.path, lambda db: db.execute("SELECT AVG(seconds) FROM replications").fetchone()
    )
    return Timing(wall / count, cpu_seconds / count, worker_seconds)


def measure_memory() -> None:
    with Runner.open(1) as runner:
        time_replications(runner, 50)
        (worker,) = list_workers(psutil.Process())
        before = worker.memory_info().rss / 2**20
        time_replications(runner, 1000)
        after = worker.memory_info().rss / 2**20
    print(
        f"{before:.0f} MiB, then {after:.0f} MiB after 1,000 replications; met: {after <= MAX_MEMORY_GROWTH * before}."
    )


def measure_scaling() -> None:
    with Runner.open(1) as one, Runner.open(2) as two:
        time_replications(two, 40)
        alone, paired = time_replications(one, 150), time_replications(two, 150)
    speedup = alone.wall / paired.wall
    print(f"Two workers give {speedup:.2f} times one; met: {speedup >= MIN_SPEEDUP}.")
    print(f"They are busy {paired.worker_seconds / (2 * paired.wall):.0%} of the time.")
    print(f"A replication takes {alone.worker_seconds:.3f} s alone and {paired.worker_seconds:.3f} s beside another.")
    print(f"The coordinator spends {1000 * paired.coordinator:.2f} ms on each.")


def measure_cluster(scheduler: str) -> None:
    with Runner.open(scheduler=scheduler) as runner:
        time_replications(runner, 10)
        print(f"The coordinator spends {1000 * time_replications(runner, 100).coordinator:.2f} ms on each replication.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", help="memory, scaling, or the address of a Dask scheduler")
    target = parser.parse_args().target
    with TemporaryDirectory() as home:
        os.environ["DNNATE_HOME"] = home
        {"memory": measure_memory, "scaling": measure_scaling}.get(target, lambda: measure_cluster(target))()


if __name__ == "__main__":
    main()
