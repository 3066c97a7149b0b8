"""A metric against the setting that a sweep varies."""

import json
from functools import lru_cache
from itertools import cycle
from typing import Any

import altair as alt
import pandas as pd

from dnnate_core.reporting.charts.style import GREY, SERIES_COLOURS, apply_style, encode_colours, plot_reference_line
from dnnate_core.reporting.charts.template import ChartTemplate, create_placeholder
from dnnate_core.simulation.metrics import METRIC_LABELS, NOMINAL_COVERAGE
from dnnate_core.simulation.sweep import METRIC_NAMES, Sweep

TARGET_VALUES = {"coverage": NOMINAL_COVERAGE, "bias": 0.0}
# Positive values that span this ratio get a logarithmic axis.
MIN_LOG_RATIO = 20
BASE_HEIGHT, LEGEND_ROW_HEIGHT, CATEGORY_LABEL_HEIGHT = 335, 20, 20


def plot_curves(sweep: Sweep, curves: pd.DataFrame) -> dict[str, ChartTemplate]:
    """Return a chart of each metric in `curves`, which `build_curves_frame` builds."""
    labels = sweep.value_labels
    positions = tuple(labels if sweep.is_numeric else labels.values())
    series = tuple(dict.fromkeys(point.series for point in sweep.points))
    missing = [position for position in positions if position not in set(curves["setting"])]
    charts = {}
    for metric in METRIC_NAMES:
        template = _build_template(metric, sweep.label, positions, tuple(labels.values()), series, sweep.series_label)
        points = curves[curves["measure"] == metric]
        charts[metric] = template.bind_data(points=points, missing=pd.DataFrame({"setting": missing}))
    return charts


@lru_cache(maxsize=64)
def _build_template(
    metric: str,
    x_title: str,
    positions: tuple[Any, ...],
    labels: tuple[str, ...],
    series: tuple[str, ...],
    series_title: str,
) -> ChartTemplate:
    is_numeric, has_legend = positions != labels, any(series)
    x = _encode_numbers(x_title, positions, labels) if is_numeric else _encode_categories(x_title, labels)
    colour = encode_colours("series", dict(zip(series, cycle(SERIES_COLOURS))), series_title or None)
    is_legend_inline = sum(len(name) + 4 for name in series) <= 30
    legend_columns = len(series) if is_legend_inline else 1
    colour = colour.legend(symbolOpacity=1, columns=legend_columns, offset=8) if has_legend else colour.legend(None)
    base = create_placeholder("points").encode(x=x, color=colour)
    y = alt.Y("value:Q", title=None).scale(zero=False).axis(format="~%" if metric == "coverage" else "~g", tickCount=5)
    number_format = ".1%" if metric == "coverage" else ".3~g"
    titles = {"value": METRIC_LABELS[metric], "low": "95% band from", "high": "95% band to"}
    tooltip = [alt.Tooltip("label:N", title=x_title)]
    tooltip += [alt.Tooltip(f"{name}:Q", title=title, format=number_format) for name, title in titles.items()]
    layers = [plot_reference_line(y=TARGET_VALUES[metric])] if metric in TARGET_VALUES else []
    if is_numeric:
        segments = base.encode(detail="segment:N")
        layers += [
            segments.mark_area(opacity=0.15).encode(y="low:Q", y2="high:Q"),
            segments.mark_line(strokeDash=[2, 3], strokeWidth=2).encode(y="oracle:Q"),
            segments.mark_line(strokeWidth=2.5).encode(y="value:Q"),
        ]
    elif has_legend:
        base = base.encode(xOffset=alt.XOffset("series:N").scale(domain=list(series)))
    layers += [
        base.mark_rule(strokeWidth=2, opacity=0.45).encode(y="low:Q", y2="high:Q"),
        base.mark_circle(size=60, opacity=1).encode(y=y, tooltip=tooltip),
        create_placeholder("missing")
        .mark_text(text="no result yet", color=GREY, angle=270, fontSize=13, y=alt.expr("height / 2"))
        .encode(x=x),
    ]
    legend_rows = (len(series) // legend_columns + bool(series_title)) if has_legend else 0
    height = BASE_HEIGHT + LEGEND_ROW_HEIGHT * legend_rows + (0 if is_numeric else CATEGORY_LABEL_HEIGHT)
    return ChartTemplate.from_chart(apply_style(alt.layer(*layers), METRIC_LABELS[metric], height))


def _encode_numbers(title: str, values: tuple[float, ...], labels: tuple[str, ...]) -> alt.X:
    """Each value has a tick, with its exact label."""
    is_logarithmic = values[0] > 0 and values[-1] >= MIN_LOG_RATIO * values[0]
    label_expression = f"{json.dumps(labels)}[indexof({json.dumps(values)}, datum.value)]"
    return (
        alt.X("setting:Q", title=f"{title} (log scale)" if is_logarithmic else title)
        .scale(type="log" if is_logarithmic else "linear", domain=[values[0], values[-1]], nice=False, padding=12)
        .axis(values=list(values), labelExpr=label_expression, labelOverlap="greedy", labelSeparation=4, grid=False)
    )


def _encode_categories(title: str, labels: tuple[str, ...]) -> alt.X:
    angle = 0 if sum(len(label) + 2 for label in labels) <= 26 else -40
    scale = alt.Scale(domain=list(labels), type="band", padding=0.4)
    return alt.X("setting:N", title=title, scale=scale).axis(labelAngle=angle, labelLimit=130, labelOverlap=False)
