"""A refusal on the command line: its message, and a command to paste for each remedy."""

from collections.abc import Mapping
from typing import Any

from dnnate_core.analysis.command import apply_remedy, format_command
from dnnate_core.findings import FindingsError


def format_refusal(error: FindingsError, file: str, options: Mapping[str, Any], subcommand: str = "estimate") -> str:
    """`options` are those that the user gave, by keyword. Each command repeats them with one remedy applied."""
    commands = [
        f"{remedy.label}:\n  {format_command(file, apply_remedy(options, remedy), subcommand)}"
        for remedy in error.remedies
    ]
    return "\n\n".join([error.message, *commands])
