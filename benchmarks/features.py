"""Each feature through the page, the command line and the API: cold and warm, at several sizes, with peak memory.

Cold is the first use in a new process, with its start. Warm is a second use in that process, on another seed.
Both use the compilation cache, so the first run of this script includes compiling.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import pandas as pd
import psutil
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks import page_actions as actions
from benchmarks.dashboard import DNNATE_COMMAND, start_server
from dnnate_core.analysis.example import generate_example_table
from dnnate_core.designs.formula.templates import TEMPLATES
from dnnate_core.protocols.rivals import RIVAL_NAMES
from dnnate_core.simulation import precomputed
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.replication import ReplicationRow, Task
from dnnate_core.simulation.store import Store

FIRST_PAGE_RATIO = 1.5
BARE_PAGE = """
import altair as alt, pandas as pd, streamlit as st
st.altair_chart(alt.Chart(pd.DataFrame({"x": [1, 2], "y": [3, 4]})).mark_bar().encode(x="x", y="y"))
"""


@dataclass(frozen=True)
class Feature:
    """The texts are formatted with `size` and `seed`. An interface that lacks the feature has none."""

    name: str
    sizes: tuple[float, ...]
    link: str
    complete_action: Callable[[Page, float], None]
    command: str | None = None
    call: str | None = None


DESIGN = TEMPLATES["Job training"]
TABLE_SIZES = (700, 7000, 70_000)
TABLE_OPTIONS = "{size}.csv --treatment contact --outcome spend --all-covariates --seed {seed}"
ESTIMATE_CALL = "estimate('{size}.csv', treatment='contact', outcome='spend', all_covariates=True, seed={seed}"
FEATURES = (
    Feature(
        "Simulate: 10 replications, n",
        (1500, 12_000, 120_000),
        "?n={size}&seed={seed}&replications=10",
        actions.run_until_complete,
        "simulate --n {size} --seed {seed} --replications 10",
        "simulate(n={size}, seed={seed}, replications=10)",
    ),
    Feature(
        "Sweep: 3 noises x 3 replications, n",
        (3000,),
        "sensitivity?vary=noise&by=nothing&propensity=constant&n={size}&seed={seed}&replications=3"
        "&noise_values=2&noise_values=3&noise_values=4",
        actions.run_until_complete,
        "simulate --noise 2 --noise 3 --noise 4 --n {size} --seed {seed} --replications 3",
        "simulate(noise=[2, 3, 4], n={size}, seed={seed}, replications=3)",
    ),
    Feature(
        "Formula design: 3 rivals x 2 replications, n",
        (1500, 60_000),
        "?n={size}&seed={seed}&replications=2&" + urlencode({"design": DESIGN, "protocol": RIVAL_NAMES}, doseq=True),
        actions.run_until_complete,
        "simulate --design design.toml --protocol ols --protocol lasso --protocol boosting "
        "--n {size} --seed {seed} --replications 2",
        f"simulate(design='design.toml', protocol={list(RIVAL_NAMES)}, n={{size}}, seed={{seed}}, replications=2)",
    ),
    Feature(
        "Sample size: effect",
        (0.15,),
        "sensitivity?question=power&propensity=constant&detect={size}&seed={seed}",
        actions.find_sample_size,
        "power --effect {size} --seed {seed}",
        "solve_sample_size(effect={size}, seed={seed})",
    ),
    Feature(
        "Stored run: replications",
        (300, 10_000),
        "?d=19&replications={size}",
        actions.wait_for_chart,
        "simulate --d 19 --replications {size}",
        "simulate(d=19, replications={size})",
    ),
    Feature(
        "Estimate: rows",
        TABLE_SIZES,
        "your_data",
        actions.estimate_effect,
        f"estimate {TABLE_OPTIONS}",
        f"{ESTIMATE_CALL})",
    ),
    Feature(
        "Policy: rows",
        TABLE_SIZES[::2],
        "your_data",
        actions.learn_policy,
        f"policy {TABLE_OPTIONS}",
        f"{ESTIMATE_CALL}).learn_policy().summary()",
    ),
    Feature(
        "Cross-checks: rows",
        TABLE_SIZES[1:2],
        "your_data",
        actions.add_cross_checks,
        f"estimate {TABLE_OPTIONS} --cross-check lasso,boosting",
        f"{ESTIMATE_CALL}, cross_check=['lasso', 'boosting'])",
    ),
    Feature(
        f"Coverage check: {actions.CHECK_REPLICATIONS} replications, rows",
        TABLE_SIZES[:1],
        "your_data",
        actions.check_coverage,
        f"estimate {TABLE_OPTIONS} --check-coverage {actions.CHECK_REPLICATIONS}",
        f"{ESTIMATE_CALL}, check_coverage={actions.CHECK_REPLICATIONS})",
    ),
    Feature("Paper tables: cells", (72,), "paper_tables", actions.wait_for_chart, "tables"),
    Feature("Lesson, live: replications", (100,), "learn", actions.run_lesson),
)


@contextmanager
def track_peak_memory(process: psutil.Process) -> Iterator[list[int]]:
    """The largest sum of the resident memory of a process and its workers, in MiB."""
    peak, done = [0], threading.Event()

    def sample_memory() -> None:
        while not done.wait(0.1):
            with suppress(psutil.Error):
                peak[0] = max(peak[0], sum(p.memory_info().rss for p in (process, *process.children())) >> 20)

    threading.Thread(target=sample_memory, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()


def run_process(command: list[str]) -> tuple[float, str, int]:
    start = time.perf_counter()
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        with track_peak_memory(process) as peak:
            out, errors = process.communicate()
        assert process.returncode == 0, errors
    return time.perf_counter() - start, out, peak[0]


def time_page(browser: Browser, address: str, complete_action: Callable[[Page, float], None], size: float = 0) -> float:
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        page, start = context.new_page(), time.perf_counter()
        page.set_default_timeout(120_000)
        page.goto(address)
        complete_action(page, size)
        return time.perf_counter() - start


def measure_feature(feature: Feature, size: float, browser: Browser) -> dict[str, float]:
    start = time.perf_counter()
    with start_server(Path.cwd()) as (address, server), track_peak_memory(server) as peak:
        started = time.perf_counter() - start
        links = (f"{address}/{feature.link.format(size=size, seed=seed)}" for seed in (1, 2))
        cold, warm = (time_page(browser, link, feature.complete_action, size) for link in links)
    times = {"page cold": started + cold, "page warm": warm, "page MiB": peak[0]}
    if feature.command:
        argv = shlex.split(feature.command.format(size=size, seed=3))
        times["command"], _, times["command MiB"] = run_process([*DNNATE_COMMAND, *argv])
    if feature.call:
        first, second = (f"dnnate_core.{feature.call.format(size=size, seed=seed)}" for seed in (4, 5))
        program = (
            f"import time, dnnate_core; {first}; t = time.perf_counter(); {second}; print(time.perf_counter() - t)"
        )
        both, out, memory = run_process([sys.executable, "-c", program])
        times |= {"API cold": both - float(out), "API warm": float(out), "API MiB": memory}
    return times


def measure_first_page(browser: Browser) -> None:
    (bare := Path("bare.py").absolute()).write_text(BARE_PAGE)

    def time_launch(script: Path | None) -> float:
        start = time.perf_counter()
        with start_server(Path.cwd(), script=script) as (address, _):
            time_page(browser, address, actions.wait_for_chart)
            return time.perf_counter() - start

    dnnate_seconds, bare_seconds = map(
        median, zip(*((time_launch(None), time_launch(bare)) for _ in range(5)), strict=True)
    )
    ratio = dnnate_seconds / bare_seconds
    print(
        f"First page {dnnate_seconds:.2f} s, bare page {bare_seconds:.2f} s, "
        f"ratio {ratio:.2f}; met: {ratio <= FIRST_PAGE_RATIO}."
    )


def write_inputs() -> None:
    Path("design.toml").write_text(DESIGN)
    for size in TABLE_SIZES:
        generate_example_table(size).to_csv(f"{size}.csv", index=False)
    # A stored run only has to be read, so copies of precomputed rows stand in for it.
    copies = (
        precomputed.load_rows(build_cell().key).drop(columns=["replication", "failure"]).sample(10_000, replace=True)
    )
    rows = [ReplicationRow(measures, None, 0.1) for measures in copies.to_dict("records")]
    Store().save_results([Task(build_cell(d=19), index) for index in range(len(rows))], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", default=[""], help="the start of a feature's name, or 'First page'")
    only, records = tuple(parser.parse_args().only), []
    with TemporaryDirectory() as home, sync_playwright() as playwright:
        os.environ["DNNATE_HOME"] = home
        os.chdir(home)
        write_inputs()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        if "First page".startswith(only):
            measure_first_page(browser)
        for feature in FEATURES:
            for size in feature.sizes if feature.name.startswith(only) else ():
                records.append({"feature": feature.name, "size": size} | measure_feature(feature, size, browser))
                print(records[-1], file=sys.stderr)
    print(pd.DataFrame(records).round(2).to_string(index=False, na_rep=""))


if __name__ == "__main__":
    main()
