"""The parts of the crossfit protocol that train no network."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from dnnate_core.data.causal_data import CausalData
from dnnate_core.protocols.crossfit import clip_bounds, folds
from dnnate_core.protocols.crossfit.additive import fit_additive_model
from dnnate_core.protocols.crossfit.balancing import BalancingModel
from dnnate_core.protocols.crossfit.covariates import CovariateEncoder, QuantileBinner
from dnnate_core.protocols.crossfit.ridge import DIFFUSE_FAMILY, fit_ridge
from dnnate_core.protocols.crossfit.stacking import StackedPrediction, estimate_stacking_weights
from dnnate_core.protocols.crossfit.target import Target


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def build_treatment(treated_count, row_count):
    return (np.arange(row_count) < treated_count).astype(float)


def fit_coefficients(x, target, is_binary=False):
    features, groups = np.column_stack([np.ones(len(x)), x]), np.arange(1 + x.shape[1])
    return fit_ridge(features, target, np.where(groups, 0, DIFFUSE_FAMILY), groups, is_binary=is_binary).coefficients


def fit_additive(x, y, selected_count, rng):
    """Return the predicted mean outcome, and the selected columns."""
    covariates, target = (
        CovariateEncoder.fit(x).transform(x),
        Target(y / y.std(), False, rng.choice([-0.5, 0.5], len(y))),
    )
    model, basis = fit_additive_model(covariates, target, selected_count)
    return y.std() * model.predict(covariates)[-1], basis.columns


def balance_log_odds(log_odds, components, treatment, interacting_count=0):
    zeros = np.zeros((1, len(treatment)))
    outcome = StackedPrediction(zeros, components, zeros[0], zeros)
    return log_odds + BalancingModel.fit(
        outcome, log_odds, Target(treatment, True), slice(16_000), interacting_count
    ).predict(outcome)


@pytest.mark.parametrize("limit", [10_000, 80])
def test_folds_score_each_row_once_and_outside_training_and_validation(rng, monkeypatch, limit):
    monkeypatch.setattr(folds, "MAX_TRAINING_ROWS", limit)
    treatment, scored_rows = build_treatment(folds.MIN_ARM_SIZE, 203), []
    for fold in folds.split_folds(CausalData.from_arrays(np.empty((203, 0)), treatment, treatment), 3, rng):
        assert len(fold.rows[fold.training]) <= limit
        for validation, half in zip(fold.validation_sets, fold.scored_sets, strict=True):
            assert not {*fold.rows[half]} & {*fold.rows[fold.training], *fold.rows[validation]}
            assert treatment[fold.rows[half]].sum() == 1
            scored_rows.extend(fold.rows[half])
    assert sorted(scored_rows) == list(range(203))


def test_clip_bounds_widen_with_smaller_arm_and_allow_rare_treatment():
    assert clip_bounds(build_treatment(200, 400)) == pytest.approx((0.05, 0.95))
    assert clip_bounds(build_treatment(5000, 10_000)) == pytest.approx((0.01, 0.99))
    assert clip_bounds(build_treatment(200, 20_000)) == pytest.approx((0.001, 0.901))


def test_binner_separates_adjacent_floats_and_assigns_new_values_to_nearest_bin():
    column = np.array([1.0, 1 + 2**-52, 1 + 2**-51, 10.0])
    binner = QuantileBinner.fit(column)
    assert binner.transform(column).tolist() == [0, 1, 2, 3]
    assert binner.transform(np.array([-5, 4, 7, 1e30])).tolist() == [0, 2, 3, 3]


def test_ridge_has_lower_error_than_least_squares_with_sparse_coefficients(rng):
    x, expected = rng.normal(size=(300, 60)), np.repeat([0.5, 0], [3, 57])
    y = x @ expected + 0.5 * rng.normal(size=300)
    least_squares_error = np.sum((np.linalg.lstsq(x, y)[0] - expected) ** 2)
    assert np.sum((fit_coefficients(x, y)[1:] - expected) ** 2) < 0.5 * least_squares_error


def test_logistic_ridge_approaches_maximum_likelihood_for_rare_class(rng):
    x = rng.normal(size=(40_000, 2))
    t = (rng.random(len(x)) < expit(x @ (2, -1) - 6)).astype(float)
    reference = LogisticRegression(alpha=1e-9, tol=1e-9).fit(x, t)
    expected = [*reference.intercept_, *reference.coef_[0]]
    assert fit_coefficients(x, t, is_binary=True) == pytest.approx(expected, rel=0.02)


def test_additive_model_locates_step_between_quantiles(rng):
    x = np.exp(rng.normal(size=(4000, 8)))
    expected = 2.0 * (x[:, 5] > np.quantile(x[:, 5], 0.65))
    actual, columns = fit_additive(x, expected + rng.normal(size=4000), 3, rng)
    assert columns[0] == 5
    assert np.mean((actual - expected) ** 2) < 0.02  # Ramps alone leave about 0.1.


def test_additive_model_selects_column_that_enters_only_in_interaction(rng):
    x = rng.normal(size=(2000, 50))
    y = x[:, 0] * (1 + 0.5 * x[:, 30]) + rng.normal(size=2000)
    assert {*fit_additive(x, y, 2, rng)[1]} == {0, 30}


def test_stacking_weights_select_predictive_network_and_are_equal_without_evidence(rng):
    offset, predictors = np.zeros(1000), rng.normal(size=(2, 1000))
    y = predictors[1] + rng.normal(size=1000)
    assert estimate_stacking_weights(offset, predictors, y, np.ones(len(y)), is_binary=False) == pytest.approx(
        (0, 1), abs=0.08
    )
    assert estimate_stacking_weights(offset, 0 * predictors, y, np.ones(len(y)), is_binary=False) == pytest.approx(
        (1 / 3, 1 / 3)
    )


def test_balancing_restores_shrunk_confounder(rng):
    confounder = rng.normal(size=20_000)
    treatment = (rng.random(20_000) < expit(confounder)).astype(float)
    assert np.abs(balance_log_odds(confounder / 3, 2 * confounder[None], treatment) - confounder).mean() < 0.05


def test_balancing_restores_omitted_interaction(rng):
    signs = rng.choice([-1.0, 1.0], size=(5, 20_000))
    components, log_odds = signs * [[0.1], [1], [0.2], [2], [0.3]] + 7, signs[1] * signs[3]
    treatment = (rng.random(20_000) < expit(log_odds)).astype(float)

    def compute_error(interacting_count):
        return np.abs(balance_log_odds(np.zeros(20_000), components, treatment, interacting_count) - log_odds).mean()

    assert compute_error(2) < 0.06 < 0.9 < compute_error(0)
