"""Stored runs, formatted for reading."""

from collections.abc import Sequence

import pandas as pd

from dnnate_core.formatting import capitalise_first, format_count
from dnnate_core.reporting.study_text import describe_cell, find_varying_settings, list_identifying_settings
from dnnate_core.simulation.cell import SETTINGS, Cell
from dnnate_core.simulation.runs import Run

UNKNOWN_SETTINGS = "settings unknown"
NAME_SETTINGS = ("protocol", "design", "n")


def format_run_name(cells: Sequence[Cell]) -> str:
    """Return what a run asks: its method, its design and sample size, and the settings that it compares."""
    varying_names = find_varying_settings(cells)
    values = {name: cells[0].settings[name] for name in NAME_SETTINGS if name not in varying_names}
    labels = {name: SETTINGS[name].format_label(value) for name, value in values.items() if value is not None}
    if "n" in labels:
        labels["n"] = f"{cells[0].n:,} rows"
    name = " · ".join(map(capitalise_first, labels.values()))
    if len(cells) > 1:
        compared = ", ".join(SETTINGS[setting].label.lower() for setting in varying_names) or "the code"
        name = f"{name} · Varying {compared}".removeprefix(" · ")
    return name or capitalise_first(UNKNOWN_SETTINGS)


def describe_run_settings(cells: Sequence[Cell]) -> str:
    """Return the settings that all `cells` share, except those in the run's name and minor ones at their defaults."""
    excluded_names = (*NAME_SETTINGS, *find_varying_settings(cells))
    names = [name for name in list_identifying_settings(cells[0]) if name not in excluded_names]
    return capitalise_first(describe_cell(cells[0], names))


def describe_run_status(run: Run, *, is_running: bool = False) -> str:
    """Return how much of a run is computed, and when it was last requested."""
    parts = [format_count(run.requested_count, "replication")]
    if is_running:
        parts[0] = f"Running {parts[0]}"
    elif run.completed_count < run.requested_count:
        parts[0] = f"{run.completed_count:,} of {parts[0]}"
    if len(run.entries) > 1:
        parts[0] += f" over {len(run.entries):,} combinations of settings"
    if run.failed_count:
        parts.append(f"{run.failed_count:,} failed")
    if precomputed_count := sum(entry.precomputed_count for entry in run.entries):
        parts.append(f"{precomputed_count:,} precomputed")
    return " · ".join([*parts, f"{run.requested_at.day} {run.requested_at:%b %Y, %H:%M}"])


def filter_runs(runs: Sequence[Run], query: str) -> list[Run]:
    """Return the runs whose text or id has every word of `query`, in any case."""

    def is_match(run: Run) -> bool:
        text = f"{format_run_name(run.cells)} {describe_run_settings(run.cells)} {describe_run_status(run)} {run.id}"
        return all(word in text.casefold() for word in words)

    words = query.casefold().split()
    return list(filter(is_match, runs) if words else runs)


def build_entries_table(runs: Sequence[Run]) -> pd.DataFrame:
    """Return a row for each cell of each run."""
    records = [
        (
            describe_cell(entry.cell) or UNKNOWN_SETTINGS,
            f"{entry.completed_count:,} of {entry.requested_count:,}",
            entry.precomputed_count,
            entry.failed_count,
            f"{run.requested_at:%Y-%m-%d %H:%M}",
            run.id,
            entry.cell.key,
        )
        for run in runs
        for entry in run.entries
    ]
    return pd.DataFrame(records, columns=["Cell", "Replications", "Precomputed", "Failed", "Asked for", "Run", "Key"])
