"""Charts of one analysis. A user's names and labels enter as data, never as field names or expressions."""

import altair as alt
import pandas as pd

from dnnate_core.reporting.charts.style import BLUE, GREY, ORANGE, apply_style, encode_colours, plot_reference_line

MAX_FEATURES = 20
LABEL_WIDTH, ROW_HEIGHT = 150, 24


def plot_overlap(histogram: pd.DataFrame, treated: str, control: str) -> alt.Chart:
    """A mirrored histogram: the treated above the axis, and the controls below it."""
    arms = {"treated": f"Treated: {treated}", "control": f"Control: {control}"}
    frame = histogram.assign(
        arm=histogram["arm"].map(arms),
        share=histogram["share"].where(histogram["arm"] == "treated", -histogram["share"]),
    )
    bars = (
        alt.Chart(frame)
        .mark_bar()
        .encode(
            x=alt.X("low:Q", title="Estimated chance of treatment", bin="binned").axis(format="~%", tickCount=6),
            x2="high:Q",
            y=alt.Y("share:Q", title="Share of the arm").axis(labelExpr="format(abs(datum.value), '.0%')").stack(None),
            color=encode_colours("arm", dict(zip(arms.values(), (BLUE, ORANGE), strict=True))),
            tooltip=["arm:N", "rows:Q"],
        )
    )
    return apply_style(bars, "Chance of treatment, by arm", 320)


def plot_balance(differences: pd.DataFrame, limit: float) -> alt.LayerChart:
    largest, stages = differences.head(MAX_FEATURES), {"before": "Before weighting", "after": "After"}
    frame = largest.rename(columns=stages).melt("feature", var_name="stage", value_name="difference")
    points = (
        alt.Chart(frame.assign(difference=frame["difference"].abs()))
        .mark_point(filled=True, size=80, opacity=0.9)
        .encode(
            x=alt.X("difference:Q", title="Standardised difference").axis(tickCount=6),
            y=_encode_rows("feature"),
            color=encode_colours("stage", dict(zip(stages.values(), (ORANGE, BLUE), strict=True))),
            shape=alt.Shape("stage:N", title=None).scale(domain=list(stages.values()), range=["diamond", "circle"]),
            tooltip=["feature:N", "stage:N", alt.Tooltip("difference:Q", format=".3f")],
        )
    )
    suffix = f": the {MAX_FEATURES} largest of {len(differences):,}" if len(differences) > MAX_FEATURES else ""
    return apply_style(
        plot_reference_line(x=limit) + points, f"Covariate balance{suffix}", max(320, 160 + ROW_HEIGHT * len(largest))
    )


def plot_calibration(bins: pd.DataFrame, title: str) -> alt.LayerChart:
    base = alt.Chart(bins).encode(x=alt.X("predicted:Q", title="Predicted").scale(zero=False).axis(tickCount=6))
    y = alt.Y("observed:Q", title="Observed, with 95% interval").scale(zero=False)
    diagonal = base.mark_line(color=GREY, strokeDash=[6, 4]).encode(y="predicted:Q")
    points = base.mark_circle(color=BLUE, size=70, opacity=1).encode(
        y=y, tooltip=[alt.Tooltip(f"{name}:Q", format=".4g") for name in ("predicted", "observed")]
    )
    return apply_style(alt.layer(points, diagonal, base.mark_rule(color=BLUE).encode(y="low:Q", y2="high:Q")), title)


def plot_group_effects(effects: pd.DataFrame, title: str, overall_effect: float) -> alt.LayerChart:
    """One interval for each `group`, with a dashed line at `overall_effect`."""
    base = alt.Chart(effects[["group", "estimate", "ci_low", "ci_high"]]).encode(y=_encode_rows("group"))
    points = base.mark_circle(color=BLUE, size=110, opacity=1).encode(
        x=alt.X("estimate:Q", title="Effect, with 95% interval").scale(zero=False, padding=12).axis(tickCount=6),
        tooltip=["group:N", *(alt.Tooltip(f"{name}:Q", format=".4g") for name in ("estimate", "ci_low", "ci_high"))],
    )
    rules = base.mark_rule(color=BLUE, strokeWidth=3).encode(x="ci_low:Q", x2="ci_high:Q")
    return apply_style(alt.layer(points, rules, plot_reference_line(x=overall_effect)), title, 130 + 40 * len(effects))


def plot_contours(frame: pd.DataFrame, robustness: float) -> alt.LayerChart:
    """Each curve is labelled where it crosses the diagonal, on which the robustness value lies."""
    colour = alt.when(alt.datum.bound == 0).then(alt.value(ORANGE)).otherwise(alt.value(BLUE))
    axis, scale = alt.Axis(format=".0%", tickCount=6), alt.Scale(domain=[0, frame["cf_d"].max()], nice=False)
    x = alt.X("cf_d:Q", title="Confounder's share of the treatment weights").axis(axis).scale(scale)
    y = alt.Y("cf_y:Q", title="Its share of the unexplained outcome").axis(axis).scale(scale)
    lines = alt.Chart(frame).mark_line(strokeWidth=2.5).encode(x=x, y=y, detail="bound:N", color=colour)
    crossings = frame.loc[(frame["cf_d"] - frame["cf_y"]).abs().groupby(frame["bound"]).idxmin()]
    labels = alt.Chart(crossings).mark_text(align="left", dx=8, dy=-10, fontSize=13, fontWeight="bold")
    point = alt.Chart(pd.DataFrame({"cf_d": [robustness], "cf_y": [robustness]}))
    layers = labels.encode(x=x, y=y, text="label:N", color=colour), point.mark_circle(color=ORANGE, size=130, opacity=1)
    return apply_style(lines + layers[0] + layers[1].encode(x=x, y=y), "The effect under a hidden confounder", 400)


def _encode_rows(field: str) -> alt.Y:
    return alt.Y(f"{field}:N", title=None, sort=None).axis(labelLimit=LABEL_WIDTH, labelOverlap=False, grid=True)
