"""The memory that replications need on this machine."""

from collections.abc import Iterable

import psutil

from dnnate_core.errors import InputError
from dnnate_core.simulation.cell import Cell


def predict_peak_bytes(cells: Iterable[Cell]) -> float:
    """Return the peak memory of a worker that runs replications of `cells`, one at a time."""
    return max((cell.protocol.predict_bytes(cell.workload) for cell in set(cells)), default=0)


def count_fitting_workers(cells: Iterable[Cell]) -> int:
    """Return the number of workers running `cells` that fit in this machine's memory."""
    return int(psutil.virtual_memory().total // max(1, predict_peak_bytes(cells)))


def check_memory(cells: list[Cell]) -> None:
    """Raise `InputError` if one replication of any of `cells` does not fit in this machine's memory."""
    if not count_fitting_workers(cells):
        raise InputError(
            f"One replication would need about {predict_peak_bytes(cells) / 1e9:.0f} GB of memory, and this machine "
            f"has {psutil.virtual_memory().total / 1e9:.0f} GB. Choose a smaller n, batch_size or network."
        )
