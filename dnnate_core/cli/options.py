"""Options that several commands share."""

import os
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from dnnate_core.errors import InputError
from dnnate_core.reporting.image_formats import get_image_format
from dnnate_core.settings import Setting
from dnnate_core.simulation.options import WORKERS


class ArgumentContainer(Protocol):
    """A parser or one of its argument groups."""

    @property
    def add_argument(self) -> Callable[..., Any]: ...


def add_setting(parser: ArgumentContainer, setting: Setting, **argument_options: Any) -> None:
    """Add the setting's option. Its value stays text, and is validated where the API's values are."""
    default = "" if setting.default is None else f" Default: {setting.default}."
    values = setting.describe_values()
    text = f"{setting.description} {values[0].upper()}{values[1:]}.{default}".replace("%", "%%")
    parser.add_argument(setting.option, metavar=setting.name.split("_")[-1][0].upper(), help=text, **argument_options)


def add_format_option(parser: ArgumentParser, default: str = "table") -> None:
    parser.add_argument(
        "--format", choices=("table", "json", "csv", "latex"), default=default, help=f"Default: {default}."
    )


def add_chart_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--chart", metavar="FILE", type=_parse_chart_path, help="Save the charts as .png, .svg or .pdf."
    )


def _parse_chart_path(text: str) -> Path:
    """Reject a path that cannot be written before the work, which may be long."""
    path = Path(os.path.expanduser(text))  # noqa: PTH111 - `Path.expanduser` raises for an unknown user.
    try:
        get_image_format(path)
    except InputError as error:
        raise ArgumentTypeError(str(error).removesuffix(".")) from None
    if path.is_dir() or not path.parent.is_dir():
        raise ArgumentTypeError(f"{path} cannot be written: give the name of a file in a directory that exists")
    return path


def add_executor_options(parser: ArgumentParser) -> None:
    add_setting(parser, WORKERS)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="Compute on the Dask cluster with this scheduler.")


def add_fresh_option(parser: ArgumentParser) -> None:
    parser.add_argument("--fresh", action="store_true", help="Compute instead of reading the precomputed replications.")
