"""Thirty visitors on one shared dashboard: page times when it is idle, and while everyone runs a study."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.dashboard import DashboardClient, start_server
from dnnate_core.simulation.store import Store

PAGES = ("", "learn", "sensitivity", "paper_tables", "runs")
MEAN_PAUSE_SECONDS = 10  # A visitor asks for a page after a pause of up to twice this.
TARGET_SECONDS = 2.0  # For the 95th percentile.


def browse_pages(visitor: DashboardClient, index: int) -> list[float]:
    rng, times = np.random.default_rng(index), []
    for page in rng.permutation(PAGES)[:3]:
        time.sleep(rng.uniform(0, 2 * MEAN_PAUSE_SECONDS))
        times.append(visitor.open_page(page))
    return times


def run_study(visitor: DashboardClient, index: int) -> tuple[list[float], float]:
    """Half of the class asks for the same cell, and the others each for their own."""
    time.sleep(np.random.default_rng(index).uniform(0, 2 * MEAN_PAUSE_SECONDS))
    visitor.open_page("runs")  # A page reads its link on arrival.
    times = [visitor.open_page("", f"n=2000&replications=100&seed={2 + index * (index % 2)}")]
    start = time.perf_counter()
    if visitor.has_button("Run"):  # The others may have computed the cell already.
        times += [visitor.click_button("Run"), *visitor.poll_until_idle()]
    return times, time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=30)
    count = parser.parse_args().visitors
    with (
        TemporaryDirectory() as home,
        start_server(home, "--shared") as (address, _),
        ThreadPoolExecutor(count) as pool,
    ):
        teacher, *visitors = (DashboardClient(address) for _ in range(count + 1))
        for page in PAGES:
            teacher.open_page(page)
        times = {"one visitor": [teacher.open_page(page) for page in PAGES * 4]}
        times["all browsing"] = np.concatenate(list(pool.map(browse_pages, visitors, range(count)))).tolist()
        teacher.open_page("", "replications=5000&seed=1")
        teacher.click_button("Run")
        pages, run_seconds = zip(*pool.map(run_study, visitors, range(count)), strict=True)
        times["all running, beside one large run"] = np.concatenate(pages).tolist()
        runs = Store(Path(home) / "store.sqlite").list_runs()
        for visitor in (teacher, *visitors):
            visitor.close()
    table = pd.DataFrame({name: pd.Series(t).describe([0.5, 0.95]) for name, t in times.items()}).T
    print(table[["count", "50%", "95%"]].assign(met=table["95%"] <= TARGET_SECONDS).round(2))
    print(f"A small run took {np.median(run_seconds):.0f} s at the median and {max(run_seconds):.0f} s at most.")
    print(f"Meanwhile the large run reached {runs[-1].completed_count:,} of {runs[-1].requested_count:,} replications.")


if __name__ == "__main__":
    main()
