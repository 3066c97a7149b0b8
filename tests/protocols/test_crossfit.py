"""The protocol as a whole. Most tests share one shape of sample, since each new shape is compiled."""

import pickle
import subprocess
import sys
from dataclasses import astuple

import numpy as np
import pytest

from dnnate_core.data.causal_data import CausalData
from dnnate_core.designs.design import Design
from dnnate_core.errors import FitError
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.reference_estimators import estimate_difference_in_means
from dnnate_core.protocols import crossfit
from dnnate_core.protocols.crossfit.folds import split_folds
from dnnate_core.random_streams import RandomStreams, Stream

SAMPLE = Design("skewed").draw(4000, RandomStreams(0))
DATA, ATE = SAMPLE.data, ESTIMANDS["ate"]
X, T, Y = DATA.covariates, DATA.treatment, DATA.outcome


def fit_arrays(x=X, t=T, y=Y, seed=0, **options):
    return crossfit.fit(CausalData.from_arrays(x, t, y), RandomStreams(seed), **options)


def estimate_ate(x=X, t=T, y=Y):
    return fit_arrays(x, t, y).estimate_effect(CausalData.from_arrays(x, t, y), ATE)


def stack_predictions(nuisance_fit):
    (predictions,) = nuisance_fit.repeats
    return np.array([predictions.mu0, predictions.tau, predictions.propensity])


@pytest.fixture(scope="module")
def nuisance_fit():
    return fit_arrays()


@pytest.mark.parametrize("name", ESTIMANDS)
def test_estimate_is_close_to_oracle_under_strong_confounding(nuisance_fit, name):
    actual = nuisance_fit.estimate_effect(DATA, ESTIMANDS[name])
    oracle = ESTIMANDS[name].compute_score(DATA, SAMPLE.true_nuisance).estimate
    assert abs(actual.value - oracle.value) < oracle.se
    assert actual.se == pytest.approx(oracle.se, rel=0.15)
    assert abs(estimate_difference_in_means(DATA).value - oracle.value) > 20 * oracle.se


def test_prediction_is_independent_of_own_outcome(nuisance_fit):
    fold = next(split_folds(DATA, X.shape[1], RandomStreams(0).create_generator(Stream.SPLIT, 0)))
    changed_half, other_half = (fold.rows[half] for half in fold.scored_sets)
    y = Y.copy()
    y[changed_half] = -3 * y[changed_half]
    has_changed = (stack_predictions(fit_arrays(y=y)) != stack_predictions(nuisance_fit)).any(axis=0)
    assert not has_changed[changed_half].any()
    assert has_changed[other_half].all()


def test_models_reproduce_held_out_predictions_of_their_rows(nuisance_fit):
    (models,), (fold_ids,) = nuisance_fit.models, nuisance_fit.fold_ids
    assert set(fold_ids) == set(range(len(models))) == set(range(10))
    for fold_id, model in enumerate(models):
        mu0, tau, propensity = astuple(model.predict(X[fold_ids == fold_id]))
        actual = [mu0, tau, propensity.clip(*nuisance_fit.propensity_bounds)]
        np.testing.assert_allclose(actual, stack_predictions(nuisance_fit)[:, fold_ids == fold_id], atol=1e-4)


def test_models_predict_new_rows_without_tensorflow(nuisance_fit):
    sample = Design("skewed").draw(1000, RandomStreams(1))
    script = (
        "import pickle, sys; sys.modules['tensorflow'] = None; fit, x = pickle.load(sys.stdin.buffer)\n"
        "pickle.dump(fit.predict(x), sys.stdout.buffer)"
    )
    payload = pickle.dumps((nuisance_fit, sample.data.covariates))
    predictions = pickle.loads(subprocess.check_output([sys.executable, "-c", script], input=payload))
    assert np.mean((predictions.mu0 - sample.true_nuisance.mu0) ** 2) < 0.05 * np.var(sample.true_nuisance.mu0)


def test_estimate_is_equivariant_to_units_and_offsets(nuisance_fit):
    scales = np.logspace(-9, 25, X.shape[1])
    before, after = nuisance_fit.estimate_effect(DATA, ATE), estimate_ate(scales * (X + 100), y=1000 * Y + 1e6)
    assert (after.value, after.se) == pytest.approx((1000 * before.value, 1000 * before.se), rel=1e-6)


def test_fit_depends_on_seed_but_not_core_count_and_reports_progress(nuisance_fit):
    shares, expected = [], stack_predictions(nuisance_fit)
    assert np.array_equal(stack_predictions(fit_arrays(report_progress=shares.append, core_count=2)), expected)
    assert shares == [0.2, 0.4, 0.6, 0.8, 1.0]
    assert not np.array_equal(stack_predictions(fit_arrays(seed=1)), expected)


def test_fit_reports_held_out_errors_and_validation_losses(nuisance_fit):
    measures, expected_variance = nuisance_fit.measures, np.var(T - SAMPLE.true_nuisance.propensity)
    assert measures["outcome_validation_variance"] == pytest.approx(1.05, abs=0.1)
    assert measures["propensity_validation_variance"] == pytest.approx(expected_variance, abs=0.01)
    assert measures["outcome_epoch"] > 0
    assert all(len(nuisance_fit.validation_losses[task]) > 1 for task in ("outcome", "propensity"))


def test_fit_learns_thresholds_and_interaction_that_confound():
    sample = Design("sparse").draw(4000, RandomStreams(0))
    data, true_nuisance = sample.data, sample.true_nuisance
    sparse_fit = fit_arrays(data.covariates[:, :10], data.treatment, data.outcome)
    oracle = ATE.compute_score(data, true_nuisance).estimate
    assert np.mean((sparse_fit.repeats[0].mu0 - true_nuisance.mu0) ** 2) < 0.1  # The best additive fit leaves 0.21.
    assert abs(sparse_fit.estimate_effect(data, ATE).value - oracle.value) < oracle.se


def test_binary_outcome_gets_probabilities_for_any_two_values():
    sample = Design("binary").draw(4000, RandomStreams(0))
    x, t, y = sample.data.covariates, sample.data.treatment, sample.data.outcome
    mu0, tau, _ = stack_predictions(fit_arrays(x, t, y))
    assert 0 < min(mu0.min(), (mu0 + tau).min()) < max(mu0.max(), (mu0 + tau).max()) < 1
    assert np.mean((mu0 - sample.true_nuisance.mu0) ** 2) < 0.01
    assert stack_predictions(fit_arrays(x, t, 1 + 2 * y))[1] == pytest.approx(2 * tau)


def test_estimate_is_robust_to_constant_duplicate_and_extreme_columns(nuisance_fit):
    x = X.copy()
    x[:, 7], x[:, 8], x[:40, 9], x[50, 0] = 7, x[:, 1], -1e30, 1e30
    assert estimate_ate(x).value == pytest.approx(nuisance_fit.estimate_effect(DATA, ATE).value, abs=0.03)


def test_noiseless_outcome_is_recovered():
    assert estimate_ate(y=2 * T + 3 * X[:, 4]).value == pytest.approx(2, abs=1e-4)


def test_propensity_reaches_clip_bounds_if_covariate_equals_treatment():
    propensity = stack_predictions(fit_arrays(np.column_stack([X[:, :-1], T])))[2]
    assert (propensity.min(), propensity.max()) == crossfit.clip_bounds(T)


def test_small_sample_without_covariates_repeats_split_and_gives_difference_in_means():
    data = CausalData.from_arrays(X[:200, :0], T[:200], Y[:200])
    small_fit = crossfit.fit(data, RandomStreams(0))
    actual, expected = small_fit.estimate_effect(data, ATE), estimate_difference_in_means(data)
    assert len({predictions.mu0.tobytes() for predictions in small_fit.repeats}) == 5
    assert actual.value == pytest.approx(expected.value, abs=0.1 * expected.se)
    assert actual.se == pytest.approx(expected.se, rel=0.05)


@pytest.mark.parametrize(("arm", "name"), [(1, "treated"), (0, "control")])
def test_small_arm_raises_fit_error(arm, name):
    with pytest.raises(FitError, match=f"{name} arm is too small.* has 9"):
        fit_arrays(t=np.where(np.arange(len(T)) < 9, arm, 1.0 - arm))


def test_import_loads_no_slow_library():
    script = "import sys, dnnate_core.protocols.crossfit; print(*{'tensorflow', 'scipy', 'pandas'} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", script]).strip()
