"""The protocol `ols` against statsmodels."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm

from dnnate_core.data.causal_data import CausalData
from dnnate_core.designs.design import Design
from dnnate_core.errors import FitError
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.protocols.least_squares import estimate_least_squares
from dnnate_core.random_streams import RandomStreams

ATE, ATT = ESTIMANDS["ate"], ESTIMANDS["att"]
RNG = np.random.default_rng(1)
WEIGHTS, CLUSTER_IDS = RNG.uniform(0.2, 3, 400), RNG.integers(40, size=400)


def draw_data(design="unequal", **changes):
    return replace(Design(design).draw(400, RandomStreams(1)).data, **changes)


def fit_interacted_regression(data, target_weights):
    """The coefficient of the treatment is the effect at the covariates' weighted mean."""
    weights = np.ones(data.row_count) if data.weights is None else data.weights
    centred = data.covariates - np.average(data.covariates, axis=0, weights=weights * target_weights)
    regressors = np.column_stack([data.treatment, data.treatment[:, None] * centred, sm.add_constant(centred)])
    return sm.WLS(data.outcome, regressors, weights, missing="drop").fit(cov_type="HC2")


@pytest.mark.parametrize("design", ["unequal", "binary"])
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
@pytest.mark.parametrize("estimand", ESTIMANDS)
def test_estimate_is_the_treatment_coefficient_of_the_interacted_regression(estimand, weights, design):
    propensity = Design(design).draw(400, RandomStreams(1)).true_nuisance.propensity
    data = draw_data(design, weights=weights, known_propensity=propensity)
    target_weights = {"ate": np.ones(400), "att": data.treatment, "overlap": (data.treatment - propensity) ** 2}
    expected = fit_interacted_regression(data, target_weights[estimand]).params[0]
    assert estimate_least_squares(data, ESTIMANDS[estimand]).value == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
def test_standard_error_is_hc2_when_the_fitted_effect_is_constant(weights):
    data = draw_data(weights=weights)
    slopes = fit_interacted_regression(data, np.ones(400)).params[1:11]
    data = replace(data, outcome=data.outcome - data.treatment * (data.covariates @ slopes))
    expected = fit_interacted_regression(data, np.ones(400)).bse[0]
    assert estimate_least_squares(data, ATE).se == pytest.approx(expected, rel=1e-9)


def test_standard_error_includes_the_sampling_error_of_the_covariate_means():
    data = draw_data()
    effects = 5 * data.covariates[:, 0]
    estimate = estimate_least_squares(replace(data, outcome=effects * data.treatment), ATE)
    assert estimate.se == pytest.approx(effects.std() / np.sqrt(400))


def test_clustered_standard_error_matches_statsmodels_on_leverage_corrected_residuals():
    data = draw_data(covariates=np.empty((400, 0)), cluster_ids=CLUSTER_IDS)
    data = replace(data, outcome=data.outcome + np.sin(CLUSTER_IDS) * data.treatment * 3)
    regressors = sm.add_constant(data.treatment)
    fit = sm.OLS(data.outcome, regressors).fit()
    corrected = fit.resid / np.sqrt(1 - fit.get_influence().hat_matrix_diag)
    options = {"groups": CLUSTER_IDS, "use_correction": False}
    expected = sm.OLS(corrected, regressors).fit(cov_type="cluster", cov_kwds=options).bse[1] * np.sqrt(40 / 39)
    assert estimate_least_squares(data, ATE).se == pytest.approx(expected)
    assert estimate_least_squares(replace(data, cluster_ids=None), ATE).se < 0.7 * expected


@pytest.mark.parametrize("estimand", ESTIMANDS)
def test_standard_error_matches_the_spread_of_the_estimates(estimand):
    design, target = Design("confounded", nonlinearity=0), ESTIMANDS[estimand]
    estimates = [estimate_least_squares(design.draw(400, RandomStreams(1, i)).data, target) for i in range(300)]
    truth = design.truth(estimand)
    errors = np.array([(estimate.value - truth) / estimate.se for estimate in estimates])
    assert errors.mean() == pytest.approx(0, abs=3 / np.sqrt(300))
    assert errors.std() == pytest.approx(1, abs=3 / np.sqrt(600))


def test_collinear_columns_and_units_do_not_change_the_result():
    data = draw_data()
    x = data.covariates
    redundant = np.column_stack([1e6 + 1e3 * x[:, :5], 1e-9 * x[:, 5:], x[:, 0] - x[:, 1], np.full(400, 0.1)])
    actual, expected = (estimate_least_squares(each, ATE) for each in (replace(data, covariates=redundant), data))
    assert (actual.value, actual.se) == pytest.approx((expected.value, expected.se), rel=1e-7)


@pytest.mark.parametrize("estimand", ["ate", "att"])
def test_rows_with_a_missing_outcome_stay_in_the_population(estimand):
    data = draw_data()
    data = replace(data, outcome=np.where(data.covariates[:, 0] > 0.7, np.nan, data.outcome))
    expected = fit_interacted_regression(data, data.treatment if estimand == "att" else np.ones(400)).params[0]
    assert estimate_least_squares(data, ESTIMANDS[estimand]).value == pytest.approx(expected)


def test_small_treated_arm_fails_the_average_effect_but_not_the_effect_on_the_treated():
    source = draw_data()
    data = CausalData.from_arrays(source.covariates, (np.arange(400) < 8).astype(float), source.outcome)
    with pytest.raises(FitError, match="treated arm has 8 rows for 11 coefficients"):
        estimate_least_squares(data, ATE)
    control_fit = sm.OLS(data.outcome[8:], sm.add_constant(data.covariates[8:])).fit()
    expected = np.mean(data.outcome[:8] - control_fit.predict(sm.add_constant(data.covariates[:8])))
    assert estimate_least_squares(data, ATT).value == pytest.approx(expected)
