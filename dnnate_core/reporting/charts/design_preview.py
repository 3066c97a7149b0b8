"""The charts of a formula design's preview."""

from functools import cache

import altair as alt
import numpy as np
import pandas as pd

from dnnate_core.reporting.charts.style import BLUE, ORANGE, apply_style, build_bin_frame, encode_colours
from dnnate_core.reporting.charts.template import ChartTemplate, create_placeholder
from dnnate_core.simulation.design_preview import DesignPreview

HEIGHT = 340
BIN_COUNT = 25
ARM_COLOURS = {"Treated": ORANGE, "Control": BLUE}


def plot_preview_sample(preview: DesignPreview, covariate_name: str) -> ChartTemplate:
    arms = np.where(preview.treatment == 1, "Treated", "Control")
    frame = pd.DataFrame({"covariate": preview.covariates[covariate_name], "outcome": preview.outcome, "arm": arms})
    points = create_placeholder("rows").mark_circle(size=25, opacity=0.7)
    points = points.encode(
        x=alt.X("covariate:Q", title=covariate_name).scale(zero=False),
        y=alt.Y("outcome:Q", title="Outcome").scale(zero=False),
        color=encode_colours("arm", ARM_COLOURS),
    )
    return ChartTemplate.from_chart(apply_style(points, f"A sample of {len(frame)} rows", HEIGHT)).bind_data(rows=frame)


def plot_preview_overlap(preview: DesignPreview) -> ChartTemplate:
    """A mirrored histogram of the true propensity: the treated above the axis, and the controls below it."""
    propensity = preview.population.propensity
    weights = {"Treated": propensity / propensity.sum(), "Control": (propensity - 1) / (1 - propensity).sum()}
    frames = [
        build_bin_frame(*np.histogram(propensity, BIN_COUNT, (0, 1), weights=values)).assign(arm=arm)
        for arm, values in weights.items()
    ]
    return _build_overlap_template().bind_data(bins=pd.concat(frames, ignore_index=True))


@cache
def _build_overlap_template() -> ChartTemplate:
    bars = create_placeholder("bins").mark_bar()
    bars = bars.encode(
        x=alt.X("low:Q", title="True propensity", bin="binned").axis(format=".0%", values=[0, 0.25, 0.5, 0.75, 1]),
        x2="high:Q",
        y=alt.Y("count:Q", title="Share of the arm").axis(labelExpr="format(abs(datum.value), '.0%')").stack(None),
        color=encode_colours("arm", ARM_COLOURS),
    )
    return ChartTemplate.from_chart(apply_style(bars, "Overlap", HEIGHT))
