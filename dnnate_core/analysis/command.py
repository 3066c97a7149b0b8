"""The keyword arguments of `estimate` as a shell command, and their update by a remedy."""

import csv
import io
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from dnnate_core.findings import Remedy

# A remedy extends these lists, and replaces the value of any other option.
CUMULATIVE_OPTIONS = ("exclude", "categorical", "numeric", "missing", "skip_rows")
REPEATED_OPTIONS = ("missing", "by")


def apply_remedy(options: Mapping[str, Any], remedy: Remedy) -> dict[str, Any]:
    """Return the keyword arguments `options` with the changes of `remedy`."""
    updated = dict(options)
    for name, value in remedy.options.items():
        if name == "exclude" and options.get("covariates") is not None:
            updated["covariates"] = [column for column in options["covariates"] if column not in value]
        elif name in CUMULATIVE_OPTIONS:
            updated[name] = list(dict.fromkeys([*(options.get(name) or ()), *value]))
        else:
            updated[name] = value
    return updated


def format_command(file: str, options: Mapping[str, Any], subcommand: str = "estimate") -> str:
    """Return the command with the API's keyword arguments `options`, quoted for a POSIX shell."""
    arguments = ["dnnate", subcommand, f"./{file}" if file.startswith("-") else file]
    for name, value in options.items():
        arguments += _format_option(name, value)
    return shlex.join(arguments)


def join_names(names: Iterable[object]) -> str:
    """Return one line of CSV, so that a name may contain a comma."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()


def split_names(line: str) -> list[str]:
    return [name for row in csv.reader(line.splitlines(), skipinitialspace=True) for name in row if name.strip()]


def _format_option(name: str, value: Any) -> list[str]:
    option, is_list = name.replace("_", "-"), isinstance(value, list | tuple)
    if value is True:
        return [f"--{option}"]
    if value is False or (name == "covariates" and is_list and not value):
        return [f"--no-{option}"]
    if value is None or (is_list and not value):
        return []
    if is_list and name in REPEATED_OPTIONS:
        return [argument for item in value for argument in _format_option(name, item)]
    text = join_names(value) if is_list else str(value)
    return [f"--{option}={text}"] if text.startswith("-") else [f"--{option}", text]
