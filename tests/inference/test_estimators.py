"""The estimators against theory, and against DoubleML and statsmodels on the same inputs."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from doubleml import DoubleMLData, DoubleMLIRM, DoubleMLPLR
from doubleml.utils import DMLDummyClassifier, DMLDummyRegressor, PSProcessorConfig

from dnnate_core.data.causal_data import CausalData
from dnnate_core.designs.design import Design
from dnnate_core.inference.covariance import compute_covariance
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.reference_estimators import estimate_inverse_weighting, estimate_plug_in
from dnnate_core.inference.scores import NuisancePredictions
from dnnate_core.protocols.nuisance_fit import NuisanceFit
from dnnate_core.random_streams import RandomStreams

DESIGN = Design("confounded")
DATA, TRUE_NUISANCE = vars(DESIGN.draw(200_000, RandomStreams(0))).values()
WRONG_OUTCOME = replace(TRUE_NUISANCE, mu0=TRUE_NUISANCE.mu0 / 2, tau=0 * TRUE_NUISANCE.tau)


def compute_t_statistic(estimate, name):
    return abs(estimate.value - DESIGN.truth(name)) / estimate.se


def fit_doubleml(data, repeats, name):
    mu0, tau, propensity = (np.column_stack([vars(each)[field] for each in repeats]) for field in vars(repeats[0]))
    table = DoubleMLData.from_arrays(data.covariates, data.outcome, data.treatment)
    arguments = (table, DMLDummyRegressor(), DMLDummyClassifier())
    if name == "overlap":
        model = DoubleMLPLR(*arguments, n_rep=len(repeats))
        predictions = {"ml_l": mu0 + propensity * tau, "ml_m": propensity}
    else:
        unclipped, score = PSProcessorConfig(clipping_threshold=1e-12), {"ate": "ATE", "att": "ATTE"}[name]
        model = DoubleMLIRM(*arguments, n_rep=len(repeats), score=score, ps_processor_config=unclipped)
        predictions = {"ml_g0": mu0, "ml_g1": mu0 + tau, "ml_m": propensity}
    return model.fit(external_predictions={"d": predictions})


@pytest.mark.parametrize("name", ESTIMANDS)
@pytest.mark.parametrize("repeat_count", [1, 4, 5])
def test_estimates_equal_doubleml_to_rounding_error(name, repeat_count):
    sample, rng = DESIGN.draw(400, RandomStreams(1)), np.random.default_rng(2)
    mu0, tau, propensity = vars(sample.true_nuisance).values()
    repeats = tuple(
        NuisancePredictions(mu0 + rng.normal(size=400), tau + rng.normal(size=400), propensity ** rng.uniform(0.7, 1.3))
        for _ in range(repeat_count)
    )
    actual = NuisanceFit(repeats).estimate_effect(sample.data, ESTIMANDS[name])
    expected = fit_doubleml(sample.data, repeats, name)
    assert (actual.value, actual.se) == pytest.approx((expected.coef[0], expected.se[0]), rel=1e-12)


@pytest.mark.parametrize("is_clustered", [False, True])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_covariance_of_a_mean_equals_statsmodels(is_weighted, is_clustered):
    rng = np.random.default_rng(3)
    cluster_ids = 2 * rng.integers(20, size=300)
    values, weights = rng.normal(size=40)[cluster_ids] + rng.normal(size=300), rng.uniform(1, 9, 300) ** is_weighted
    options = {"cov_type": "cluster", "cov_kwds": {"groups": cluster_ids}} if is_clustered else {"cov_type": "HC0"}
    expected = sm.WLS(values, np.ones(300), weights).fit(**options)
    actual = compute_covariance(expected.resid, weights if is_weighted else None, cluster_ids if is_clustered else None)
    assert actual == pytest.approx(expected.cov_params(), rel=1e-10)


@pytest.mark.parametrize("name", ESTIMANDS)
def test_plug_in_is_biased_with_wrong_outcome_model(name):
    assert abs(estimate_plug_in(DATA, WRONG_OUTCOME, ESTIMANDS[name]) - DESIGN.truth(name)) > 0.9


@pytest.mark.parametrize("name", ["ate", "att"])
def test_score_is_unbiased_with_wrong_propensity_unless_both_models_are_wrong(name):
    estimand, propensity = ESTIMANDS[name], np.full(DATA.row_count, 0.4)
    one_wrong, both_wrong = (
        estimand.compute_score(DATA, replace(predictions, propensity=propensity)).estimate
        for predictions in (TRUE_NUISANCE, WRONG_OUTCOME)
    )
    assert compute_t_statistic(one_wrong, name) < 3
    assert compute_t_statistic(both_wrong, name) > 20
    assert compute_t_statistic(estimate_inverse_weighting(DATA, propensity, estimand), name) > 20


def test_oracle_attains_the_efficiency_bound():
    propensity = TRUE_NUISANCE.propensity
    bound = np.mean(1 / propensity + 1 / (1 - propensity)) + TRUE_NUISANCE.tau.var()
    se = ESTIMANDS["ate"].compute_score(DATA, TRUE_NUISANCE).estimate.se
    assert se**2 * DATA.row_count == pytest.approx(bound, rel=0.03)


@pytest.mark.parametrize("name", ESTIMANDS)
def test_standard_errors_match_the_spread_of_the_estimates(name):
    estimand, truth = ESTIMANDS[name], DESIGN.truth(name)
    samples = [DESIGN.draw(1000, RandomStreams(3, index)) for index in range(600)]
    for estimates in (
        [estimand.compute_score(sample.data, sample.true_nuisance).estimate for sample in samples],
        [estimate_inverse_weighting(sample.data, sample.true_nuisance.propensity, estimand) for sample in samples],
    ):
        values, standard_errors = np.transpose([(estimate.value, estimate.se) for estimate in estimates])
        assert standard_errors.mean() == pytest.approx(values.std(), rel=0.1)
        assert np.mean([each.low < truth < each.high for each in estimates]) == pytest.approx(0.95, abs=0.03)


def test_score_is_finite_with_a_propensity_of_zero_or_one_in_the_arm_that_ignores_it():
    treatment = np.array([1.0, 0.0])
    data = CausalData.from_arrays(np.empty((2, 0)), treatment, np.array([3.0, 1.0]))
    assert ESTIMANDS["ate"].compute_score(data, NuisancePredictions(np.zeros(2), np.zeros(2), treatment)).value == 1
