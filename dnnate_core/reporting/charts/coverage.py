"""The four charts of one cell's replications. Each takes the cell's `rows` and its true effect."""

from functools import cache
from math import ceil, pi, sqrt
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from dnnate_core.inference.scores import CRITICAL_VALUE
from dnnate_core.reporting.charts import style
from dnnate_core.reporting.charts.style import BLUE, GREY, ORANGE, apply_style, encode_colours, plot_reference_line
from dnnate_core.reporting.charts.template import ChartTemplate, create_placeholder
from dnnate_core.simulation import metrics
from dnnate_core.simulation.metrics import NOMINAL_COVERAGE, compute_hits, extract_estimates

OUTCOME_COLOURS = {"Covered": BLUE, "Missed": ORANGE}
INSET_LEGEND: dict[str, Any] = {"orient": "top-right", "direction": "vertical", "offset": 0}
MAX_INTERVALS, MAX_POINTS = 1000, 150
# Larger t-statistics are counted in the outermost bins.
MAX_T_STATISTIC = 40.0
HISTOGRAM_HEIGHT, INTERVALS_HEIGHT = 275, 520


def plot_estimate_histogram(rows: pd.DataFrame, truth: float) -> ChartTemplate:
    estimates, _ = extract_estimates(rows)
    bins = style.build_bin_frame(*np.histogram(estimates, bins=int(np.clip(sqrt(len(estimates)) * 1.3, 5, 40))))
    return _build_estimate_template().bind_data(bins=bins, truth=style.build_truth_frame(truth))


@cache
def _build_estimate_template() -> ChartTemplate:
    chart = style.plot_histogram("Estimate", "Replications") + style.plot_truth_line()
    return ChartTemplate.from_chart(apply_style(chart, "The estimates, one from each sample", HISTOGRAM_HEIGHT))


def plot_t_histogram(rows: pd.DataFrame, truth: float) -> ChartTemplate:
    estimates, standard_errors = extract_estimates(rows)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.nan_to_num((estimates - truth) / standard_errors).clip(-MAX_T_STATISTIC, MAX_T_STATISTIC)
    # The critical values are bin edges, so that a bin holds only hits or only misses.
    width = CRITICAL_VALUE / (6 if len(t) >= 500 else 3) if np.abs(t).max() < 12 else CRITICAL_VALUE
    edges = width * np.arange(np.floor(min(t.min(), -3.5) / width), ceil(max(t.max(), 3.5) / width) + 1)
    bins = style.build_bin_frame(*np.histogram(t, edges))
    bins["outcome"] = np.where(np.abs(edges[:-1] + width / 2) < CRITICAL_VALUE, *OUTCOME_COLOURS)
    grid = np.linspace(-4, 4, 65)
    normal = pd.DataFrame({"low": grid, "count": len(t) * width * np.exp(-(grid**2) / 2) / sqrt(2 * pi)})
    return _build_t_template().bind_data(bins=bins, normal=normal)


@cache
def _build_t_template() -> ChartTemplate:
    bars = style.plot_histogram("Error, in standard errors", "Replications")
    curve = create_placeholder("normal").mark_line(color=GREY, strokeWidth=2.5).encode(x="low:Q", y="count:Q")
    chart = bars.encode(color=encode_colours("outcome", OUTCOME_COLOURS).legend(**INSET_LEGEND)) + curve
    return ChartTemplate.from_chart(
        apply_style(chart, "Their t-statistics, against the normal curve", HISTOGRAM_HEIGHT)
    )


def build_interval_frame(rows: pd.DataFrame, truth: float, selected_index: int | None = None) -> pd.DataFrame:
    """Return the dataset of `plot_interval_rules`, which highlights the replication `selected_index`."""
    estimates, standard_errors = extract_estimates(rows)
    ranks = (pd.Series(np.abs(estimates - truth)) / standard_errors).rank(method="first")
    indices = rows.loc[rows["estimate"].notna(), "replication"].to_numpy()
    is_selected = indices == selected_index
    return pd.DataFrame(
        {
            "replication": indices,
            "is_selected": is_selected,
            "is_dimmed": is_selected.any() & ~is_selected,
            "low": estimates - CRITICAL_VALUE * standard_errors,
            "high": estimates + CRITICAL_VALUE * standard_errors,
            "outcome": np.where(compute_hits(estimates, standard_errors, truth) == 1, *OUTCOME_COLOURS),
            "rank": (ranks - 0.5) / len(estimates),
        }
    )


def plot_interval_rules(total_thickness: str) -> alt.Chart:
    """Return a selectable rule for each row of the dataset `intervals`. `total_thickness` is a Vega expression."""
    limits = [alt.Tooltip(f"{name}:Q", format=".4f") for name in ("low", "high")]
    thickness = alt.expr(f"clamp({total_thickness} / length(data('intervals')), datum.is_selected ? 6 : 1, 10)")
    return (
        create_placeholder("intervals")
        .mark_rule(strokeWidth=thickness, opacity=alt.expr("datum.is_dimmed ? 0.3 : 1"), cursor="pointer")
        .encode(color=encode_colours("outcome", OUTCOME_COLOURS), tooltip=["replication:Q", *limits])
        .add_params(alt.selection_point(style.SELECTION, fields=["replication"], toggle=False))
    )


def plot_ranked_intervals(rows: pd.DataFrame, truth: float, selected_index: int | None = None) -> ChartTemplate:
    """Return the zip plot of Morris, White and Crowther (2019)."""
    frame = build_interval_frame(rows, truth, selected_index).sort_values("rank")
    is_kept = np.arange(len(frame)) % ceil(len(frame) / MAX_INTERVALS) == 0
    thinned = frame[is_kept | frame["is_selected"]].sort_values("is_selected", kind="stable")
    return _build_ranked_template().bind_data(intervals=thinned, truth=style.build_truth_frame(truth))


@cache
def _build_ranked_template() -> ChartTemplate:
    # The rules touch, so that no click falls between two of them.
    rules = plot_interval_rules("height").encode(
        x=alt.X("low:Q", title="95% interval").scale(zero=False).axis(tickCount=6),
        x2="high:Q",
        y=alt.Y("rank:Q", title="Rank by distance from the truth").axis(format="%").scale(domain=[0, 1]),
    )
    chart = plot_reference_line(y=NOMINAL_COVERAGE) + rules + style.plot_truth_line()
    return ChartTemplate.from_chart(
        apply_style(chart, "The intervals, furthest from the truth on top", INTERVALS_HEIGHT)
    )


def plot_running_coverage(rows: pd.DataFrame, truth: float) -> ChartTemplate:
    hits = compute_hits(*extract_estimates(rows), truth)
    counts = np.unique(np.linspace(min(10, ceil(len(hits) / 10)), len(hits), MAX_POINTS).round().astype(int))
    low, high = metrics.compute_acceptance_band(counts)
    path = pd.DataFrame({"count": counts, "coverage": hits.cumsum()[counts - 1] / counts, "low": low, "high": high})
    low, high = metrics.compute_wilson_interval(float(hits.mean()), len(hits))
    final = pd.DataFrame({"count": [len(hits)], "low": low, "high": high})
    return _build_running_template().bind_data(path=path, final=final)


@cache
def _build_running_template() -> ChartTemplate:
    palette = {"Observed": BLUE, "Range for a valid interval": GREY}
    observed, valid = palette

    def encode_series(dataset_name: str, label: str) -> alt.Chart:
        x = alt.X("count:Q", title="Replications").scale(nice=False).axis(tickMinStep=1, tickCount=6, format=",d")
        colour = encode_colours("series", palette).legend(symbolOpacity=1)
        return create_placeholder(dataset_name).transform_calculate(series=repr(label)).encode(x=x, color=colour)

    y = alt.Y("coverage:Q", title="Coverage so far").scale(zero=False).axis(format=".0%")
    chart = alt.layer(
        encode_series("path", valid).mark_area(opacity=0.25).encode(y="low:Q", y2="high:Q"),
        plot_reference_line(y=NOMINAL_COVERAGE),
        encode_series("path", observed).mark_line(strokeWidth=2.5).encode(y=y),
        encode_series("final", observed).mark_rule(strokeWidth=4).encode(y="low:Q", y2="high:Q"),
    )
    return ChartTemplate.from_chart(apply_style(chart, "Coverage as replications arrive"))
