"""`dnnate example`."""

import sys
from argparse import ArgumentParser, Namespace

from dnnate_core.analysis.example_options import ROWS, SEED
from dnnate_core.cli.options import add_setting


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "The treatment is the column contact, and the outcome is the column spend."
    for setting in (ROWS, SEED):
        add_setting(parser, setting, default=setting.default)


def run_command(arguments: Namespace) -> None:
    from dnnate_core.analysis.example import load_example
    from dnnate_core.reporting.output import format_csv

    sys.stdout.write(format_csv(load_example(arguments.rows, arguments.seed)))
