"""The 72 cells of Tables S.II and S.III of Farrell, Liang and Misra (2021), and agreement with them."""

import csv
from functools import cache
from math import sqrt
from pathlib import Path

from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.metrics import HEADLINE_METRICS, MIN_VERDICT_REPLICATIONS, Summary, count_successes
from dnnate_core.simulation.results import CellResult

CITATION = (
    "Farrell, Liang and Misra (2021), “Deep Neural Networks for Estimation and Inference”, Econometrica 89(1), 181-213"
)
PUBLISHED_REPLICATIONS = 1000


@cache
def load_published() -> dict[Cell, dict[str, float]]:
    """Return the published bias, interval length and coverage of each cell."""
    published = {}
    with Path(__file__).with_name("published.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            metrics = {name: float(row.pop(name)) for name in HEADLINE_METRICS}
            published[build_cell(**row)] = metrics
    return published


def find_published(cell: Cell) -> dict[str, float] | None:
    """Return the published values if the settings match a published cell's, whatever the seed."""
    return load_published().get(Cell(cell.design, cell.protocol, cell.estimand, cell.n, seed=0))


def get_published_summary(cell: Cell) -> Summary:
    """Return the values of a published cell as a summary, so that they can be judged like computed ones."""
    return {"replications": PUBLISHED_REPLICATIONS, "failed": 0, **load_published()[cell]}


def list_crossfit_cells() -> list[Cell]:
    return list(dict.fromkeys(cell.replace(protocol="crossfit") for cell in load_published()))


def find_disagreements(summary: Summary, published: Summary) -> list[str]:
    """Return the metrics that differ: length by over 3%, bias or coverage by over three standard errors."""
    count = count_successes(summary)
    scale = sqrt(1 / count + 1 / PUBLISHED_REPLICATIONS)
    # Pooling keeps the error of a coverage positive in a short run with no misses.
    hit_count = count * summary["coverage"] + PUBLISHED_REPLICATIONS * published["coverage"]
    pooled = hit_count / (count + PUBLISHED_REPLICATIONS)
    tolerances = {
        "bias": 3 * summary["empirical_se"] * scale,
        "interval_length": 0.03 * published["interval_length"],
        "coverage": 3 * sqrt(pooled * (1 - pooled)) * scale,
    }
    return [name for name, tolerance in tolerances.items() if abs(summary[name] - published[name]) > tolerance]


def compare_with_published(result: CellResult) -> list[str] | None:
    """Return the metrics that disagree. None means no published cell, or too few replications to compare."""
    published = find_published(result.cell)
    if published is None or count_successes(result.summary) < MIN_VERDICT_REPLICATIONS:
        return None
    return find_disagreements(result.summary, published)


def agrees_with_published(result: CellResult) -> bool:
    return compare_with_published(result) == []
