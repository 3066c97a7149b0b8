"""Cold and warm wall-clock times of this checkout beside another, interleaved, and beside a whole DoubleML script.

The compilation cache starts empty. It is filled by one estimate and one study of other sizes than the timed ones.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from playwright.sync_api import Browser, sync_playwright
from scipy.special import expit

from benchmarks.dashboard import DNNATE_COMMAND, start_server

# Rows and columns.
PRIMING_TABLE, UNSEEN_TABLES = (6400, 14), ((9900, 9), (5200, 24), (7700, 17))
DASHBOARD_IDLE_SECONDS = 15
STUDIES = ("replications=10", "propensity='logistic', replications=4", "protocol='crossfit', n=2000, replications=1")
DOUBLEML_SCRIPT = """
import sys, pandas, doubleml, lightgbm
data = doubleml.DoubleMLData(pandas.read_csv(sys.argv[1]), y_col="y", d_cols="t")
print(doubleml.DoubleMLIRM(data, lightgbm.LGBMRegressor(verbose=-1), lightgbm.LGBMClassifier(verbose=-1)).fit().summary)
"""
SESSION_SCRIPT = """
import sys, dnnate_core
for call in sys.stdin:
    eval("dnnate_core." + call)
    print(flush=True)
"""
_seeds = count(1)


class Checkout:
    """A source tree with its own store, and the cache that `main` set in the environment."""

    def __init__(self, path: Path, home: Path) -> None:
        home.mkdir()
        self.home, self.variables = home, {"PYTHONPATH": str(path.resolve()), "DNNATE_HOME": str(home)}

    def time_command(self, *command: str) -> float:
        start = time.perf_counter()
        result = subprocess.run(command, env=os.environ | self.variables, cwd=self.home, capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(result.stderr)
        return time.perf_counter() - start

    @contextmanager
    def open_session(self) -> Iterator[Callable[[str], float]]:
        """Yield a function that times a call of the API in one long-lived process."""
        command, pipe = [sys.executable, "-c", SESSION_SCRIPT], subprocess.PIPE
        environment = os.environ | self.variables
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, cwd=self.home, text=True) as process:

            def time_call(call: str) -> float:
                assert process.stdin and process.stdout
                start = time.perf_counter()
                print(call, file=process.stdin, flush=True)
                if not process.stdout.readline():
                    raise RuntimeError(f"{call} failed.")
                return time.perf_counter() - start

            yield time_call


def write_table(directory: Path, row_count: int, column_count: int) -> tuple[str, list[str]]:
    """Write a confounded table with normal, skewed and binary covariates. Return its path and the covariates."""
    rng = np.random.default_rng(row_count)
    x = rng.normal(size=(row_count, column_count))
    treatment = rng.random(row_count) < expit(0.5 * x[:, 0] + 0.5 * (x[:, 2] > 0) - 0.5)
    outcome = np.sin(2 * x[:, 0]) + x[:, 1] * (x[:, 2] > 0) + treatment * (1 + x[:, 3] / 2) + rng.normal(size=row_count)
    x[:, 1::3], x[:, 2::3] = np.exp(x[:, 1::3]), x[:, 2::3] > 0
    names, path = [f"x{index}" for index in range(column_count)], directory / f"{row_count}x{column_count}.csv"
    pd.DataFrame(x, columns=names).assign(t=treatment.astype(int), y=outcome).round(4).to_csv(path, index=False)
    return str(path), names


def print_row(label: str, pairs: Sequence[Sequence[float]], target: float | None = None) -> None:
    """Print the medians of `pairs` of this checkout's and the reference's seconds, and the median ratio."""
    own, reference = map(median, zip(*pairs, strict=True))
    ratio = median(first / second for first, second in pairs)
    verdict = f"{target}, {'met' if ratio <= target else 'missed'}" if target else ""
    print(f"| {label} | {own:.2f} | {reference:.2f} | {ratio:.2f} | {verdict} |", flush=True)


def measure_estimate(checkouts: list[Checkout], round_count: int) -> None:
    def time_estimate(checkout: Checkout, path: str, names: list[str]) -> float:
        options = ("--treatment", "t", "--outcome", "y", "--covariates", ",".join(names))
        return checkout.time_command(*DNNATE_COMMAND, "estimate", path, *options)

    own, rounds = checkouts[0], []
    first_seconds = time_estimate(own, *write_table(own.home, *PRIMING_TABLE))
    for shape in UNSEEN_TABLES[:round_count]:
        path, names = write_table(own.home, *shape)
        seconds = [time_estimate(checkout, path, names) for checkout in checkouts]
        rounds.append([*seconds, own.time_command(sys.executable, "-c", DOUBLEML_SCRIPT, path)])
    print_row("estimate, empty cache", [(first_seconds, median(seconds[1] for seconds in rounds))])
    print_row("estimate, unseen table", [seconds[:2] for seconds in rounds], 0.5)
    print_row("estimate, unseen table, against the DoubleML script", [seconds[::2] for seconds in rounds], 1)


def measure_simulate(checkouts: list[Checkout], round_count: int) -> None:
    def time_study(checkout: Checkout, n: int, seed: int) -> float:
        return checkout.time_command(*DNNATE_COMMAND, "simulate", f"--n={n}", "--replications=10", f"--seed={seed}")

    time_study(checkouts[0], 700, 0)
    pairs = [[time_study(checkout, 2000, seed) for checkout in checkouts] for seed in range(1, round_count + 1)]
    print_row("simulate --n 2000 --replications 10", pairs, 0.65)


def measure_dashboard(checkouts: list[Checkout], _round_count: int) -> None:
    def time_run(browser: Browser, address: str, idle_seconds: float) -> float:
        with browser.new_context() as context:
            page = context.new_page()
            page.set_default_timeout(120_000)
            page.goto(f"{address}/?seed={next(_seeds)}&replications=10")
            page.get_by_text("to compute, in about").wait_for()
            time.sleep(idle_seconds)
            marks = page.locator(".role-mark > *")
            assert not marks.count(), "The page has a chart before the run."
            start = time.perf_counter()
            page.get_by_role("button", name="Run", exact=True).click()
            marks.first.wait_for(state="attached")
            seconds = time.perf_counter() - start
            page.get_by_text("All computed already").wait_for()
            return seconds

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for checkout, label, target in zip(checkouts, ("this checkout", "the reference"), (1.5, None), strict=True):
            with patch.dict(os.environ, checkout.variables), start_server(checkout.home) as (address, _):
                pair = [time_run(browser, address, seconds) for seconds in (DASHBOARD_IDLE_SECONDS, 3)]
            print_row(f"dashboard of {label}: first Run against a warm one", [pair], target)


def measure_warm_calls(checkouts: list[Checkout], round_count: int) -> None:
    calls = {}
    for row_count in (500, 50_000):
        path, names = write_table(checkouts[0].home, row_count, 10)
        arguments = f"{path!r}, treatment='t', outcome='y', covariates={names}"
        calls[f"warm estimate, {row_count:,} rows"] = f"estimate({arguments}", 0.6
    calls |= {f"warm study on one core, {study}": (f"simulate({study}, workers=1", 1) for study in STUDIES}
    with ExitStack() as stack:
        sessions = [stack.enter_context(checkout.open_session()) for checkout in checkouts]
        for label, (prefix, target) in calls.items():
            texts = [f"{prefix}, seed={1000 + next(_seeds)}, progress=False)" for _ in range(1 + round_count)]
            print_row(label, [[time_call(text) for time_call in sessions] for text in texts][1:], target)


def main() -> None:
    measurements = {
        "estimate": measure_estimate,
        "simulate": measure_simulate,
        "dashboard": measure_dashboard,
        "warm": measure_warm_calls,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="the root of another checkout, such as the last release")
    parser.add_argument("--rounds", type=int, choices=range(1, len(UNSEEN_TABLES) + 1), default=2)
    parser.add_argument("--only", choices=measurements, action="append")
    options = parser.parse_args()
    with TemporaryDirectory() as directory:
        os.environ["DNNATE_CACHE"] = directory
        paths = {"own": Path(__file__).parent.parent, "reference": options.reference}
        checkouts = [Checkout(path, Path(directory, name)) for name, path in paths.items()]
        print("| | Seconds | Reference | Ratio | Target |\n|---|---|---|---|---|")
        for name in options.only or measurements:
            measurements[name](checkouts, options.rounds)


if __name__ == "__main__":
    main()
