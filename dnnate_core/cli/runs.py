"""`dnnate runs`."""

import sys
from argparse import ArgumentParser, Namespace

from dnnate_core.cli.options import add_format_option


def add_arguments(parser: ArgumentParser) -> None:
    add_format_option(parser)


def run_command(arguments: Namespace) -> None:
    from dnnate_core.reporting.output import format_frame
    from dnnate_core.reporting.run_tables import build_entries_table
    from dnnate_core.simulation.results import build_runs_frame
    from dnnate_core.simulation.store import Store

    store = Store()
    store.verify_file()
    runs = store.list_runs()
    if not runs and arguments.format == "table":
        print("There are no runs yet. Start one with `dnnate simulate`.")
    else:
        frame = build_runs_frame(runs) if arguments.format in ("json", "csv") else build_entries_table(runs)
        sys.stdout.write(format_frame(frame, arguments.format))
