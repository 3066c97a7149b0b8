"""The findings of a sweep in words."""

from collections.abc import Sequence
from math import comb
from statistics import NormalDist

from dnnate_core.simulation.comparison import compare_results
from dnnate_core.simulation.metrics import (
    METRIC_LABELS,
    MIN_VERDICT_REPLICATIONS,
    CoverageVerdict,
    classify_coverage,
    count_successes,
    select_leading_name,
)
from dnnate_core.simulation.results import CellResult
from dnnate_core.simulation.sweep import METRIC_NAMES, Sweep, SweepPoint

type Member = tuple[SweepPoint, CellResult]


def describe_sweep(sweep: Sweep, results: Sequence[CellResult]) -> list[str]:
    """Return a sentence on each series with two points that can be judged, starting with the lowest coverage.

    A numeric setting is compared between its smallest and its largest value, and any other between each metric's
    extremes. A change is reported only if it exceeds Monte Carlo error.
    """
    groups: dict[str, list[Member]] = {}
    for point, result in _select_judged(sweep, results):
        groups.setdefault(point.series, []).append((point, result))
    ranked = sorted(groups.values(), key=lambda members: min(_get_value(member, "coverage") for member in members))
    return [_describe_series(sweep, members) for members in ranked if len(members) > 1]


def describe_sweep_status(sweep: Sweep, results: Sequence[CellResult]) -> str:
    """Return the number of points that clearly undercover, and of those that cannot be judged."""
    judged, sentences = _select_judged(sweep, results), []
    if below := [point for point, result in judged if classify_coverage(result.summary) is CoverageVerdict.BELOW]:
        labels = [label for label in sweep.value_labels.values() if label in {point.label for point in below}]
        sentences.append(
            f"Coverage is clearly short of 95% where {_decapitalise(sweep.label)} is {' or '.join(labels)} "
            f"({len(below)} of {len(sweep.points)} points)."
        )
    elif judged:
        sentences.append("No point is clearly short of 95%.")
    if unjudged_count := len(sweep.points) - len(judged):
        sentences.append(
            f"With under {MIN_VERDICT_REPLICATIONS} results so far, {unjudged_count} of {len(sweep.points)} points "
            "cannot be judged."
        )
    return " ".join(sentences)


def _select_judged(sweep: Sweep, results: Sequence[CellResult]) -> list[Member]:
    matches = sweep.match_results(results)
    return [(point, result) for point, result in matches if count_successes(result.summary) >= MIN_VERDICT_REPLICATIONS]


def _describe_series(sweep: Sweep, members: list[Member]) -> str:
    first, last, name = members[0][0], members[-1][0], _decapitalise(sweep.label)
    if sweep.is_numeric:
        opening = f"As {name} goes from {first.label} to {last.label}"
    else:
        opening = f"Across {len(members)} choices of {name}"
    if first.series:
        opening += f" ({_decapitalise(sweep.series_label)}: {first.series})"
    coverage, bias, length = (_describe_change(members, metric, sweep.is_numeric) for metric in METRIC_NAMES)
    return f"{opening}, {coverage}, {bias}, and {length}."


def _describe_change(members: list[Member], metric: str, is_ordered: bool) -> str:
    if not is_ordered:
        members = sorted(members, key=lambda member: _get_value(member, metric))
    first, last, label = members[0], members[-1], METRIC_LABELS[metric].lower()
    differences = compare_results(last[1], first[1])
    leading_name = select_leading_name(differences, metric)
    # The extremes are selected from all pairs, so their test has Bonferroni's correction.
    critical_value = NormalDist().inv_cdf(1 - 0.025 / (1 if is_ordered else comb(len(members), 2)))
    if not abs(differences[leading_name]) > critical_value * differences[f"{leading_name}_mcse"]:
        return f"{label} shows no clear change"
    start, end = _format_pair(_get_value(first, metric), _get_value(last, metric), metric)
    if is_ordered:
        return f"{label} goes from {start} to {end}"
    return f"{label} ranges from {start} ({first[0].label}) to {end} ({last[0].label})"


def _format_pair(start: float, end: float, metric: str) -> tuple[str, str]:
    """Add decimal places until the two texts differ."""
    min_places, kind = (1, "%") if metric == "coverage" else (3, "f")
    specs = [f"z.{places}{kind}" for places in range(min_places, min_places + 4)]
    spec = next((spec for spec in specs if format(start, spec) != format(end, spec)), specs[-1])
    return format(start, spec), format(end, spec)


def _get_value(member: Member, metric: str) -> float:
    summary = member[1].summary
    return summary[select_leading_name(summary, metric)]


def _decapitalise(label: str) -> str:
    """A label that starts with a symbol, such as L1, is unchanged."""
    return label[0].lower() + label[1:] if label[1:2].islower() else label
