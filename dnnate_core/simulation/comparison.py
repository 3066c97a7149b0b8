"""Cells compared on the same samples."""

from dataclasses import replace

from dnnate_core.simulation import precomputed
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.metrics import compute_paired_differences, flatten_metrics
from dnnate_core.simulation.results import CellResult
from dnnate_core.simulation.store import Store


def find_common_replications(*results: CellResult) -> set[int]:
    """Return the indices of the replications that succeeded in every result."""
    return set.intersection(*(set(each.rows.loc[each.rows["estimate"].notna(), "replication"]) for each in results))


def select_common_replications(*results: CellResult) -> list[CellResult]:
    indices = find_common_replications(*results)
    return [replace(result, rows=result.rows[result.rows["replication"].isin(indices)]) for result in results]


def compare_results(result: CellResult, reference: CellResult) -> dict[str, float]:
    """Return the metrics of `result` minus those of `reference`, with paired Monte Carlo errors."""
    flags = result.cell.protocol.may_collapse, reference.cell.protocol.may_collapse
    arguments = result.rows, result.cell.truth, reference.rows, reference.cell.truth
    return flatten_metrics(compute_paired_differences(*arguments, may_collapse=flags))


def read_measured_seconds(store: Store, cell: Cell) -> float | None:
    """Return the median time of a replication on this machine, or else on the one that precomputed the cell."""
    return store.read_median_seconds(cell) or precomputed.get_median_seconds(cell.key)
