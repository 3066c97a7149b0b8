"""`dnnate export`."""

import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from dnnate_core.cli.options import add_format_option
from dnnate_core.errors import InputError

if TYPE_CHECKING:
    from dnnate_core.simulation.runs import Run, RunEntry


def add_arguments(parser: ArgumentParser) -> None:
    text = "The id of a run, or the key of a cell, as `dnnate runs` lists them. Default: every run."
    parser.add_argument("keys", nargs="*", metavar="KEY", help=text)
    parser.add_argument("--summary", action="store_true", help="Write a row for each cell, not for each replication.")
    add_format_option(parser, "csv")


def run_command(arguments: Namespace) -> None:
    from dnnate_core.reporting.output import format_frame
    from dnnate_core.simulation.results import CellResult, build_replications_frame, build_summary_frame
    from dnnate_core.simulation.store import Store

    store = Store()
    store.verify_file()
    entries = _select_entries(store.list_runs(), arguments.keys)
    results = [CellResult.from_run(store, run, entry) for run, entry in entries]
    build_frame = build_summary_frame if arguments.summary else build_replications_frame
    sys.stdout.write(format_frame(build_frame(results), arguments.format))


def _select_entries(runs: list[Run], keys: list[str]) -> list[tuple[Run, RunEntry]]:
    """A key selects the cell's largest request. No keys select each cell's largest request from either source."""
    from dnnate_core.simulation.runs import select_largest_entries

    entries = [(run, entry) for run in runs for entry in run.entries]
    if not keys and not runs:
        raise InputError("There are no runs to export. Start one with `dnnate simulate`.")
    selected = [] if keys else select_largest_entries(entries)
    for key in dict.fromkeys(keys):
        if run_entries := [(run, entry) for run, entry in entries if run.id == key]:
            selected += run_entries
        elif cell_entries := select_largest_entries((run, entry) for run, entry in entries if entry.cell.key == key):
            largest, *others = sorted(cell_entries, key=lambda pair: -pair[1].requested_count)
            selected.append(largest)
            for run, _ in others:
                print(f"dnnate: Run {run.id} has other rows of {key}. Export them with its id.", file=sys.stderr)
        else:
            raise InputError(f"No run has the key or id {key!r}. `dnnate runs` lists them.")
    return selected
