"""`dnnate tables`."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from dnnate_core.cli.options import add_executor_options, add_format_option, add_fresh_option, add_setting
from dnnate_core.simulation.options import REPLICATIONS


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "With --replications or --fresh, what is missing is computed. All 72 cells take hours of one core."
    add_setting(parser, replace(REPLICATIONS, default="those that are precomputed"))
    add_format_option(parser)
    add_fresh_option(parser)
    add_executor_options(parser)


def run_command(arguments: Namespace) -> None:
    from dnnate_core.paper import tables
    from dnnate_core.paper.published import PUBLISHED_REPLICATIONS, load_published
    from dnnate_core.reporting.output import format_frame
    from dnnate_core.simulation.api import run_cells
    from dnnate_core.simulation.results import load_precomputed_results
    from dnnate_core.simulation.runner import Runner

    if arguments.replications or arguments.fresh:
        count = REPLICATIONS.parse(arguments.replications or PUBLISHED_REPLICATIONS)
        with Runner.open(arguments.workers, arguments.scheduler) as runner:
            results = run_cells(runner, list(load_published()), count, fresh=arguments.fresh)
    else:
        results = load_precomputed_results(load_published())
    if arguments.format in ("json", "csv"):
        sys.stdout.write(format_frame(tables.build_comparison_frame(results), arguments.format))
    else:
        sys.stdout.write(tables.format_document(results, arguments.format))
