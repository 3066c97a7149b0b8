"""The charts of one recomputed replication."""

from typing import NamedTuple

import altair as alt
import numpy as np
import pandas as pd

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.reporting.charts import style
from dnnate_core.reporting.charts.style import BLUE, ORANGE, apply_style, plot_reference_line
from dnnate_core.reporting.charts.template import ChartTemplate
from dnnate_core.simulation.replay import Replay

HEIGHT = 300
MAX_POINTS = 400
TASK_LABELS = {"propensity": "treatment"}
FUNCTION_LABELS = {
    "mu0": "outcome without treatment",
    "tau": "effect of treatment",
    "propensity": "chance of treatment",
}


class ReplayStep(NamedTuple):
    """The charts of one step of an estimate, with a sentence that explains its terms."""

    explanation: str
    charts: list[ChartTemplate]


def plot_replay(replay: Replay) -> dict[str, ReplayStep]:
    """Return by label the steps for which `replay` has data. A constant propensity is not plotted."""
    columns, losses, histogram = replay.columns, replay.validation_losses, replay.score_histogram
    fitted_names = [
        name
        for name in FUNCTION_LABELS
        if {name, f"true_{name}"} <= columns.keys() and (name != "propensity" or np.ptp(columns[name]))
    ]
    steps = {
        "Sample": ReplayStep(
            "A sample has two arms: its treated rows and its untreated rows.", [_plot_sample(columns)]
        ),
        "Training": ReplayStep(
            "An epoch is one pass through the rows. The network is kept as it was at its best epoch.",
            [_plot_losses(task, values) for task, values in losses.items()],
        ),
        "Fit": ReplayStep(
            "Each dot is a row. A perfect fit would put them all on the dashed line.",
            [_plot_predictions(name, columns[f"true_{name}"], columns[name]) for name in fitted_names],
        ),
        "Scores": ReplayStep(
            "A row's score is its predicted effect, plus a correction from its own residual.",
            [_plot_scores(*histogram, replay.estimate.value)] if histogram else [],
        ),
    }
    return {label: step for label, step in steps.items() if step.charts}


def _plot_sample(columns: dict[str, FloatArray]) -> ChartTemplate:
    arms = np.where(columns["treatment"] == 1, "Treated", "Untreated")
    points = alt.Chart(pd.DataFrame({"x": columns["covariate"], "y": columns["outcome"], "arm": arms}))
    points = points.mark_circle(size=25, opacity=0.7).encode(
        x=alt.X("x:Q", title="First covariate"),
        y=alt.Y("y:Q", title="Outcome").scale(zero=False),
        color=style.encode_colours("arm", {"Treated": ORANGE, "Untreated": BLUE}).legend(orient="top", offset=0),
    )
    return ChartTemplate.from_chart(apply_style(points, f"The sample's first {len(arms)} rows", HEIGHT))


def _plot_losses(task: str, losses: FloatArray) -> ChartTemplate:
    frame = pd.DataFrame({"epoch": range(len(losses)), "loss": losses}).iloc[:: 1 + len(losses) // MAX_POINTS]
    x = alt.X("epoch:Q", title="Epoch; the dashed one is the best")
    y = alt.Y("loss:Q", title="Error on held-out rows").scale(type="log", nice=False).axis(format="~g")
    chart = alt.Chart(frame).mark_line(color=BLUE).encode(x=x, y=y) + plot_reference_line(x=int(losses.argmin()))
    return ChartTemplate.from_chart(apply_style(chart, f"Training the {TASK_LABELS.get(task, task)} network", HEIGHT))


def _plot_predictions(name: str, true_values: FloatArray, predictions: FloatArray) -> ChartTemplate:
    frame = pd.DataFrame({"true": true_values, "fitted": predictions})
    x, y = alt.X("true:Q", title="True").scale(zero=False), alt.Y("fitted:Q", title="Fitted").scale(zero=False)
    chart = alt.Chart(frame).mark_circle(size=20, opacity=0.5, color=BLUE).encode(x=x, y=y) + style.plot_diagonal(frame)
    return ChartTemplate.from_chart(apply_style(chart, f"The {FUNCTION_LABELS[name]}", HEIGHT))


def _plot_scores(counts: IndexArray, edges: FloatArray, mean: float) -> ChartTemplate:
    chart = style.plot_histogram("Score; the dashed line is the mean", "Rows") + plot_reference_line(x=mean)
    template = ChartTemplate.from_chart(apply_style(chart, "The estimate is the mean score", HEIGHT))
    return template.bind_data(bins=style.build_bin_frame(counts, edges))
