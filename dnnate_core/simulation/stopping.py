"""The number of replications at which a cell's coverage has a requested Monte Carlo standard error."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
import pandas as pd

from dnnate_core.simulation.adjustment import MIN_REPLICATIONS, compute_adjustment
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.metrics import compute_hits, extract_estimates
from dnnate_core.simulation.options import MAX_REPLICATIONS
from dnnate_core.simulation.store import Store

# The limits on the ratio of one checkpoint to the previous one.
MIN_GROWTH, MAX_GROWTH = 1.1, 2.0
FIRST_READ_COUNT = 256


@dataclass(frozen=True)
class Precision:
    """A request to run each cell until its coverage has the Monte Carlo standard error `mcse`, or to `max_count`."""

    mcse: float
    max_count: int = MAX_REPLICATIONS

    def plan_count(self, cell: Cell, rows: pd.DataFrame) -> int:
        """Return the count at which the cell stops, or the next checkpoint if its `rows` end or have a gap before that.

        Each checkpoint depends only on the replications before it, so the result does not depend on the order of the
        work, or on further rows that are stored.
        """
        available_count = int(np.sum(rows["replication"].to_numpy() == np.arange(len(rows))))
        count = MIN_REPLICATIONS
        while count <= available_count and count < self.max_count:
            mcse = _estimate_coverage_mcse(cell, rows.iloc[:count])
            if mcse is None or mcse <= self.mcse:
                break
            # The ratio of the errors, not of the variances: an early error is noisy, and overshooting wastes fits.
            count = min(self.max_count, ceil(count * min(MAX_GROWTH, max(MIN_GROWTH, mcse / self.mcse))))
        return count


type RunSize = int | Precision


def plan_counts(store: Store, cells: Sequence[Cell], size: RunSize, *, fresh: bool = False) -> dict[Cell, int]:
    """Return the number of replications that each cell needs, as far as the stored rows determine it."""
    if not isinstance(size, Precision):
        return dict.fromkeys(cells, size)

    def plan_stored_count(cell: Cell) -> int:
        # The store may hold far more rows than the cell needs.
        limit = FIRST_READ_COUNT
        while (count := size.plan_count(cell, store.read_rows(cell.key, limit, fresh=fresh))) > limit:
            limit = 2 * count
        return count

    return {cell: plan_stored_count(cell) for cell in cells}


def _estimate_coverage_mcse(cell: Cell, rows: pd.DataFrame) -> float | None:
    """Return the error of the adjusted coverage, or of the count if there is none. None if every replication failed."""
    if metrics := compute_adjustment(rows, cell.truth, may_collapse=cell.protocol.may_collapse).metrics:
        return metrics["coverage"].mcse
    hits = compute_hits(*extract_estimates(rows), cell.truth)
    if not len(hits):
        return None
    if len(hits) < MIN_REPLICATIONS:
        return np.inf
    # Two more hits and two more misses (Agresti and Coull, 1998) keep a short run with no miss from stopping.
    proportion = (hits.sum() + 2) / (len(hits) + 4)
    return sqrt(proportion * (1 - proportion) / len(hits))
