"""Each lesson's claim, on replications that are computed here, beside the failure of the wrong method.

A claim about coverage needs hundreds of replications. It is tested on the precomputed rows, and its cause on new ones.
"""

from dataclasses import replace
from functools import cache

import pytest

from dnnate_core.lessons.course import LESSONS
from dnnate_core.simulation.metrics import CoverageVerdict, classify_coverage, summarise_rows
from dnnate_core.simulation.replication import Task, run_tasks
from dnnate_core.simulation.results import load_precomputed_results
from dnnate_core.simulation.rows import build_rows_frame

COVERAGE, ADJUSTMENT, ROBUSTNESS, OVERFITTING, LIMITS, RIVALS = LESSONS[:6]


@cache
def compute_rows(cell, count=8):
    rows = enumerate(run_tasks(Task(cell, index) for index in range(count)))
    return build_rows_frame([{"replication": index, "failure": row.failure, **row.measures} for index, row in rows])


def compute_summary(lesson, state, estimator="estimate"):
    cell = lesson.build_cell(state)
    return summarise_rows(compute_rows(cell), cell.truth, estimator)


def load_result(lesson, state):
    return load_precomputed_results([lesson.build_cell(state)])[0]


@pytest.mark.parametrize("state", COVERAGE.states)
def test_nominal_intervals_cover_95_percent_and_shorter_ones_do_not(state):
    result = load_result(COVERAGE, state)
    shortened = replace(result, rows=result.rows.assign(se=result.rows["se"] * 0.7))
    assert classify_coverage(result.summary) is not CoverageVerdict.BELOW
    assert classify_coverage(shortened.summary) is CoverageVerdict.BELOW
    rows = compute_rows(result.cell)
    assert (rows["estimate"] - rows["oracle"]).std() < 0.5 * rows["oracle_se"].mean()
    assert rows["se"].mean() == pytest.approx(rows["oracle_se"].mean(), rel=0.05)


def test_selection_biases_the_difference_in_means_but_not_the_adjusted_estimate():
    biases = [compute_summary(ADJUSTMENT, state, "difference")["bias"] for state in ADJUSTMENT.states]
    assert biases == sorted(biases)
    assert abs(biases[0]) < 0.1 < 1 < biases[-1]
    assert all(abs(compute_summary(ADJUSTMENT, state)["bias"]) < 0.07 for state in ADJUSTMENT.states)


@pytest.mark.parametrize(
    ("spoil", "biased_estimators"),
    [
        ("none", set()),
        ("outcome", {"plugin"}),
        ("propensity", {"weighting"}),
        ("both", {"plugin", "weighting", "estimate"}),
    ],
)
def test_doubly_robust_estimate_needs_only_one_correct_model(spoil, biased_estimators):
    for name in ("plugin", "weighting", "estimate", "oracle"):
        bias = abs(compute_summary(ROBUSTNESS, spoil, name)["bias"])
        assert bias > 1 if name in biased_estimators else bias < 0.3


def test_training_rows_give_too_small_a_standard_error_and_held_out_rows_do_not():
    in_sample, held_out = (load_result(OVERFITTING, state) for state in OVERFITTING.states)
    assert in_sample.summary["model_se_error"] < -2 * in_sample.summary["model_se_error_mcse"]
    assert classify_coverage(in_sample.summary) is CoverageVerdict.BELOW
    assert classify_coverage(held_out.summary) is not CoverageVerdict.BELOW
    rows = compute_rows(in_sample.cell)
    assert rows["outcome_training_variance"].mean() < 0.9 * rows["outcome_validation_variance"].mean()


def test_poor_overlap_reduces_the_precision_of_the_oracle():
    good, poor = (compute_summary(LIMITS, state, "oracle")["model_se"] for state in ("none", "almost no overlap"))
    assert poor > 2 * good


def test_hidden_confounder_biases_both_protocols_but_not_the_oracle():
    state = "strong hidden confounder"
    assert compute_summary(LIMITS, state)["coverage"] == 0
    assert abs(compute_summary(LIMITS, state, "oracle")["bias"]) < 0.1
    cell = LIMITS.build_cell(state).replace(protocol="crossfit")
    assert compute_rows(cell, 1)["estimate"].item() > cell.truth + 0.5


def compute_rival_rows(state):
    """Return one new replication of the networks and of least squares."""
    return (compute_rows(cell, 1).iloc[0] for cell in RIVALS.build_cells(state, seed=1)[:2])


def test_networks_gain_nothing_over_least_squares_on_straight_lines():
    networks, least_squares = compute_rival_rows("straight lines")
    assert networks["estimate"] == pytest.approx(least_squares["estimate"], abs=0.5 * networks["oracle_se"])
    assert networks["se"] == pytest.approx(least_squares["se"], rel=0.02)


def test_networks_shorten_the_intervals_when_the_outcome_bends():
    networks, least_squares = compute_rival_rows("many small interactions")
    assert networks["se"] < 0.85 * least_squares["se"]
    for result in load_precomputed_results(RIVALS.build_cells("many small interactions")[:2]):
        assert abs(result.summary["bias"]) < 0.25 * result.summary["empirical_se"]


def test_networks_remove_the_bias_of_least_squares_when_thresholds_drive_treatment():
    networks, least_squares = compute_rival_rows(RIVALS.default_state)
    assert networks["estimate"] == pytest.approx(networks["oracle"], abs=networks["se"])
    assert least_squares["estimate"] > networks["oracle"] + 8 * least_squares["se"]


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.name)
def test_takeaway_depends_on_the_results(lesson):
    result, *rivals = load_precomputed_results(lesson.build_cells(lesson.default_state))
    shifted = replace(result, rows=result.rows.assign(estimate=result.rows["estimate"] + 1))
    assert lesson.describe_result(result, *rivals) != lesson.describe_result(shifted, *rivals)
