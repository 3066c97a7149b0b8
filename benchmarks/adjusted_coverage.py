"""The adjusted coverage: its gain over the count, the validity of its intervals, and the time that it saves.

`variance` and `time` read the precomputed rows. `intervals` simulates its own cells, and resumes from the store.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd

from dnnate_core.inference.scores import CRITICAL_VALUE
from dnnate_core.paper.published import PUBLISHED_REPLICATIONS, load_published
from dnnate_core.reporting.study_text import describe_cell
from dnnate_core.simulation.adjustment import AdjustedMean, compute_adjustment
from dnnate_core.simulation.api import run_cells
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.grid import build_grid
from dnnate_core.simulation.metrics import select_leading_name
from dnnate_core.simulation.results import CellResult, load_precomputed_results
from dnnate_core.simulation.runner import Runner
from dnnate_core.simulation.stopping import Precision

MIN_MEAN_VARIANCE_RATIO, MIN_CONTAINED_SHARE, MIN_SPEEDUP = 12, 0.92, 200
BLOCK_SIZE, RUN_SIZES, RESAMPLE_COUNT = 50, (30, 100), 200
PRECISION = Precision(0.007)
# The authors' seconds over dnnate's for one replication: the geometric mean in docs/performance.md.
REPLICATION_SPEEDUP = 26
# No constant of the method was chosen on this seed.
SEED = 202
SAMPLE_SETTINGS: list[dict[str, Any]] = [
    {"n": 200, "d": 5},
    {"n": 200, "d": 5, "propensity": "logistic", "model": "nonlinear"},
    {"n": 200, "design": ["confounded", "binary"]},
    {"n": 1000, "model": "nonlinear"},
    {"n": 1000, "propensity": "logistic"},
    {"n": 1000, "design": "confounded", "selection": [0.5, 1, 1.5, 2, 3]},
    {"n": 1000, "design": ["binary", "rare", "unequal", "skewed"]},
]
REGULARISED_SETTINGS: list[dict[str, Any]] = [
    SAMPLE_SETTINGS[0] | {"dropout": 0.5},
    SAMPLE_SETTINGS[1] | {"l2": 0.1},
    SAMPLE_SETTINGS[4] | {"l2": 0.1},
    *(SAMPLE_SETTINGS[3] | penalty for penalty in ({"dropout": 0.5}, {"l1": 0.01}, {"l2": 0.1})),
]
LEAST_SQUARES_SETTINGS: list[dict[str, Any]] = [
    SAMPLE_SETTINGS[0],
    SAMPLE_SETTINGS[2],
    {"n": 1000, "design": "confounded", "selection": 1.5},
    {"n": 1000, "design": ["clustered", "weighted", "dropout"]},
]


def list_validation_cells(protocol: str) -> list[Cell]:
    if protocol == "ols":
        return [cell for each in LEAST_SQUARES_SETTINGS for cell in build_grid(protocol=protocol, seed=SEED, **each)]
    common: dict[str, Any] = {
        "architecture": (16,),
        "patience": 10,
        "estimand": ["ate", "att", "overlap"],
        "seed": SEED,
    }
    return [cell for each in SAMPLE_SETTINGS + REGULARISED_SETTINGS for cell in build_grid(**common, **each)]


def adjust_subsets(result: CellResult, subsets: Iterable[np.ndarray]) -> Iterator[AdjustedMean]:
    """Yield the adjusted coverage of each subset of the rows to which the adjustment applies."""
    cell, rows = result.cell, result.rows.select_dtypes(float)
    for indices in subsets:
        if metrics := compute_adjustment(
            rows.iloc[indices], cell.truth, may_collapse=cell.protocol.may_collapse
        ).metrics:
            yield metrics["coverage"]


def report_published_cells(column: str, values: list[float]) -> float:
    """Print one value for each published cell, summarised by design. Return the geometric mean."""
    frame = pd.DataFrame(cell.settings for cell in load_published()).assign(**{column: values})
    print(frame.groupby(["d", "model"])[[column]].agg(["min", geometric_mean, "max"]).round(1))
    print(f"Geometric mean of the {len(values)} cells: {geometric_mean(values):.1f}")
    return geometric_mean(values)


def measure_variance_ratios() -> bool:
    """Compare the count's binomial variance with that of the adjusted coverage over random blocks of each cell."""
    ratios, rng = [], np.random.default_rng(0)
    for result in load_precomputed_results(load_published()):
        blocks = rng.integers(len(result.rows), size=(RESAMPLE_COUNT // 2, BLOCK_SIZE))
        values, coverage = [each.value for each in adjust_subsets(result, blocks)], result.summary["adjusted_coverage"]
        ratios.append(float(coverage * (1 - coverage) / BLOCK_SIZE / np.mean((np.array(values) - coverage) ** 2)))
    return report_published_cells("variance ratio", ratios) >= MIN_MEAN_VARIANCE_RATIO and min(ratios) > 1


def measure_speedup() -> bool:
    results = load_precomputed_results(load_published())
    counts = [float(PRECISION.plan_count(result.cell, result.rows)) for result in results]
    speedup = REPLICATION_SPEEDUP * PUBLISHED_REPLICATIONS / report_published_cells("replications", counts)
    print(f"Derived speed-up over the authors' program: {speedup:.0f}")
    return speedup >= MIN_SPEEDUP


def measure_intervals(results: Iterable[CellResult]) -> bool:
    """Resample short runs from each long one, and count the Monte Carlo intervals that contain the long run's coverage.

    That coverage is itself adjusted where that applies, so `z` compares it with the long run's count.
    """
    records, rng = [], np.random.default_rng(0)
    for result in results:
        summary, row_count = result.summary, len(result.rows)
        long_run = summary[select_leading_name(summary, "coverage")]
        count_mcse = np.sqrt(max(long_run * (1 - long_run), 1 / row_count) / row_count)
        for size in RUN_SIZES:
            runs = list(adjust_subsets(result, rng.integers(row_count, size=(RESAMPLE_COUNT, size))))
            records.append(
                {
                    "cell": describe_cell(result.cell),
                    "status": summary["adjustment"],
                    "z": (summary["coverage"] - long_run) / count_mcse,
                    "size": size,
                    "given": len(runs),
                    "contained": sum(abs(run.value - long_run) <= CRITICAL_VALUE * run.mcse for run in runs),
                }
            )
    frame = pd.DataFrame(records).eval("share = contained / given")
    print(frame.round(3).to_string(index=False))
    totals = frame.groupby("size")[["given", "contained"]].sum().eval("share = contained / given")
    print(totals.round(3))
    return bool(totals["share"].min() >= MIN_CONTAINED_SHARE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=("variance", "intervals", "time"))
    parser.add_argument("--protocol", choices=("paper", "ols"), default="paper", help="for intervals")
    parser.add_argument("--replications", type=int, default=1000, help="for intervals")
    parser.add_argument("--workers", type=int, help="for intervals")
    arguments = parser.parse_args()
    if arguments.target == "intervals":
        with Runner.open(arguments.workers) as runner:
            results = run_cells(runner, list_validation_cells(arguments.protocol), arguments.replications)
        is_met = measure_intervals(results)
    else:
        is_met = measure_variance_ratios() if arguments.target == "variance" else measure_speedup()
    sys.exit(0 if is_met else "The target is not met.")


if __name__ == "__main__":
    main()
