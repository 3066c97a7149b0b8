"""Limits on one visitor's work on a shared server. The times are the predictions that the pages show."""

from collections.abc import Sequence

from dnnate_core.errors import InputError
from dnnate_core.formatting import format_duration
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.cost import predict_core_seconds, predict_replication_seconds
from dnnate_core.simulation.runner import Runner

MAX_REPLICATION_SECONDS = 15
MAX_VISITOR_SECONDS = 20 * 60
MAX_LOCAL_JOBS = 2
# Visitors have no accounts, so one person can act as several. This bounds their total.
MAX_SECONDS_PER_SLOT = 2 * 3600


def check_quotas(runner: Runner, owner: str, cells: Sequence[Cell], count: int, *, fresh: bool) -> None:
    """Raise `InputError` if the request would exceed a limit."""
    missing = runner.store.find_missing(dict.fromkeys(cells, count), fresh=fresh)
    slowest = max((predict_replication_seconds(runner.store, cell) for cell in cells if missing[cell]), default=0)
    if slowest > MAX_REPLICATION_SECONDS:
        raise InputError(
            f"On this shared server one replication can take up to {format_duration(MAX_REPLICATION_SECONDS)}, and "
            f"this one would take about {format_duration(slowest)}. Choose a smaller sample or network."
        )
    seconds = predict_core_seconds(runner.store, missing)
    if (visitor_seconds := seconds + runner.predict_queued_seconds(owner)) > MAX_VISITOR_SECONDS:
        raise InputError(
            f"On this shared server each visitor can queue up to {format_duration(MAX_VISITOR_SECONDS)} of one core's "
            f"work, and this would make {format_duration(visitor_seconds)}. Ask for fewer replications, or wait for "
            "your other runs."
        )
    if seconds + runner.predict_queued_seconds() > MAX_SECONDS_PER_SLOT * max(1, runner.executor.slot_count):
        raise InputError(
            f"This shared server already has {format_duration(MAX_SECONDS_PER_SLOT)} of work queued. Try again later."
        )
