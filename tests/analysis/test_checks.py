import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from dnnate_core.analysis.checks import check_table
from dnnate_core.analysis.refusal import RefusalError
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.findings import Severity
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.scores import NuisancePredictions
from tests.synthetic_tables import analyse_frame, generate_table, prepare_frame


def remove_treatment(frame, rows):
    return frame.assign(y=frame.y - 2 * frame.t * rows, t=frame.t.mask(rows, 0))


def get_refusal(function, *arguments, **options):
    with pytest.raises(RefusalError) as refusal:
        function(*arguments, **options)
    return pickle.loads(pickle.dumps(refusal.value))


def get_table_finding(frame):
    (finding,) = get_refusal(check_table, prepare_frame(frame)).findings
    return finding


def test_tiny_arm_is_refused_with_its_counts():
    finding = get_table_finding(generate_table()[0].assign(t=np.arange(1000) < 6))
    assert (finding.code, finding.values) == (DiagnosticCode.SMALL_ARM, {"treated_count": 6, "control_count": 994})


def test_outcome_that_copies_the_treatment_is_refused():
    finding = get_table_finding(generate_table()[0].assign(y=lambda f: 5 * f.t))
    assert finding.code is DiagnosticCode.OUTCOME_COPIES_TREATMENT


@pytest.mark.parametrize("event_value", [1, 100])
def test_binary_outcome_with_too_few_cases_is_refused(event_value):
    finding = get_table_finding(generate_table()[0].assign(y=event_value * (np.arange(1000) < 6)))
    assert finding.code is DiagnosticCode.RARE_OUTCOME


@pytest.mark.parametrize(
    ("region", "condition"),
    [
        (lambda f: f.b < -0.8, '"b" below -0.'),
        (lambda f: f.zone == "N", '"zone" equal to "N"'),
        (lambda f: f.c.isna(), '"c" missing'),
    ],
)
def test_region_with_no_treated_rows_is_named_even_if_the_networks_miss_it(region, condition):
    frame, truth = generate_table(selection=0.3)
    frame = frame.assign(c=np.where(np.arange(1000) % 5, frame.b**2, np.nan))
    frame = remove_treatment(frame, region(frame))
    refusal = get_refusal(analyse_frame, frame, truth)
    assert (refusal.findings[0].code, refusal.estimands) == (DiagnosticCode.EMPTY_REGION, ("att", "overlap"))
    assert f"rows with {condition}" in str(refusal)
    assert analyse_frame(frame, truth, estimand="att").estimate == pytest.approx(2, abs=0.35)


def test_treated_rows_with_no_controls_leave_only_the_overlap_effect():
    frame, truth = generate_table(selection=3.5)
    assert get_refusal(analyse_frame, frame, truth, estimand="att").estimands == ("overlap",)


def test_poor_overlap_across_several_covariates_is_refused_with_their_names():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1000, 6)), columns=list("abcdef"))
    e = expit(1.5 * frame.sum(axis=1).to_numpy())
    frame = frame.assign(t=rng.random(1000) < e, y=rng.normal(size=1000))
    (finding,) = get_refusal(analyse_frame, frame, NuisancePredictions(np.zeros(1000), np.zeros(1000), e)).findings
    assert (finding.code, len(finding.columns)) == (DiagnosticCode.POOR_OVERLAP, 3)


def test_small_region_with_no_treated_rows_gives_a_warning():
    frame, truth = generate_table(selection=0.3)
    (finding,) = analyse_frame(remove_treatment(frame, frame.b < -1.7), truth).findings
    assert (finding.code, finding.severity) == (DiagnosticCode.EMPTY_REGION, Severity.WARNING)


@pytest.mark.parametrize(("n", "intercept"), [(100, 0), (1000, 0), (5000, -4.5)])
def test_fair_overlap_is_answered_however_rare_the_treatment(n, intercept):
    analyses = [analyse_frame(*generate_table(n, seed, selection=0.4, intercept=intercept)) for seed in range(15)]
    assert sum(analysis.ci_low < 2 < analysis.ci_high for analysis in analyses) >= 12


def test_step_that_both_networks_smooth_is_refused_and_the_same_step_learnt_is_not():
    rng, n = np.random.default_rng(0), 5000
    a = rng.normal(size=n)
    t = rng.random(n) < 0.2 + 0.6 * (a > 0)
    frame = pd.DataFrame({"a": a, "t": t, "y": 3 * (a > 0) + t + rng.normal(size=n)})
    smoothed, sharp = (NuisancePredictions(3 * s, np.ones(n), 0.2 + 0.6 * s) for s in (expit(2 * a), 1.0 * (a > 0)))
    assert ESTIMANDS["ate"].compute_score(prepare_frame(frame).data, smoothed).estimate.low > 1
    (finding,) = get_refusal(analyse_frame, frame, smoothed).findings
    assert (finding.code, finding.columns) == (DiagnosticCode.RESIDUAL_CONFOUNDING, ("a",))
    assert analyse_frame(frame, sharp).estimate == pytest.approx(1, abs=0.1)


def test_covariate_with_a_post_treatment_name_gives_a_warning():
    (finding,) = check_table(prepare_frame(generate_table()[0].rename(columns={"b": "death"})))
    assert (finding.code, finding.columns) == (DiagnosticCode.POST_TREATMENT_NAME, ("death",))


@pytest.mark.parametrize(("effect", "is_reported"), [(0, True), (2, False)])
def test_determined_outcome_gives_a_warning_only_without_an_effect(effect, is_reported):
    frame, truth = generate_table(effect=lambda _: effect)
    signal = 20 * np.sin(frame.a * frame.b).to_numpy()
    analysis = analyse_frame(
        frame.assign(y=frame.y + signal), NuisancePredictions(truth.mu0 + signal, truth.tau, truth.propensity)
    )
    assert (DiagnosticCode.DETERMINED_OUTCOME in {finding.code for finding in analysis.findings}) is is_reported
