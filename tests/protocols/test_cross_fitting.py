"""Cross-fitting with scikit-learn's learners: against DoubleML, and on tables that strain the learners."""

import subprocess
import sys
from dataclasses import replace

import doubleml
import numpy as np
import pytest
from doubleml.utils import PSProcessorConfig
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dnnate_core import SklearnProtocol
from dnnate_core.data.causal_data import CausalData
from dnnate_core.designs.design import Design
from dnnate_core.errors import FitError
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.protocols import crossfit
from dnnate_core.protocols.cross_fitting import cross_fit
from dnnate_core.protocols.learners.base import ConstantPredictor, TrainingSet
from dnnate_core.protocols.learners.boosting import fit_boosting
from dnnate_core.protocols.learners.lasso import fit_lasso
from dnnate_core.protocols.learners.linear import Moments, fit_sparse_linear_model
from dnnate_core.protocols.rivals import BoostingProtocol, LassoProtocol
from dnnate_core.random_streams import RandomStreams

ATE = ESTIMANDS["ate"]
STREAMS = RandomStreams(1)
LINEAR = SklearnProtocol(LinearRegression(), LogisticRegression())
LEARNERS = pytest.mark.parametrize("learner", [fit_lasso, fit_boosting])


def draw_data(design="confounded", row_count=4000, **changes):
    return replace(Design(design).draw(row_count, STREAMS).data, **changes)


def build_training_set(features, target, weights=None):
    is_binary = set(target) == {0, 1}
    return TrainingSet(features, target, is_binary, weights, np.arange(len(target)) % 4 == 0, seed=0)


def build_doubleml(data, regressor, classifier, score="ATE"):
    arrays = doubleml.DoubleMLData.from_arrays(data.covariates, data.outcome, data.treatment)
    config = PSProcessorConfig(clipping_threshold=1e-12)
    return doubleml.DoubleMLIRM(arrays, regressor, classifier, score=score, ps_processor_config=config)


@pytest.mark.parametrize("design", ["confounded", "binary"])
@pytest.mark.parametrize(("estimand", "score"), [("ate", "ATE"), ("att", "ATTE")])
def test_sklearn_protocol_equals_doubleml_with_the_same_learners_and_folds(estimand, score, design):
    data = draw_data(design)
    nuisance_fit = LINEAR.fit(data, STREAMS)
    model = build_doubleml(data, LINEAR.classifier if data.is_binary else LINEAR.regressor, LINEAR.classifier, score)
    (fold_ids,) = nuisance_fit.fold_ids
    model.set_sample_splitting([(np.flatnonzero(fold_ids != k), np.flatnonzero(fold_ids == k)) for k in range(5)])
    model.fit()
    estimate = nuisance_fit.estimate_effect(data, ESTIMANDS[estimand])
    assert (estimate.value, estimate.se) == pytest.approx((model.coef.item(), model.se.item()), rel=1e-6)


@pytest.mark.parametrize("protocol", [LassoProtocol(), BoostingProtocol()], ids=lambda protocol: protocol.name)
def test_rival_matches_doubleml_on_its_predictions_and_the_oracle_on_a_binary_outcome(protocol):
    sample = Design("binary").draw(4000, STREAMS)
    result = protocol.run(replace(sample.data, outcome=3 + 100 * sample.data.outcome), ATE, STREAMS)
    (predictions,) = result.nuisance_fit.repeats
    means = {"ml_g0": predictions.mu0, "ml_g1": predictions.mu0 + predictions.tau}
    external = {name: (values[:, None] - 3) / 100 for name, values in means.items()}
    assert all(0 < values.min() < values.max() < 1 for values in external.values())
    model = build_doubleml(sample.data, LINEAR.regressor, LINEAR.classifier)
    model.fit(external_predictions={"d": external | {"ml_m": predictions.propensity[:, None]}})
    value, se = result.estimate.value / 100, result.estimate.se / 100
    assert (value, se) == pytest.approx((model.coef.item(), model.se.item()))
    oracle = ATE.compute_score(sample.data, sample.true_nuisance).estimate
    assert value == pytest.approx(oracle.value, abs=oracle.se)
    assert result.nuisance_fit.propensity_bounds == crossfit.clip_bounds(sample.data.treatment)


def test_no_row_is_predicted_by_a_model_that_was_trained_on_it():
    class MemorisingPredictor:
        def __init__(self, training):
            self.seen = training.features[:, 0]

        def predict(self, features):
            return np.isin(features[:, 0], self.seen).astype(float)

    nuisance_fit = cross_fit(MemorisingPredictor, draw_data(row_count=500), STREAMS)
    assert len(nuisance_fit.repeats) == 5
    assert not any(each.mu0.any() or each.tau.any() for each in nuisance_fit.repeats)
    assert all((each.propensity == nuisance_fit.propensity_bounds[0]).all() for each in nuisance_fit.repeats)


def test_known_propensity_is_used_unclipped_and_not_fitted():
    binary_flags = []

    def record_training(training):
        binary_flags.append(training.is_binary)
        return ConstantPredictor(0.0)

    known = np.linspace(0.001, 0.999, 4000)
    (predictions,) = cross_fit(record_training, draw_data(known_propensity=known), STREAMS).repeats
    np.testing.assert_array_equal(predictions.propensity, known)
    assert binary_flags == [False] * 10


@pytest.mark.parametrize(
    "protocol",
    [
        LassoProtocol(),
        BoostingProtocol(),
        SklearnProtocol(make_pipeline(StandardScaler(), Lasso(0.01)), LINEAR.classifier),
    ],
    ids=lambda protocol: protocol.name,
)
def test_weights_reach_the_learners_and_the_score(protocol):
    rng = np.random.default_rng(1)
    treatment, is_responsive = rng.integers(2, size=(2, 4000)).astype(float)
    outcome = 4 * treatment * is_responsive + rng.normal(size=4000)
    data = CausalData.from_arrays(rng.normal(size=(4000, 2)), treatment, outcome, weights=10 + 80 * is_responsive)
    nuisance_fit = protocol.fit(data, STREAMS)
    assert nuisance_fit.repeats[0].tau.mean() == pytest.approx(0.9 * 4, abs=0.15)
    assert nuisance_fit.estimate_effect(data, ATE).value == pytest.approx(0.9 * 4, abs=0.15)


def test_estimator_that_ignores_weights_is_refused():
    with pytest.raises(FitError, match=r"KNeighborsRegressor\.fit takes no sample_weight"):
        SklearnProtocol(KNeighborsRegressor(), LINEAR.classifier).fit(draw_data(weights=np.ones(4000)), STREAMS)


def test_lasso_from_moments_equals_scikit_learn_on_the_rows():
    data = draw_data("strong", 300)
    x, y = data.covariates - data.covariates.mean(axis=0), (data.outcome - data.outcome.mean()) / data.outcome.std()
    actual = Moments(x.T @ x / 300, y @ x / 300).fit_lasso(0.03, np.zeros(20))
    assert 0 < np.count_nonzero(actual) < 20
    np.testing.assert_allclose(actual, Lasso(0.03, tol=1e-10).fit(x, y).coef_, atol=1e-4)


def test_sparse_logistic_regression_recovers_the_coefficients():
    data = draw_data("binary", 10_000)
    model = fit_sparse_linear_model(build_training_set(data.covariates, data.treatment))
    np.testing.assert_allclose(model.coefficients, [0.6, 0.4, 0, 0.3, *[0] * 6], atol=0.08)


@LEARNERS
@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_learner_fits_a_kink_and_a_product_in_any_unit(learner, unit):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(3000, 4))
    mean = x[:, 0] + 2 * np.abs(x[:, 1]) + x[:, 2] * x[:, 3]
    predictor = learner(build_training_set(unit * x[:2000], unit * (mean + rng.normal(size=3000))[:2000]))
    linear_error = np.var(mean - x[:, 0])
    assert np.mean((predictor.predict(unit * x[2000:]) / unit - mean[2000:]) ** 2) < 0.3 * linear_error


@LEARNERS
@pytest.mark.parametrize("column_count", [1, 30])
def test_learner_gives_finite_predictions_on_tiny_tables(learner, column_count):
    rng = np.random.default_rng(1)
    x = rng.lognormal(size=(8, column_count))
    for features in (x, np.ones_like(x), np.repeat(x[:, :1], column_count, axis=1)):
        for target in (x[:, 0], np.eye(8)[0], np.eye(8)[1], (x[:, 0] > np.median(x[:, 0])).astype(float)):
            assert np.isfinite(learner(build_training_set(features, target)).predict(10 * x)).all()


def test_table_without_covariates_gives_the_difference_in_means():
    data = draw_data(covariates=np.empty((4000, 0)))
    expected = data.outcome[data.treatment == 1].mean() - data.outcome[data.treatment == 0].mean()
    assert BoostingProtocol().run(data, ATE, STREAMS).estimate.value == pytest.approx(expected, rel=1e-3)


def test_rivals_never_import_tensorflow_and_import_scikit_learn_only_to_fit():
    program = """
import sys
from dnnate_core import SklearnProtocol
from dnnate_core.simulation.grid import build_grid
from dnnate_core.simulation.replication import Task, run_tasks
ols, *others = [Task(cell, 0) for cell in build_grid(protocol=["ols", "lasso", "boosting"], d=2, n=4000)]
assert next(run_tasks([ols])).failure is None and "sklearn" not in sys.modules
assert not any(row.failure for row in run_tasks(others)) and "tensorflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
