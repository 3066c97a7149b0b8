"""Analyses with clusters, sampling weights, missing outcomes and a known propensity, from given predictions."""

import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from dnnate_core.analysis.checks import check_table
from dnnate_core.analysis.refusal import RefusalError
from dnnate_core.data.codes import DataCode
from dnnate_core.designs.design import Design
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.errors import InputError
from dnnate_core.findings import FindingsError
from dnnate_core.random_streams import RandomStreams
from tests.synthetic_tables import analyse_frame, generate_table, prepare_frame

FRAME, NUISANCE = generate_table(1200)
FRAME = FRAME.assign(unit=np.arange(1200) % 60, w=np.where(FRAME.b > 0, 4.0, 1.0), e=NUISANCE.propensity)
COVARIATES = ["a", "b", "zone"]
RESPONSE = 0.3 + 0.7 * expit(FRAME.b.to_numpy())
MISSING = FRAME.y.mask(np.random.default_rng(1).random(1200) > RESPONSE)


def analyse_table(frame=FRAME, predictions=NUISANCE, **options):
    return analyse_frame(frame, predictions, **{"covariates": COVARIATES, **options})


def analyse_clustered_design(row_count, index=0):
    sample = Design("clustered").draw(row_count, RandomStreams(3, index))
    frame = pd.DataFrame(sample.data.covariates, columns=list("abcde"))
    frame = frame.assign(t=sample.data.treatment, y=sample.data.outcome, unit=sample.data.cluster_ids)
    return analyse_frame(frame, sample.true_nuisance, cluster="unit")


def collect_refusal_codes(frame, **options):
    with pytest.raises(RefusalError) as error:
        check_table(prepare_frame(frame, covariates=COVARIATES, **options))
    return [finding.code for finding in error.value.findings]


@pytest.mark.parametrize("estimand", ["ate", "att", "overlap"])
@pytest.mark.parametrize("cluster", [None, "unit"])
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("has_missing_outcomes", [False, True])
def test_estimate_equals_statsmodels(estimand, cluster, weights, has_missing_outcomes):
    t, e, mu0, tau = FRAME.t, FRAME.e, NUISANCE.mu0, NUISANCE.tau
    frame, predictions, residuals = FRAME, NUISANCE, FRAME.y - mu0 - tau * t
    if has_missing_outcomes:
        frame, predictions = FRAME.assign(y=MISSING), NUISANCE.with_response(RESPONSE, RESPONSE)
        residuals = residuals * MISSING.notna() / RESPONSE
    regressand, regressor = {
        "ate": (tau + residuals * (t / e - (1 - t) / (1 - e)), np.ones(1200)),
        "att": (t * tau + residuals * (t - e * (1 - t) / (1 - e)), t),
        "overlap": ((t - e) * tau + residuals, t - e),
    }[estimand]
    row_weights = FRAME[weights] if weights else np.ones(1200)
    if estimand == "att":  # A ratio of two means: linearise it, and regress on a constant.
        ratio = np.average(regressand, weights=row_weights) / (share := np.average(t, weights=row_weights))
        regressand, regressor = ratio + (regressand - ratio * t) / share, np.ones(1200)
    options = {"cov_type": "cluster", "cov_kwds": {"groups": FRAME.unit}} if cluster else {"cov_type": "HC0"}
    expected = sm.WLS(np.asarray(regressand), np.asarray(regressor), row_weights).fit(**options)
    result = analyse_table(frame, predictions, estimand=estimand, cluster=cluster, weights=weights)
    assert (result.estimate, result.se) == pytest.approx((expected.params[0], expected.bse[0]), rel=1e-10)
    assert result.n == 1200


def test_clustered_copies_of_a_table_give_the_results_of_one_copy():
    frame = FRAME.assign(unit=np.arange(1200))
    single = analyse_table(frame, cluster="unit")
    rows = np.tile(np.arange(1200), 3)
    triple = analyse_table(frame.iloc[rows], NUISANCE.select_rows(rows), cluster="unit")
    assert triple.interval == pytest.approx(single.interval)
    assert triple.unadjusted.se == pytest.approx(single.unadjusted.se)
    assert triple.sensitivity.interval_robustness_value == pytest.approx(single.sensitivity.interval_robustness_value)
    assert triple.by("zone").table.se.to_list() == pytest.approx(single.by("zone").table.se.to_list())
    assert triple.by("zone").p_value == pytest.approx(single.by("zone").p_value)


def test_integer_weights_give_the_estimates_of_repeated_rows():
    rows = np.repeat(np.arange(1200), FRAME.w.astype(int))
    weighted, repeated = analyse_table(weights="w"), analyse_table(FRAME.iloc[rows], NUISANCE.select_rows(rows))
    assert (weighted.estimate, weighted.unadjusted.value) == pytest.approx(
        (repeated.estimate, repeated.unadjusted.value)
    )
    assert weighted.sensitivity.robustness_value == pytest.approx(repeated.sensitivity.robustness_value)
    assert weighted.held_out_fit == pytest.approx(repeated.held_out_fit)
    row = weighted.influential(1).iloc[0]
    others = np.arange(1200) != row["row"] - 1
    without_row = analyse_table(FRAME[others], NUISANCE.select_rows(others), weights="w")
    assert without_row.estimate - weighted.estimate == pytest.approx(row["shift"])


def test_traits_of_twenty_clusters_are_not_taken_for_leakage_or_poor_overlap():
    codes = []
    for index in range(8):
        try:
            analyse_clustered_design(400, index)
        except RefusalError as error:
            codes += [finding.code for finding in error.findings]
    assert codes == [DiagnosticCode.FEW_CLUSTERS]  # One of these samples has three treated clusters.


def test_group_test_allows_for_clusters_that_span_the_groups():
    effects = 3 * np.random.default_rng(3).normal(size=60)[FRAME.unit] + 0.9 * (FRAME.zone == "N")
    result = analyse_table(FRAME.assign(y=FRAME.y + FRAME.t * effects), cluster="unit")
    regression = sm.OLS(result.scores.score, sm.add_constant(pd.get_dummies(FRAME.zone, drop_first=True, dtype=float)))
    expected = regression.fit(cov_type="cluster", cov_kwds={"groups": FRAME.unit}).f_test(np.eye(3)[1:])
    assert result.by("zone").p_value == pytest.approx(expected.pvalue, rel=0.3)


def test_interval_with_few_clusters_is_at_least_students():
    result = analyse_clustered_design(400)
    assert (result.ci_high - result.estimate) / result.se >= 2.093  # With 19 degrees of freedom.


@pytest.mark.parametrize(
    "units",
    [FRAME.t * 100 + np.arange(1200) % 4, np.arange(1200) % 9, np.arange(1200).clip(700)],
    ids=["four in an arm", "nine in all", "one dominant"],
)
def test_too_few_clusters_are_refused(units):
    assert collect_refusal_codes(FRAME.assign(unit=units), cluster="unit") == [DiagnosticCode.FEW_CLUSTERS]


def test_weights_that_leave_few_effective_rows_are_refused():
    frame = FRAME.assign(w=np.where(np.arange(1200) < 8, 1e4, 1))
    assert collect_refusal_codes(frame, weights="w") == [DiagnosticCode.SMALL_ARM]


def test_confounding_by_cluster_is_refused():
    rng = np.random.default_rng(2)
    effects = rng.normal(size=60)[FRAME.unit]
    treatment = (rng.random(1200) < expit(1.5 * effects)).astype(int)
    frame = FRAME.assign(t=treatment, y=NUISANCE.mu0 + 2 * treatment + effects + rng.normal(size=1200))
    with pytest.raises(RefusalError) as error:
        analyse_table(frame, replace(NUISANCE, propensity=np.full(1200, 0.5)), cluster="unit")
    assert error.value.findings[0].code is DiagnosticCode.CLUSTER_CONFOUNDING


def test_cluster_is_never_a_covariate():
    assert "unit" not in analyse_clustered_design(400).covariates
    with pytest.raises(FindingsError) as error:
        prepare_frame(FRAME, covariates=["unit"], cluster="unit")
    assert error.value.findings[0].code is DataCode.CLUSTER_AS_COVARIATE


@pytest.mark.parametrize(
    "is_missing",
    [FRAME.zone == "N", (FRAME.b > 1.4) & (FRAME.t == 1), (FRAME.t == 0) & (np.arange(1200) % 12 > 0)],
    ids=["a level", "a tail of one arm", "an arm"],
)
def test_group_with_almost_no_outcomes_is_refused(is_missing):
    assert DiagnosticCode.LOW_RESPONSE in collect_refusal_codes(FRAME.assign(y=FRAME.y.mask(is_missing)))


def test_low_predicted_response_is_refused():
    with pytest.raises(RefusalError) as error:
        analyse_table(FRAME.assign(y=MISSING), NUISANCE.with_response(RESPONSE, np.where(FRAME.b > 1, 0.05, RESPONSE)))
    assert error.value.findings[0].code is DiagnosticCode.LOW_RESPONSE


@pytest.mark.parametrize("estimand", ["ate", "att", "overlap"])
def test_sensitivity_with_missing_outcomes_is_that_of_the_complete_table(estimand):
    incomplete = analyse_table(FRAME.assign(y=MISSING), NUISANCE.with_response(RESPONSE, RESPONSE), estimand=estimand)
    expected = analyse_table(estimand=estimand).sensitivity.scales
    assert incomplete.sensitivity.scales == pytest.approx(expected, rel=0.06)


def test_result_states_its_population_its_assumptions_and_its_options():
    assert analyse_table(weights=False).sentence.startswith("On average in this table, ")
    assert "--no-weights" in analyse_table(weights=False).command()
    options = {"cluster": "unit", "weights": "w", "propensity": "e"}
    result = analyse_table(FRAME.assign(y=MISSING), NUISANCE.with_response(RESPONSE, RESPONSE), **options)
    assert result.sentence.startswith("On average in the population that w represents, including rows with no outcome")
    assert {"missing_at_random", "sampling_weights", "randomisation"} <= result.assumptions.keys()
    arguments = shlex.split(result.command())
    assert {name: arguments[arguments.index(f"--{name}") + 1] for name in options} == options
    assert " nan" not in result.summary()


@pytest.mark.parametrize(("propensity", "expected"), [(0.4, 0.4), ("0.4", 0.4), ("E", NUISANCE.propensity)])
def test_propensity_is_a_number_or_a_column(propensity, expected):
    assert prepare_frame(FRAME, propensity=propensity).data.known_propensity == pytest.approx(expected)


def test_propensity_that_contradicts_the_treated_share_is_refused():
    assert collect_refusal_codes(FRAME, propensity=1 / 3) == [DiagnosticCode.PROPENSITY_MISMATCH]


def test_zero_weights_and_dropped_duplicates_leave_rows_out():
    frame = pd.concat([FRAME.assign(w=FRAME.w.mask(FRAME.index < 5, 0))] * 2)
    table = prepare_frame(frame, covariates=[], weights="w", drop_duplicates=True)
    assert table.row_indices.tolist() == list(range(5, 1200))
    counts = {finding.code: finding.values["row_count"] for finding in table.findings}
    assert counts == {DataCode.DUPLICATE_ROWS: 1200, DataCode.ZERO_WEIGHT: 5}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "a"}, "finite number of 0 or more"),
        ({"weights": "zone"}, "finite number of 0 or more"),
        ({"weights": "gaps"}, "1 row, starting at data row 8"),
        ({"weights": "y"}, "both the outcome and the weights"),
        ({"weights": True}, "name of a column or False"),
        ({"cluster": "gaps"}, "must have a value"),
        ({"cluster": "units"}, 'Did you mean "unit"'),
        ({"cluster": ["unit"]}, "name of a column or False"),
        ({"propensity": 1}, "strictly between 0 and 1"),
        ({"propensity": "nan"}, "strictly between 0 and 1"),
        ({"propensity": "w"}, "strictly between 0 and 1"),
    ],
)
def test_invalid_sampling_options_name_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        prepare_frame(FRAME.assign(gaps=FRAME.w.mask(FRAME.index == 7)), covariates=[], **options)
