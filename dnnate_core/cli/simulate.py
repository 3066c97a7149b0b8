"""`dnnate simulate`."""

import sys
import textwrap
from argparse import ArgumentParser, Namespace

from dnnate_core.cli.options import (
    add_chart_option,
    add_executor_options,
    add_format_option,
    add_fresh_option,
    add_setting,
)
from dnnate_core.simulation.cell import SETTING_GROUPS, SETTINGS
from dnnate_core.simulation.grid import build_grid
from dnnate_core.simulation.options import PRECISION, REPLICATIONS
from dnnate_core.simulation.user_settings import load_user_settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [options]"
    parser.epilog = (
        "A setting that is given several times makes a grid: --protocol crossfit --protocol ols. "
        "--protocol MODULE:OBJECT runs an estimator of your own, and --design FILE.toml or MODULE:OBJECT a design."
    )
    add_setting(parser, REPLICATIONS)
    add_setting(parser, PRECISION)
    add_format_option(parser)
    add_chart_option(parser)
    add_fresh_option(parser)
    add_executor_options(parser)
    for name, settings in SETTING_GROUPS.items():
        group = parser.add_argument_group(f"{name} settings")
        for setting in settings:
            add_setting(group, setting, action="append")


def run_command(arguments: Namespace) -> None:
    cells = build_grid(**load_user_settings({name: getattr(arguments, name) for name in SETTINGS}))

    from dnnate_core.paper.tables import build_annotated_table
    from dnnate_core.reporting.adjustment_text import explain_adjustment
    from dnnate_core.reporting.naive_text import describe_naive_coverage
    from dnnate_core.reporting.output import format_frame, format_table
    from dnnate_core.reporting.study_text import collect_warnings, format_caption
    from dnnate_core.simulation.api import resolve_size, run_cells
    from dnnate_core.simulation.runner import Runner
    from dnnate_core.studies.study import DIFFERENCES_CAPTION, Study

    size = resolve_size(arguments.replications, arguments.precision)
    with Runner.open(arguments.workers, arguments.scheduler) as runner:
        results = run_cells(runner, cells, size, fresh=arguments.fresh)
    for warning in collect_warnings(results):
        print(f"dnnate: {warning}", file=sys.stderr)
    for traceback in dict.fromkeys(filter(None, (result.first_traceback for result in results))):
        print(traceback, file=sys.stderr)
    study = Study(tuple(results))
    if arguments.chart:
        study.save_chart(arguments.chart)
    if arguments.format != "table":
        print(
            study.to_latex() if arguments.format == "latex" else format_frame(study.summary, arguments.format), end=""
        )
        return
    print(format_caption(cells), format_table(build_annotated_table(results)), sep="\n\n", end="")
    if not study.differences.empty:
        print(f"\n{DIFFERENCES_CAPTION}\n\n{format_table(study.differences)}", end="")
    if len(results) == 1 and (naive_text := describe_naive_coverage(results[0])):
        print(f"\n{textwrap.fill(naive_text, 100)}")
    if explanation := explain_adjustment([result.summary for result in results]):
        print(f"\n{textwrap.fill(explanation, 100)}")
