"""The curves and the table of a sweep."""

from collections import Counter
from collections.abc import Sequence
from math import nan
from typing import Any

import pandas as pd

from dnnate_core.inference.scores import CRITICAL_VALUE
from dnnate_core.reporting.study_text import format_metric, format_verdict
from dnnate_core.simulation.comparison import compare_results
from dnnate_core.simulation.metrics import (
    METRIC_LABELS,
    compute_coverage_interval,
    is_adjusted,
    select_leading_name,
    summarise_rows,
)
from dnnate_core.simulation.results import CellResult
from dnnate_core.simulation.sweep import METRIC_NAMES, Sweep

CURVE_COLUMNS = ["setting", "label", "series", "segment", "measure", "value", "low", "high", "oracle"]


def build_curves_frame(sweep: Sweep, results: Sequence[CellResult]) -> pd.DataFrame:
    """Return a row for each point and metric, adjusted where that applies, with its 95% Monte Carlo interval.

    A point without an estimate has no row, and starts a new `segment` of its series. The oracle's value is omitted
    beside an adjusted one, from which its sampling noise has been removed already.
    """
    results_by_point, records = dict(sweep.match_results(results)), []
    gap_counts = Counter[str]()
    for point in sweep.points:
        if (result := results_by_point.get(point)) is None:
            gap_counts[point.series] += 1
            continue
        keys = point.value if sweep.is_numeric else point.label, point.label, point.series, gap_counts[point.series]
        summary, oracle = result.summary, summarise_rows(result.rows, result.cell.truth, "oracle")
        for name in METRIC_NAMES:
            leading_name = select_leading_name(summary, name)
            value, half_width = summary[leading_name], CRITICAL_VALUE * summary[f"{leading_name}_mcse"]
            low, high = value - half_width, value + half_width
            if name == "coverage":
                low, high = compute_coverage_interval(summary)
            records.append((*keys, name, value, low, high, nan if is_adjusted(summary, name) else oracle[name]))
    return pd.DataFrame(records, columns=CURVE_COLUMNS)


def build_sweep_table(sweep: Sweep, results: Sequence[CellResult], reference_value: Any) -> pd.DataFrame:
    """Return each point's metrics, and their paired differences from the point of its series at `reference_value`."""
    matches, records = sweep.match_results(results), []
    references = {point.series: result for point, result in matches if point.value == reference_value}
    series_order = [point.series for point in sweep.points]
    has_adjusted = any(is_adjusted(result.summary) for _, result in matches)
    for point, result in sorted(matches, key=lambda match: series_order.index(match[0].series)):
        record, summary = {sweep.label: point.label}, result.summary
        if point.series:
            record[sweep.series_label or "Series"] = point.series
        is_compared = point.value != reference_value and point.series in references
        changes = compare_results(result, references[point.series]) if is_compared else None
        for name in METRIC_NAMES:
            record[METRIC_LABELS[name]] = format_metric(summary, select_leading_name(summary, name))
            change = format_metric(changes, select_leading_name(changes, name)) if changes else ""
            record[f"Change in {METRIC_LABELS[name].split()[-1].lower()}"] = change
        record["Verdict on coverage"] = format_verdict(summary)
        if has_adjusted:
            for name in ("coverage", "bias"):
                text = format_metric(summary, name) if is_adjusted(summary, name) else "the same"
                record[f"Unadjusted {name}"] = text
        records.append(record | {"Replications": f"{len(result.rows):,}"})
    return pd.DataFrame(records)
