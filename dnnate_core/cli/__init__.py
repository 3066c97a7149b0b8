"""The command line. A command is a module with `add_arguments` and `run_command`, which does the slow imports."""

import argparse
import logging
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from dnnate_core.cli.streams import discard_unwritable_output, is_closed_pipe, prepare_streams, print_error
from dnnate_core.errors import DnnateError, InputError
from dnnate_core.version import __version__

COMMANDS = {
    "app": "open the dashboard (the default)",
    "simulate": "run a Monte Carlo study",
    "power": "find the sample size that detects an effect",
    "tables": "show the paper's 72 cells beside the published values",
    "estimate": "estimate a treatment effect from your own table",
    "policy": "find whom to treat in your own table, and what that is worth",
    "example": "write an example table with a known effect, as CSV",
    "runs": "list the stored runs",
    "export": "write the replications of stored runs",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, suggest_on_error=True, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


class _WarningHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_error(record.getMessage())


def main(argv: Sequence[str] | None = None) -> int:
    prepare_streams()
    logging.getLogger("dnnate").handlers = [_WarningHandler()]
    try:
        arguments = _parse_arguments(list(sys.argv[1:] if argv is None else argv))
        if arguments.command != "app":
            # SIGTERM unwinds the stack as Ctrl-C does, so that the workers are terminated first.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        arguments.run_command(arguments)
        sys.stdout.flush()
    except DnnateError as error:
        print_error(error)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("\ndnnate: Stopped. A study keeps its finished replications, and resumes if repeated.", file=sys.stderr)
        return 130
    except OSError as error:
        if not is_closed_pipe(error):
            print_error(f"{error.filename or 'Input or output failed'}: {error.strerror or error}.")
            return 1
    finally:
        discard_unwritable_output()
    return 0


def _parse_arguments(argv: list[str]) -> argparse.Namespace:
    if not argv or (argv[0].startswith("--") and argv[0] not in ("--help", "--version")):
        argv = ["app", *argv]
    parser = _Parser(prog="dnnate", description="Explore causal inference with neural networks.")
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(dest="command", title="commands")
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=description)
        if name in argv[:1]:
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run_command=module.run_command)
    parser.set_defaults(run_command=_print_version)
    return parser.parse_args(argv)


def _print_version(_: argparse.Namespace) -> None:
    print("dnnate", __version__)
