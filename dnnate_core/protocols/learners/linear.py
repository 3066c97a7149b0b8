"""Linear and logistic regression with an L1 penalty that is chosen on the validation rows."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, lasso_path

from dnnate_core.array_types import BoolArray, FloatArray
from dnnate_core.protocols.learners.base import TrainingSet

# As shares of the smallest penalty at which every coefficient is zero.
RELATIVE_PENALTIES = np.geomspace(1, 1e-4, 21)
# The path ends after this many penalties without a lower validation loss. Its remainder would take most of the time.
MAX_STEPS_WITHOUT_IMPROVEMENT = 3
# Added to the diagonal of the Gram matrix, so that a refit is solvable when the selected features are collinear.
RIDGE_PENALTY = 1e-4


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A linear function of the features, which is the log odds if the target `is_binary`."""

    intercept: float
    coefficients: FloatArray
    is_binary: bool

    def predict(self, features: FloatArray, offset: FloatArray | float = 0.0) -> FloatArray:
        index = self.intercept + (features @ self.coefficients.astype(features.dtype)).astype(float) + offset
        return expit(index) if self.is_binary else index


class Moments(NamedTuple):
    """The weighted means of x x' and x y over some rows, for centred x and standardised y. They determine the lasso."""

    gram: FloatArray
    cross_products: FloatArray

    def compute_loss(self, coefficients: FloatArray) -> float:
        """Return the mean squared error, minus that of zero coefficients."""
        return float(coefficients @ (self.gram @ coefficients - 2 * self.cross_products))

    def fit_lasso(self, penalty: float, initial: FloatArray) -> FloatArray:
        # Given a Gram matrix, lasso_path reads only the shape of X and the norm of y. One row matches moments that
        # are means, and y has unit variance.
        _, coefficients, _ = lasso_path(
            np.empty((1, len(initial))),
            np.ones(1),
            precompute=self.gram,
            Xy=self.cross_products,
            alphas=[penalty],
            coef_init=initial.copy(),
            check_input=False,
            max_iter=200,
            tol=1e-5,
        )
        return coefficients[:, 0]

    def refit(self, coefficients: FloatArray) -> FloatArray:
        """Return the least-squares coefficients of the features that `coefficients` selects."""
        support, refitted = np.flatnonzero(coefficients), np.zeros(len(coefficients))
        gram = self.gram[np.ix_(support, support)] + RIDGE_PENALTY * np.eye(len(support))
        refitted[support] = np.linalg.solve(gram, self.cross_products[support])
        return refitted


class Selection(NamedTuple):
    """A penalty, the lasso's coefficients at it, and whether refitting them without the penalty predicts better."""

    penalty: float
    coefficients: FloatArray
    is_refitted: bool


def fit_sparse_linear_model(training: TrainingSet) -> LinearModel:
    """Fit the lasso, or an unpenalised regression on the features that it selects, whichever validates better.

    For a binary target, the selected features and the penalty are passed to a logistic regression. Both losses have
    the optimality condition |mean(x (y - prediction))| <= penalty, so one penalty suits both. The features must be
    on similar scales.
    """
    features, is_validation = training.features, training.is_validation
    weights = np.ones(len(features)) if training.weights is None else training.weights
    target_mean, target_scale = float(np.average(training.target, weights=weights)), float(training.target.std())
    feature_means = weights.astype(features.dtype) @ features / len(features)

    def compute_moments(rows: BoolArray) -> Moments:
        roots = np.sqrt(weights[rows] / weights[rows].sum())
        x, y = features[rows], roots * (training.target[rows] - target_mean) / target_scale
        x -= feature_means
        x *= roots.astype(x.dtype)[:, None]
        return Moments((x.T @ x).astype(float), (y.astype(x.dtype) @ x).astype(float))

    inner, validation = compute_moments(~is_validation), compute_moments(is_validation)
    share = np.average(is_validation, weights=weights)
    pooled = Moments(*((1 - share) * first + share * second for first, second in zip(inner, validation, strict=True)))
    # Small penalties converge slowly where features outnumber rows, and validation rejects those fits.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        # Validating the parameters of each call on the path would take longer than solving it.
        with config_context(skip_parameter_validation=True):
            penalty, coefficients, is_refitted = _select_penalty(inner, validation)
        if coefficients.any():
            coefficients = pooled.fit_lasso(penalty, coefficients)
        if training.is_binary:
            return _fit_logistic(training, coefficients != 0, 0.0 if is_refitted else penalty * target_scale)
    coefficients = target_scale * (pooled.refit(coefficients) if is_refitted else coefficients)
    return LinearModel(target_mean - float(feature_means @ coefficients), coefficients, is_binary=False)


def _select_penalty(inner: Moments, validation: Moments) -> Selection:
    coefficients: FloatArray = np.zeros(len(inner.gram))
    best_loss, best_step, best = 0.0, 0, Selection(0.0, coefficients, is_refitted=False)
    for step, penalty in enumerate(np.abs(inner.cross_products).max() * RELATIVE_PENALTIES[1:], start=1):
        if not penalty or step > best_step + MAX_STEPS_WITHOUT_IMPROVEMENT:
            break
        coefficients = inner.fit_lasso(penalty, coefficients)
        for is_refitted, candidate in ((False, coefficients), (True, inner.refit(coefficients))):
            if (loss := validation.compute_loss(candidate)) < best_loss:
                best_loss, best_step, best = loss, step, Selection(penalty, coefficients, is_refitted)
    return best


def _fit_logistic(training: TrainingSet, support: BoolArray, l1_penalty: float) -> LinearModel:
    """Without an `l1_penalty`, scikit-learn's weak default L2 penalty keeps separated classes' coefficients finite."""
    coefficients = np.zeros(len(support))
    if not support.any():
        mean = np.average(training.target, weights=training.weights)
        return LinearModel(float(logit(mean)), coefficients, is_binary=True)
    regression = LogisticRegression(solver="newton-cd-gram", tol=1e-3)
    if l1_penalty:
        regression.set_params(l1_ratio=1, alpha=l1_penalty * len(training.target))
    regression.fit(training.features[:, support].astype(float), training.target, training.weights)
    coefficients[support] = regression.coef_[0]
    return LinearModel(regression.intercept_.item(), coefficients, is_binary=True)
