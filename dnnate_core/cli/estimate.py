"""`dnnate estimate`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dnnate_core.analysis.command import split_names
from dnnate_core.analysis.prestart import prestart_fit_workers
from dnnate_core.analysis.settings import CHECK_COVERAGE, QUANTILES, SEED
from dnnate_core.cli.options import add_format_option, add_setting
from dnnate_core.cli.read_options import add_read_options
from dnnate_core.cli.remedies import format_refusal
from dnnate_core.cli.sampling_options import add_sampling_options
from dnnate_core.errors import InputError
from dnnate_core.findings import FindingsError
from dnnate_core.formatting import format_list
from dnnate_core.paths import expand_path
from dnnate_core.simulation.cell import ESTIMAND
from dnnate_core.simulation.options import WORKERS

if TYPE_CHECKING:
    from dnnate_core.analysis.policy import PolicyResult
    from dnnate_core.analysis.result import Analysis

SETTINGS = (ESTIMAND, SEED, QUANTILES, CHECK_COVERAGE, WORKERS)
NON_OPTIONS, OUTPUT_OPTIONS = ("file", "command", "run_command", "version"), ("format", "report", "scores")
FLAG: dict[str, Any] = {"action": "store_const", "const": True}
NAME_LIST: dict[str, Any] = {"action": "extend", "type": split_names, "metavar": "A,B"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE --treatment COL --outcome COL [options]"
    parser.add_argument("file", metavar="FILE", help="A text, spreadsheet, Stata, SPSS, SAS or Parquet table.")
    parser.add_argument("--treatment", metavar="COL", required=True, help="The column that says who was treated.")
    parser.add_argument("--outcome", metavar="COL", required=True, help="A column of numbers, or of two levels.")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--covariates",
        **NAME_LIST,
        help="Columns that were fixed before the treatment. Put a name that holds a comma in double quotes. "
        "Without a choice of covariates, the columns are listed.",
    )
    choice.add_argument("--all-covariates", **FLAG, help="Adjust for every other column.")
    choice.add_argument(
        "--no-covariates", action="store_const", dest="covariates", const=[], help="Adjust for nothing."
    )
    parser.add_argument("--exclude", **NAME_LIST, help="Columns to leave out of the covariates.")
    parser.add_argument("--treated", metavar="LEVEL", help="The treated level, if the labels leave a doubt.")
    parser.add_argument("--control", metavar="LEVEL", help="The level to compare it with.")
    add_sampling_options(parser)
    parser.add_argument(
        "--by",
        action="append",
        metavar="COL",
        help="Also give the effects by this covariate's levels or quantiles. It can be repeated.",
    )
    parser.add_argument("--allow-extrapolation", **FLAG, help="Give a labelled estimate despite poor overlap.")
    parser.add_argument(
        "--cross-check",
        **NAME_LIST,
        help="Also estimate the effect with lasso, boosting or MODULE:OBJECT. Least squares is always included.",
    )
    for setting in SETTINGS:
        add_setting(parser, setting)
    add_read_options(parser)
    add_format_option(parser)
    parser.add_argument("--report", metavar="FILE", type=Path, help="Write a self-contained HTML report.")
    parser.add_argument("--scores", metavar="FILE", type=Path, help="Write each row's predictions and score as CSV.")


def run_command(arguments: Namespace) -> None:
    validate_outputs([Path(arguments.file)], [arguments.report, arguments.scores])
    prestart_fit_workers()  # Before the slow imports.
    with explain_refusals(arguments):
        analysis = run_analysis(arguments)
    write_outputs(analysis, arguments)
    _print_analysis(analysis, arguments.format)
    print_notes(analysis, arguments.format)


def run_analysis(arguments: Namespace, other_options: Collection[str] = ()) -> Analysis:
    """Call the API with the options that the user gave, except for the outputs and `other_options`."""
    from dnnate_core.analysis.api import estimate

    options, excluded = _collect_options(arguments), (*OUTPUT_OPTIONS, *other_options)
    return estimate(arguments.file, **{name: value for name, value in options.items() if name not in excluded})


@contextmanager
def explain_refusals(arguments: Namespace) -> Iterator[None]:
    """Add to the API's errors the commands that resolve them."""
    from dnnate_core.data.arms import LevelsError

    try:
        yield
    except LevelsError as error:
        raise InputError(f"{error.message} Use --treated LEVEL and --control LEVEL.") from None
    except FindingsError as error:
        raise InputError(
            format_refusal(error, arguments.file, _collect_options(arguments), arguments.command)
        ) from None


def write_outputs(analysis: Analysis, arguments: Namespace, policy: PolicyResult | None = None) -> None:
    """Call this before printing, so that the files are written even if standard output is closed."""
    from dnnate_core.reporting.output import format_csv

    if arguments.report:
        write_file(arguments.report, analysis.report(policy=policy))
    if arguments.scores:
        write_file(arguments.scores, format_csv(analysis.scores))


def print_notes(analysis: Analysis, output_format: str) -> None:
    from dnnate_core.reporting.analysis_text import COVARIATE_TIMING_NOTE

    if names := analysis.covariates:
        print(f"dnnate: Covariates: {format_list(names, len(names))}. {COVARIATE_TIMING_NOTE}", file=sys.stderr)
    for warning in analysis.warnings:
        print(f"dnnate: {warning}", file=sys.stderr)
    if output_format in ("csv", "latex"):
        print("dnnate: Assumptions:", *analysis.assumptions.values(), file=sys.stderr)


def _collect_options(arguments: Namespace) -> dict[str, Any]:
    """Return the options that the user gave. An option's `dest` is its API keyword, and its default is None."""
    options = {name: value for name, value in vars(arguments).items() if value is not None and name not in NON_OPTIONS}
    if options["format"] == "table":
        del options["format"]
    return options


def _print_analysis(analysis: Analysis, output_format: str) -> None:
    import pandas as pd

    from dnnate_core.reporting.output import format_frame

    if output_format == "table":
        print(analysis.summary(), flush=True)
        return
    record = analysis.to_dict()
    tables = [each.table.assign(covariate=each.covariate, p_value=each.p_value) for each in analysis.groupings]
    frames = {"groups": pd.concat(tables, ignore_index=True)} if tables else {}
    if analysis.coverage:
        frames["coverage_check"] = pd.DataFrame([analysis.coverage.summary])
    if output_format == "json":
        record |= {name: json.loads(format_frame(frame, "json")) for name, frame in frames.items()}
        record |= {"groups_p_value": analysis.groups.p_value} if analysis.groups else {}
        record |= {"coverage_check": record["coverage_check"][0]} if analysis.coverage else {}
        print(json.dumps(record, indent=2))
    else:
        del record["cross_checks"], record["warnings"], record["findings"], record["assumptions"]
        if len(analysis.cross_checks) > 1:
            frames["cross_checks"] = pd.DataFrame(check.to_dict() for check in analysis.cross_checks)
        print(
            *(format_frame(frame, output_format) for frame in (pd.DataFrame([record]), *frames.values())),
            sep="\n",
            end="",
        )


def validate_outputs(sources: list[Path], requested_outputs: list[Path | None]) -> None:
    """Raise `InputError` for an unwritable path now, because the fit may be long."""
    outputs = [path for path in requested_outputs if path]
    for index, path in enumerate(outputs):
        if any(path.resolve() == expand_path(other).resolve() for other in (*sources, *outputs[:index])):
            raise InputError(f"{path} is given twice, and would be overwritten. Choose another name for the output.")
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"{path} cannot be written. Give the name of a file in a directory that exists.")


def write_file(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
