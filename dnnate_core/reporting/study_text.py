"""Cells and their results in words, and the commands that reproduce them."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from math import isfinite
from typing import Any

from dnnate_core.formatting import format_count
from dnnate_core.simulation.cell import CELL_SETTING_NAMES, SETTINGS, Cell
from dnnate_core.simulation.metrics import (
    CoverageVerdict,
    Summary,
    classify_coverage,
    compute_coverage_interval,
    count_successes,
    is_adjusted,
)
from dnnate_core.simulation.results import CellResult
from dnnate_core.simulation.stopping import Precision, RunSize

# The settings that describe a cell even at their defaults.
HEADLINE_SETTINGS = ("d", "model", "propensity", "architecture")
COUNTED_NOUNS = {"n": "row", "d": "covariate"}
# The phrase of any other setting is its label and its value.
SETTING_PHRASES = {
    "design": "{}",
    "protocol": "{}",
    "estimand": "{}",
    "model": "{} outcome",
    "propensity": "{} propensity",
    "l1": "L1 penalty {}",
    "l2": "L2 penalty {}",
    "spoil": "spoiled model: {}",
}
DECIMAL_PLACES = {
    "coverage": 3,
    "adjusted_coverage": 3,
    "centred_coverage": 3,
    "power": 3,
    "model_se_error": 1,
    "mse": 6,
}
VERDICT_LABELS = {
    CoverageVerdict.INSUFFICIENT: "too few to judge",
    CoverageVerdict.UNDECIDED: "undecided",
    CoverageVerdict.BELOW: "short by over a point",
    CoverageVerdict.NOMINAL: "within a point of 95%",
    CoverageVerdict.ABOVE: "above by over a point",
}
MAX_EXTRA_PLACES = 2
VERDICT_HEADLINES = {
    CoverageVerdict.INSUFFICIENT: "Too few replications to judge",
    CoverageVerdict.UNDECIDED: "Not settled yet",
    CoverageVerdict.BELOW: "These intervals miss too often",
    CoverageVerdict.NOMINAL: "These intervals are valid",
    CoverageVerdict.ABOVE: "These intervals are longer than needed",
}
VERDICT_CONCLUSIONS = {
    CoverageVerdict.UNDECIDED: "so it is undecided whether it is within a point of 95%",
    CoverageVerdict.BELOW: "more than a point short of 95%: these intervals miss too often",
    CoverageVerdict.NOMINAL: "which is within a point of 95%",
    CoverageVerdict.ABOVE: "more than a point above 95%: these intervals are longer than they need to be",
}


def format_verdict(summary: Summary) -> str:
    return VERDICT_LABELS[classify_coverage(summary)]


def format_metric(summary: Summary, name: str) -> str:
    """Return a metric with its Monte Carlo standard error, or an empty string if it is not finite."""
    return " ± ".join(format_with_error(summary[name], summary[f"{name}_mcse"], DECIMAL_PLACES.get(name, 4)))


def format_with_error(value: float, mcse: float, places: int) -> list[str]:
    """Return the texts of `value` and `mcse`, without one that is not finite.

    Up to `MAX_EXTRA_PLACES` decimal places are added so that `mcse` does not round to zero. A smaller one is omitted.
    """
    if not isfinite(value):
        return []
    all_places = range(places, places + MAX_EXTRA_PLACES + 1) if isfinite(mcse) else ()
    error_places = next((count for count in all_places if round(mcse, count)), None)
    spec = f"z.{error_places or places}f" if abs(value) < 1e6 else ".2e"
    return [format(number, spec) for number in ([value] if error_places is None else [value, mcse])]


def describe_answer(summary: Summary) -> tuple[str, str]:
    """Return the verdict on the intervals, and the clause that gives its evidence."""
    if not (count := count_successes(summary)):
        return "There is nothing to judge", "no replication has given an interval."
    verdict = classify_coverage(summary)
    evidence = f"{round(summary['coverage'] * count):,} of {count:,} intervals cover the true effect"
    if verdict is not CoverageVerdict.INSUFFICIENT:
        evidence += ", and in the long run {:.1%} to {:.1%} would".format(*compute_coverage_interval(summary))
    return VERDICT_HEADLINES[verdict], f"{evidence}."


def describe_coverage(summary: Summary) -> str:
    """Return the count of covering intervals, the long-run coverage that it implies, and the verdict."""
    if not (count := count_successes(summary)):
        return "No replication has given an interval."
    hit_count = round(summary["coverage"] * count)
    counted = f"{hit_count:,} of {count:,} intervals ({summary['coverage']:.1%}) cover the true effect."
    if (verdict := classify_coverage(summary)) is CoverageVerdict.INSUFFICIENT:
        return f"{counted} That is too few replications to judge."
    if is_adjusted(summary):
        counted += f" Adjusted for the luck of these samples, that is {summary['adjusted_coverage']:.1%}."
    low, high = compute_coverage_interval(summary)
    return f"{counted} The long-run coverage is between {low:.1%} and {high:.1%}, {VERDICT_CONCLUSIONS[verdict]}."


def describe_cell(cell: Cell, names: Iterable[str] | None = None) -> str:
    """Return the settings `names` of a cell. By default, those that distinguish it from any other cell."""
    values = {name: cell.settings[name] for name in (list_identifying_settings(cell) if names is None else names)}
    return ", ".join(describe_setting(name, value) for name, value in values.items() if value is not None)


def describe_setting(name: str, value: Any) -> str:
    """Return a phrase such as "20 covariates" or "dropout 0.25"."""
    if noun := COUNTED_NOUNS.get(name):
        return format_count(value, noun)
    setting = SETTINGS[name]
    return SETTING_PHRASES.get(name, setting.label.lower() + " {}").format(setting.format_label(value))


def find_varying_settings(cells: Sequence[Cell]) -> list[str]:
    return [name for name in CELL_SETTING_NAMES if len({cell.settings[name] for cell in cells} - {None}) > 1]


def label_cells(cells: Sequence[Cell]) -> list[str]:
    """Return labels that distinguish these cells from each other."""
    names = find_varying_settings(cells) or ["architecture" if cells[0].settings["architecture"] else "protocol"]
    return [describe_cell(cell, names) or describe_cell(cell) for cell in cells]


def format_caption(cells: Sequence[Cell]) -> str:
    common_names = [
        name for name in list_identifying_settings(cells[0], "n") if name not in find_varying_settings(cells)
    ]
    truths = {cell.truth for cell in cells}
    truth = f"; true effect {truths.pop():.4f}" if len(truths) == 1 else ""
    return f"{describe_cell(cells[0], common_names)}{truth}. ± is one Monte Carlo standard error."


def collect_warnings(results: Sequence[CellResult]) -> list[str]:
    """Return a line for each cause of failure in each cell, and at most one for the stalled networks of all cells."""
    lines = [
        f"With {label}, {count:,} of {len(result.rows):,} replications failed. {message}"
        for label, result in zip(label_cells([result.cell for result in results]), results, strict=True)
        for message, count in result.failure_counts.items()
    ]
    restart_count, dead_count = (
        sum(int((result.rows[name] > 0).sum()) for result in results if name in result.rows)
        for name in ("restarts", "dead")
    )
    total, notes = f"of {sum(len(result.rows) for result in results):,} replications", []
    if restart_count:
        notes.append(f"In {restart_count:,} {total} a network learnt nothing and was restarted from new weights.")
    if dead_count:
        notes.append(f"In {dead_count:,} {total} the network that was kept predicts a constant.")
    return [*lines, " ".join(notes)] if notes else lines


def format_command(settings: Mapping[str, Any], size: RunSize, *, fresh: bool = False) -> str:
    """Return the shell command that runs the grid of `settings`."""
    name, amount = _convert_size_to_option(size)
    options = [*_format_options(settings), f"--{name}", str(amount), *(["--fresh"] if fresh else [])]
    return shlex.join(["dnnate", "simulate", *options])


def format_power_command(settings: Mapping[str, Any], target_power: float) -> str:
    return shlex.join(["dnnate", "power", *_format_options(settings), "--power", str(target_power)])


def format_python(settings: Mapping[str, Any], size: RunSize, *, fresh: bool = False) -> str:
    """Return the program that runs the grid of `settings`."""
    keywords = {name: values if len(values) > 1 else values[0] for name, values in _select_axes(settings).items()}
    keywords |= dict([_convert_size_to_option(size)]) | ({"fresh": True} if fresh else {})
    arguments = ", ".join(f"{name}={_format_literal(value)}" for name, value in keywords.items())
    return f"import dnnate_core\n\nstudy = dnnate_core.simulate({arguments})\nprint(study.summary)"


def _format_options(settings: Mapping[str, Any]) -> list[str]:
    axes = [(SETTINGS[name], values) for name, values in _select_axes(settings).items()]
    return [text for setting, values in axes for value in values for text in (setting.option, setting.format(value))]


def _convert_size_to_option(size: RunSize) -> tuple[str, float]:
    return ("precision", size.mcse) if isinstance(size, Precision) else ("replications", size)


def _format_literal(value: Any) -> str:
    """Text of several lines, such as a formula design, keeps its lines if a triple-quoted string needs no escapes."""
    if isinstance(value, str) and value.endswith("\n") and "\\" not in value and '"""' not in value:
        return f'"""\n{value}"""'
    return repr(value)


def list_identifying_settings(cell: Cell, *extra_names: str) -> list[str]:
    return [
        name for name in CELL_SETTING_NAMES if name in (*HEADLINE_SETTINGS, *extra_names, *cell.nondefault_settings)
    ]


def _select_axes(settings: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Return the values of the headline settings, and of the others that are not at their defaults."""
    axes = {name: value if isinstance(value, list) else [value] for name, value in settings.items()}
    return {name: axes[name] for name in axes if name in HEADLINE_SETTINGS or axes[name] != [SETTINGS[name].default]}
