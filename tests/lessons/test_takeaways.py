"""What each state of each lesson says about its precomputed samples, and how it draws them."""

from dataclasses import replace

import pytest

from dnnate_core.lessons.course import LESSONS
from dnnate_core.lessons.takeaways import Conclusion
from dnnate_core.simulation.results import load_precomputed_results

LESSONS_BY_NAME = {lesson.name: lesson for lesson in LESSONS}
# In the order of each lesson's states.
EXPECTED_CONCLUSIONS = {
    "coverage": ["NOMINAL_COUNT"] * 2,
    "adjustment": ["NO_SELECTION", *["SELECTION_BIAS"] * 3],
    "robustness": ["BOTH_MODELS_FIT", "OUTCOME_MODEL_SPOILED", "PROPENSITY_SPOILED", "BOTH_MODELS_SPOILED"],
    "overfitting": ["STANDARD_ERROR_TOO_SMALL", "HELD_OUT_ERRORS"],
    "limits": ["NO_PROBLEM", *["POOR_OVERLAP"] * 2, *["HIDDEN_CONFOUNDER"] * 2],
    "rivals": ["NO_GAIN", "SHORTER_INTERVALS", "BIAS_REMOVED"],
}


def load_results(lesson, state, count=None):
    results = load_precomputed_results(lesson.build_cells(state))
    return [replace(result, rows=result.rows.head(count or lesson.precomputed_replications)) for result in results]


@pytest.mark.parametrize("name", LESSONS_BY_NAME)
def test_takeaway_is_about_the_current_state(name):
    lesson = LESSONS_BY_NAME[name]
    conclusions = [lesson.describe_result(*load_results(lesson, state)).conclusion for state in lesson.states]
    assert [conclusion.name for conclusion in conclusions] == EXPECTED_CONCLUSIONS[name]


@pytest.mark.parametrize("name", LESSONS_BY_NAME)
def test_takeaway_draws_no_conclusion_from_four_samples(name):
    lesson = LESSONS_BY_NAME[name]
    takeaway = lesson.describe_result(*load_results(lesson, lesson.default_state, 4))
    assert takeaway.conclusion is Conclusion.TOO_FEW_SAMPLES


def test_takeaway_does_not_call_a_low_count_nominal():
    lesson = LESSONS_BY_NAME["coverage"]
    (result,) = load_results(lesson, lesson.default_state)
    shortened = replace(result, rows=result.rows.assign(se=result.rows["se"] * 0.7))
    assert lesson.describe_result(shortened).conclusion is Conclusion.UNUSUAL_COUNT


def test_outlier_is_drawn_at_the_end_of_the_axis():
    lesson = LESSONS_BY_NAME["limits"]
    points = lesson.plot_result(*load_results(lesson, "almost no overlap"))[0].datasets["points"]
    outlier = points.loc[points["value"].idxmin()]
    assert outlier["value"] < -10
    assert (outlier["position"], outlier["shape"]) == (pytest.approx(-0.5), "triangle-left")
    assert (points["shape"] == "circle").mean() > 0.95
