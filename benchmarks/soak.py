"""Kill the command, the server or a worker at random moments, and compare the result with an uninterrupted run's."""

import argparse
import os
import random
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import psutil

from benchmarks.dashboard import DNNATE_COMMAND, DashboardClient, list_workers, start_server
from dnnate_core import simulate
from dnnate_core.reporting.study_text import format_command
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.store import Store

SETTINGS: dict[str, Any] = {"d": 3, "n": 2000, "seed": 11}
REPLICATION_COUNT = 100_000


@contextmanager
def start_run(interface: str, home: str) -> Iterator[psutil.Popen]:
    if interface == "server":
        with start_server(home) as (address, process):
            visitor = DashboardClient(address)
            visitor.open_page(
                "", "&".join(f"{k}={v}" for k, v in (SETTINGS | {"replications": REPLICATION_COUNT}).items())
            )
            visitor.click_button("Run")
            visitor.close()
            yield process
    else:
        argv = format_command(SETTINGS, REPLICATION_COUNT).split()[1:]
        with psutil.Popen([*DNNATE_COMMAND, *argv], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            yield process


def read_stored_rows() -> pd.DataFrame:
    return Store().read_rows(build_cell(**SETTINGS).key)


def sleep_randomly(rng: random.Random) -> None:
    """Half of the kills land while processes start, and half while rows are being written."""
    if rng.random() < 0.5:
        before = len(read_stored_rows())
        while len(read_stored_rows()) == before:
            time.sleep(0.1)
    time.sleep(rng.uniform(0, 1.5))


def kill_repeatedly(kill_count: int, rng: random.Random, home: str) -> Counter:
    killed: Counter = Counter()
    while killed.total() < kill_count:
        interface = rng.choice(("command", "server"))
        with start_run(interface, home) as process:
            sleep_randomly(rng)
            if (workers := list_workers(process)) and killed.total() < kill_count - 1:
                rng.choice(workers).kill()
                killed["worker"] += 1
                sleep_randomly(rng)
            before, workers = read_stored_rows(), list_workers(process)
            process.kill()
            killed[interface] += 1
        alive = psutil.wait_procs(workers, timeout=10)[1]
        assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive), "A worker outlived its parent."
        assert before["replication"].isin(read_stored_rows()["replication"]).all(), "A finished replication was lost."
    return killed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", dest="kill_count", type=int, default=100)
    with TemporaryDirectory() as home, TemporaryDirectory() as other:
        os.environ["DNNATE_HOME"] = home
        killed = kill_repeatedly(parser.parse_args().kill_count, random.Random(0), home)
        count = int(read_stored_rows()["replication"].max()) + 1
        interrupted = simulate(**SETTINGS, replications=count).replications
        os.environ["DNNATE_HOME"] = other
        pd.testing.assert_frame_equal(
            interrupted, simulate(**SETTINGS, replications=count).replications, check_exact=True
        )
    print(f"After the kills {dict(killed)}, all {count:,} replications equal an uninterrupted run's, bit for bit.")


if __name__ == "__main__":
    main()
