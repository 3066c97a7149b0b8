"""The charts of the lessons. Their axes are the same in every state of a lesson, so that states can be compared."""

from collections.abc import Mapping
from functools import cache

import altair as alt
import numpy as np
import pandas as pd

from dnnate_core.reporting.charts import style
from dnnate_core.reporting.charts.coverage import build_interval_frame, plot_interval_rules, plot_t_histogram
from dnnate_core.reporting.charts.style import BLUE, GREEN, GREY, ORANGE, PURPLE, YELLOW, apply_style
from dnnate_core.reporting.charts.template import ChartTemplate, create_placeholder

ESTIMATOR_COLOURS = {"estimate": BLUE, "difference": ORANGE, "plugin": PURPLE, "weighting": YELLOW, "oracle": GREEN}
HEIGHT = 410
# The first few intervals are drawn on an axis of this many samples, so that each new one appears beside the last.
MIN_SAMPLE_AXIS_LENGTH = 20

type Domain = tuple[float, float]


def plot_intervals(rows: pd.DataFrame, truth: float, radius: float, selected_index: int | None = None) -> ChartTemplate:
    """Return the intervals in the order of their replications, on an axis that includes `truth` ± `radius`."""
    intervals = build_interval_frame(rows, truth, selected_index)
    return _build_intervals_template(truth, radius).bind_data(intervals=intervals)


@cache
def _build_intervals_template(truth: float, radius: float) -> ChartTemplate:
    x_domain, y_domain = [0, MIN_SAMPLE_AXIS_LENGTH], [truth - radius, truth + radius]
    rules = plot_interval_rules("0.6 * width").encode(
        x=alt.X("replication:Q", title="Sample")
        .scale(domain={"unionWith": x_domain}, nice=False, padding=10)
        .axis(tickMinStep=1, tickCount=10),
        y=alt.Y("low:Q", title="95% interval").scale(domain={"unionWith": y_domain}, nice=False, zero=False),
        y2="high:Q",
    )
    chart = style.plot_reference_line(y=truth) + rules
    return ChartTemplate.from_chart(apply_style(chart, "Intervals around the true effect (dashed)", HEIGHT))


def plot_estimates(
    estimates: Mapping[str, pd.Series], colours: tuple[str, ...], truth: float, radii: Domain
) -> ChartTemplate:
    """Return a strip for each labelled series of `estimates`, on an axis that extends by `radii` around `truth`.

    An estimate beyond the axis is drawn as an arrowhead at its end.
    """
    low, high = domain = truth - radii[0], truth + radii[1]
    strips = (
        pd.DataFrame({"name": label, "value": values, "jitter": style.compute_jitter(values.index.to_series())})
        for label, values in estimates.items()
    )
    points = pd.concat(strips, ignore_index=True).dropna()
    points["position"] = points["value"].clip(low, high)
    points["shape"] = np.select(
        [points["value"] < low, points["value"] > high], ["triangle-left", "triangle-right"], "circle"
    )
    outlier_count = int((points["shape"] != "circle").sum())
    template = _build_estimates_template(tuple(estimates), colours, domain, outlier_count)
    return template.bind_data(points=points, truth=style.build_truth_frame(truth))


@cache
def _build_estimates_template(
    labels: tuple[str, ...], colours: tuple[str, ...], domain: Domain, outlier_count: int
) -> ChartTemplate:
    x_title = f"Estimated effect (arrows: {outlier_count} beyond the axis)" if outlier_count else "Estimated effect"
    label_axis = alt.Axis(labelLimit=200, labelExpr="windowSize()[0] < 600 ? split(datum.label, ' ') : datum.label")
    points = create_placeholder("points").mark_point(filled=True, opacity=0.6)
    points = points.encode(
        x=alt.X("position:Q", title=x_title).scale(domain=domain, nice=False, zero=False, padding=8).axis(tickCount=7),
        y=alt.Y("name:N", title=None, axis=label_axis).scale(domain=list(labels), paddingInner=0.35, paddingOuter=0.1),
        yOffset="jitter:Q",
        color=style.encode_colours("name", dict(zip(labels, colours, strict=False))).legend(None),
        shape=alt.Shape("shape:N").scale(None),
        size=alt.when(alt.datum.shape == "circle").then(alt.value(45)).otherwise(alt.value(170)),
        tooltip=[alt.Tooltip("value:Q", title="Estimate", format=".2f")],
    )
    return ChartTemplate.from_chart(apply_style(points + style.plot_truth_line(), "One dot for each sample", HEIGHT))


def plot_prediction_errors(rows: pd.DataFrame) -> ChartTemplate:
    labels = {"outcome_training_variance": "Training rows", "outcome_validation_variance": "New rows"}
    means = {label: rows[name].mean() if name in rows else None for name, label in labels.items()}
    frame = pd.DataFrame(
        {"rows": label, "error": mean or 0, "text": f"{mean:.2f}" if mean else "not used"}
        for label, mean in means.items()
    )
    base = alt.Chart(frame).encode(
        x=alt.X("rows:N", title=None).scale(domain=list(labels.values())).axis(labelAngle=0, labelOverlap=False),
        y=alt.Y("error:Q", title="Mean squared error").scale(domain={"unionWith": [0, 6]}),
    )
    chart = base.mark_bar(color=GREY) + base.mark_text(color=GREY, dy=-10, fontSize=14).encode(text="text:N")
    return ChartTemplate.from_chart(apply_style(chart, "Error in predicting the outcome", HEIGHT))


def plot_standardised_errors(rows: pd.DataFrame, truth: float) -> ChartTemplate:
    """Return `plot_t_histogram` with a title that stands alone, at the height of the lessons' charts."""
    histogram = plot_t_histogram(rows, truth)
    chart = histogram.chart.properties(title="Valid intervals would follow the curve", height=HEIGHT)
    return ChartTemplate.from_chart(chart).bind_data(**histogram.datasets)
