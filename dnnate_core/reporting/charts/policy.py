"""Charts of conditional effects and policies. A user's names and labels enter as data, never as expressions."""

import altair as alt
import numpy as np
import pandas as pd

from dnnate_core.array_types import FloatArray
from dnnate_core.reporting.charts.style import (
    BLUE,
    GREY,
    ORANGE,
    apply_style,
    build_bin_frame,
    encode_colours,
    plot_histogram,
    plot_reference_line,
)
from dnnate_core.reporting.charts.template import ChartTemplate

MAX_DRIVERS = 8
INDENT_PIXELS, NODE_PIXELS = 26, 50


def plot_effect_distribution(effects: FloatArray, weights: FloatArray) -> alt.LayerChart:
    shares, edges = np.histogram(effects, 30, weights=100 * weights / weights.sum())
    bars = plot_histogram("Predicted effect", "Percent of rows") + plot_reference_line(
        x=float(np.average(effects, weights=weights))
    )
    template = ChartTemplate.from_chart(apply_style(bars, "Predicted effects around their mean"))
    return template.bind_data(bins=build_bin_frame(shares, edges)).to_chart()


def plot_realised_effects(calibration: pd.DataFrame) -> alt.LayerChart:
    palette = {"Realised, with 95% interval": BLUE, "Predicted": ORANGE}
    realised, predicted = palette
    x = alt.X("quantile:O", title="Quarter of the rows, from the lowest prediction").axis(labelAngle=0)
    base = alt.Chart(calibration).encode(x=x, color=encode_colours("series", palette))
    observed = base.transform_calculate(series=repr(realised))
    tooltip = [alt.Tooltip(f"{name}:Q", format=".3g") for name in ("predicted", "realised", "low", "high")]
    layers = alt.layer(
        observed.mark_circle(size=110, opacity=1).encode(
            y=alt.Y("realised:Q", title="Effect").scale(zero=False), tooltip=tooltip
        ),
        observed.mark_rule(strokeWidth=3).encode(y="low:Q", y2="high:Q"),
        base.transform_calculate(series=repr(predicted))
        .mark_point(shape="diamond", size=90, xOffset=14)
        .encode(y="predicted:Q"),
    )
    return apply_style(layers, "Realised against predicted effects")


def plot_targeting_curve(curve: pd.DataFrame) -> alt.LayerChart:
    base = alt.Chart(curve).encode(
        x=alt.X("share:Q", title="Share treated, highest prediction first").axis(format="%", tickCount=6)
    )
    line = base.mark_line(color=BLUE, strokeWidth=2.5).encode(y=alt.Y("gain:Q", title="Outcome gained a row"))
    band = base.mark_area(color=BLUE, opacity=0.2).encode(y="low:Q", y2="high:Q")
    return apply_style(alt.layer(line, band, plot_reference_line(y=0)), "Gain over treating as many at random")


def plot_drivers(drivers: pd.DataFrame) -> alt.Chart:
    bars = (
        alt.Chart(drivers.head(MAX_DRIVERS))
        .mark_bar(color=BLUE)
        .encode(
            x=alt.X("share:Q", title="Share of the predicted variation").axis(format="%", tickCount=5),
            y=alt.Y("covariate:N", title=None, sort=None).axis(labelLimit=150, labelOverlap=False),
            tooltip=["covariate:N", alt.Tooltip("share:Q", format=".1%")],
        )
    )
    return apply_style(bars, "Covariates behind the differences")


def plot_policy_gains(gains: pd.DataFrame) -> alt.LayerChart:
    """Plot the `gain` of each `policy`, from `gain_low` to `gain_high`."""
    base = alt.Chart(gains).encode(y=alt.Y("policy:N", title=None, sort=None).axis(grid=True, labelOverlap=False))
    points = base.mark_circle(color=BLUE, size=110, opacity=1).encode(
        x=alt.X("gain:Q", title="Profit a row, with 95% interval").scale(padding=12).axis(tickCount=6),
        tooltip=["policy:N", *(alt.Tooltip(f"{name}:Q", format=".3g") for name in ("gain", "gain_low", "gain_high"))],
    )
    rules = base.mark_rule(color=BLUE, strokeWidth=3).encode(x="gain_low:Q", x2="gain_high:Q")
    return apply_style(alt.layer(points, rules, plot_reference_line(x=0)), "Gain over treating everyone", 300)


def plot_tree(nodes: pd.DataFrame) -> alt.LayerChart:
    """Draw the result of `describe_tree_nodes` as an indented outline, which stays legible on a phone."""
    frame = nodes[["label", "decision", "details"]].assign(row=range(len(nodes)), x=8 + INDENT_PIXELS * nodes["depth"])
    parents = [
        max((row for row in range(index) if nodes["depth"][row] < depth), default=0)
        for index, depth in enumerate(nodes["depth"])
    ]
    frame = frame.assign(parent_row=parents, parent_x=frame["x"].to_numpy()[parents])
    frame["details"] = (frame["decision"] + ": ").where(frame["decision"] != "", "") + frame["details"]
    rows = alt.Scale(domain=[len(frame) - 0.3, -0.4], nice=False)
    base = alt.Chart(frame).encode(x=alt.X("x:Q", scale=None), y=alt.Y("row:Q", scale=rows, axis=None))
    connectors = base.mark_rule(color=GREY).encode(x=alt.X("parent_x:Q", scale=None))
    colour = alt.Color("decision:N", legend=None).scale(
        domain=["Treat", "Do not treat", ""], range=[BLUE, ORANGE, GREY]
    )
    layers = alt.layer(
        connectors.encode(x2="x:Q"),
        connectors.encode(y2="parent_row:Q"),
        base.mark_circle(size=150, opacity=1).encode(color=colour),
        base.mark_text(align="left", dx=12, fontSize=14, fontWeight="bold", limit=330).encode(
            text="label:N", color=colour, tooltip="label:N"
        ),
        base.mark_text(align="left", dx=12, dy=17, fontSize=13).encode(text="details:N", color=colour),
    )
    return apply_style(layers, "The tree: follow the answers down", 110 + NODE_PIXELS * len(frame)).configure_view(
        stroke=None
    )
