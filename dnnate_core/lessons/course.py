"""The lessons."""

from collections.abc import Callable

from dnnate_core.lessons import takeaways
from dnnate_core.lessons.lesson import Lesson
from dnnate_core.protocols.rivals import RIVAL_NAMES
from dnnate_core.reporting.charts.lessons import (
    ESTIMATOR_COLOURS,
    plot_estimates,
    plot_intervals,
    plot_prediction_errors,
    plot_standardised_errors,
)
from dnnate_core.reporting.charts.style import SERIES_COLOURS
from dnnate_core.reporting.charts.template import ChartTemplate
from dnnate_core.simulation.results import CellResult

# The paper's designs are barely confounded, so adjusting would show nothing in them.
CONFOUNDED_SETTINGS = {"design": "confounded", "n": 2000}
SCORE_FORMULA = (
    r"\psi_i = \hat\tau(X_i) + \left(\frac{T_i}{\hat p(X_i)} - \frac{1 - T_i}{1 - \hat p(X_i)}\right)"
    r"\left(Y_i - \hat\mu_0(X_i) - \hat\tau(X_i)\,T_i\right)"
)
INTERVAL_FORMULA = r"\text{95\% interval} = \bar\psi \pm 1.96\,\text{sd}(\psi) / \sqrt{n}"
NOTATION = (
    "Y is the outcome, T is 1 for the treated, and X holds the covariates. μ₀ is the outcome without treatment, τ the "
    "effect, and p the chance of treatment; a hat marks a model's prediction. A row's score ψ is its own noisy guess "
    "at the effect, and the estimate is the mean score."
)
METHOD_LABELS = {"crossfit": "Networks", "ols": "Least squares", "lasso": "Lasso", "boosting": "Boosted trees"}


def _create_plotter(radii: tuple[float, float], **labels: str) -> Callable[[CellResult], list[ChartTemplate]]:
    """`labels` has the label of each plotted column of the rows."""
    colours = tuple(ESTIMATOR_COLOURS[name] for name in labels)

    def plot_result(result: CellResult) -> list[ChartTemplate]:
        estimates = {label: result.rows[name] for name, label in labels.items()}
        return [plot_estimates(estimates, colours, result.cell.truth, radii)]

    return plot_result


def _plot_intervals(result: CellResult, selected_index: int | None = None) -> list[ChartTemplate]:
    return [plot_intervals(result.rows, result.cell.truth, 0.36, selected_index)]


def _plot_rivals(*results: CellResult) -> list[ChartTemplate]:
    estimates = {METHOD_LABELS[result.cell.protocol.name]: result.rows["estimate"] for result in results}
    return [plot_estimates(estimates, SERIES_COLOURS, results[0].cell.truth, (0.2, 0.5))]


LESSONS = (
    Lesson(
        name="coverage",
        title="What 95% means",
        question="What does a 95% interval promise?",
        introduction="We invent a world in which we know the true effect of a treatment. Then we draw one sample "
        "after another, and work out an interval from each, as an analyst with only that sample would. Each "
        "round of this is one **replication**.",
        formulas=(SCORE_FORMULA, INTERVAL_FORMULA),
        settings={"d": 5},
        state_label="Rows in each sample",
        states={"1,000": {"n": 1000}, "4,000": {"n": 4000}},
        default_state="1,000",
        plot_result=_plot_intervals,
        describe_result=takeaways.describe_intervals,
        live_replications={"1,000": 100, "4,000": 100},
        has_replay=True,
    ),
    Lesson(
        name="adjustment",
        title="Why adjust",
        question="Why not just compare the treated with the untreated?",
        introduction="In this world, people who would do well anyway are more likely to be treated. That is "
        "**selection**. Each dot is the estimate from one sample: the plain difference in means, or one that "
        "adjusts for the covariates.",
        formulas=(
            r"E[Y \mid T = 1] - E[Y \mid T = 0] = \text{effect on the treated} + \text{selection bias}",
            r"\text{selection bias} = E[Y(0) \mid T = 1] - E[Y(0) \mid T = 0]",
        ),
        settings=CONFOUNDED_SETTINGS,
        state_label="Selection",
        states={"none": {"selection": 0}, "weak": {"selection": 0.25}, "medium": {"selection": 0.5}, "strong": {}},
        default_state="medium",
        plot_result=_create_plotter((0.4, 1.7), difference="Difference in means", estimate="Adjusted"),
        describe_result=takeaways.describe_adjustment,
    ),
    Lesson(
        name="robustness",
        title="Double robustness",
        question="What if one of the two models is wrong?",
        introduction="The **plug-in** predicts each person's outcome with and without treatment. **Inverse weighting** "
        "predicts their chance of treatment, the propensity, and counts unlikely cases more. The **doubly robust** "
        "estimate uses both models, and the **oracle** is given the true ones. A spoiled model ignores the covariates.",
        formulas=(
            r"\text{plug-in} = \text{mean of } \hat\tau(X_i)",
            r"\text{doubly robust} = \text{mean of } \psi_i",
            SCORE_FORMULA,
        ),
        settings=CONFOUNDED_SETTINGS,
        state_label="Spoiled model",
        states={name: {"spoil": name} for name in ("none", "outcome", "propensity", "both")},
        default_state="outcome",
        plot_result=_create_plotter(
            (0.4, 1.7), plugin="Plug-in", weighting="Inverse weighting", estimate="Doubly robust", oracle="Oracle"
        ),
        describe_result=takeaways.describe_robustness,
    ),
    Lesson(
        name="overfitting",
        title="Good network, bad interval",
        question="How can a network that fits well give intervals that miss?",
        introduction="A standard error is built from prediction errors. A large network learns some of the noise in "
        "its training rows, so its errors there are too small. **Cross-fitting** splits the rows into parts, and "
        "predicts each part with networks that were trained on the others.",
        formulas=(SCORE_FORMULA, INTERVAL_FORMULA),
        settings={"d": 100, "model": "nonlinear", "n": 1000},
        state_label="Rows are predicted by",
        states={"a network that saw them": {"architecture": 3}, "networks that did not": {"protocol": "crossfit"}},
        default_state="a network that saw them",
        plot_result=lambda result: [
            plot_prediction_errors(result.rows),
            plot_standardised_errors(result.rows, result.cell.truth),
        ],
        describe_result=takeaways.describe_overfitting,
        live_replications={"networks that did not": 10},
    ),
    Lesson(
        name="limits",
        title="What no method mends",
        question="When can no adjustment find the effect?",
        introduction="Adjusting compares like with like, so it needs two things. There must be **overlap**: treated "
        "and untreated people of every kind. And there must be no **hidden confounder**: something unmeasured that "
        "drives both treatment and outcome. The **oracle** knows the true models, and sees what is hidden.",
        formulas=(r"\text{overlap: } 0 < p(x) < 1", r"\text{no hidden confounder: } Y(0), Y(1) \perp T \mid X"),
        settings=CONFOUNDED_SETTINGS,
        state_label="Problem",
        states={
            "none": {},
            "poor overlap": {"selection": 3},
            "almost no overlap": {"selection": 6},
            "weak hidden confounder": {"confounder": 0.5},
            "strong hidden confounder": {"confounder": 1},
        },
        default_state="weak hidden confounder",
        plot_result=_create_plotter((1.5, 1.5), estimate="Adjusted", oracle="Oracle"),
        describe_result=takeaways.describe_limits,
    ),
    Lesson(
        name="rivals",
        title="When a network is worth it",
        question="When does a network beat least squares?",
        introduction="Least squares takes milliseconds, and assumes that the outcome is a straight-line function of "
        "the covariates. The cross-fitted networks, the lasso and boosted trees learn its shape from the data. All "
        "four get the same samples.",
        formulas=(r"\text{least squares: } \mu_0(x) = a + b'x, \quad \tau(x) = c + d'x", SCORE_FORMULA),
        settings={"protocol": "crossfit"},
        state_label="The outcome follows",
        states={
            "straight lines": {"propensity": "logistic"},
            "many small interactions": {"d": 100, "model": "nonlinear", "propensity": "logistic"},
            "thresholds that also drive treatment": {"design": "sparse"},
        },
        default_state="thresholds that also drive treatment",
        plot_result=_plot_rivals,
        describe_result=takeaways.describe_rivals,
        live_replications={
            "straight lines": 8,
            "many small interactions": 4,
            "thresholds that also drive treatment": 4,
        },
        rival_protocols=RIVAL_NAMES,
        precomputed_replications=30,
    ),
)
