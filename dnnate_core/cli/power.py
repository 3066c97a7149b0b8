"""`dnnate power`."""

import json
import sys
import textwrap
from argparse import ArgumentParser, Namespace

from dnnate_core.cli.options import add_chart_option, add_executor_options, add_format_option, add_setting
from dnnate_core.simulation.cell import SAMPLE_SIZE, SETTING_GROUPS, SETTINGS
from dnnate_core.simulation.options import POWER


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s --effect E [options]"
    add_setting(parser, POWER, default=POWER.default)
    add_format_option(parser)
    add_chart_option(parser)
    add_executor_options(parser)
    for name, settings in SETTING_GROUPS.items():
        group = parser.add_argument_group(f"{name} settings")
        for setting in settings:
            if setting is not SAMPLE_SIZE:
                add_setting(group, setting, action="append")


def run_command(arguments: Namespace) -> None:
    import pandas as pd

    from dnnate_core.reporting.output import format_csv
    from dnnate_core.reporting.power_text import describe_power_method
    from dnnate_core.reporting.study_latex import wrap_table
    from dnnate_core.studies.sample_size import solve_sample_size

    names = (*SETTINGS, "power", "workers", "scheduler")
    size = solve_sample_size(**{name: value for name, value in vars(arguments).items() if name in names})
    if arguments.chart:
        size.save_chart(arguments.chart)
    if arguments.format == "json":
        print(json.dumps(size.to_dict(), indent=2))
    elif arguments.format == "csv":
        print(format_csv(pd.DataFrame([size.to_dict()])), end="")
    elif arguments.format == "latex":
        record = {
            "Rows": f"{size.n:,}",
            "95% interval": f"{size.n_low:,} to {size.n_high:,}",
            "Power": f"{size.power:.3f}",
        }
        print(wrap_table(pd.DataFrame([record]), f"{size.sentence} {describe_power_method(size)}"), end="")
    else:
        print(size.sentence, textwrap.fill(describe_power_method(size), 100), sep="\n\n")
    for warning in size.warnings:
        print(f"dnnate: {warning}", file=sys.stderr)
