"""The command-line options that override how a file is read."""

from argparse import ArgumentParser
from dataclasses import fields
from typing import Any

from dnnate_core.analysis.command import CUMULATIVE_OPTIONS, REPEATED_OPTIONS, split_names
from dnnate_core.data.options import ReadOptions


def add_read_options(parser: ArgumentParser) -> None:
    """Add an option for each field of `ReadOptions`, which validates the values."""
    group = parser.add_argument_group("reading the file", "Each is inferred. Where the file is ambiguous, dnnate asks.")
    for option in fields(ReadOptions):
        action: dict[str, Any] = {}
        if option.name in REPEATED_OPTIONS:
            action = {"action": "append"}
        elif option.name in CUMULATIVE_OPTIONS:
            action = {"action": "extend", "type": split_names}
        flag = "--" + option.name.replace("_", "-")
        group.add_argument(flag, metavar=option.metadata["metavar"], help=option.metadata["description"], **action)
