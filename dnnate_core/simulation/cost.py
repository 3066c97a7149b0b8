"""Predictions of the time that replications will take."""

from collections.abc import Mapping, Sized

from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.store import Store

STARTUP_SECONDS = 5.0  # To import TensorFlow and compile.


def predict_replication_seconds(store: Store, cell: Cell) -> float:
    """Return the cell's stored timing if there is one, and otherwise the protocol's approximation."""
    return store.read_median_seconds(cell) or cell.protocol.predict_seconds(cell.workload)


def predict_core_seconds(store: Store, indices_by_cell: Mapping[Cell, Sized]) -> float:
    counts = {cell: len(indices) for cell, indices in indices_by_cell.items() if indices}
    return sum(count * predict_replication_seconds(store, cell) for cell, count in counts.items())
