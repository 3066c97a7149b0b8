"""Ridge regression, linear or logistic, whose penalties maximise the marginal likelihood (MacKay, 1992).

Coefficients belong to groups, and groups to families. A group's prior variance is its family's scale times its own
factor, which is shrunk towards one. So the data determine whether a family is dense, sparse or absent.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit, logit

from dnnate_core.array_types import FloatArray, IndexArray

DIFFUSE_FAMILY = -1  # The family of the coefficients that have a fixed, weak penalty.
DIFFUSE_VARIANCE = 25.0
# The degrees of freedom of the prior on a group's factor. Fewer favour sparsity.
FACTOR_PRIOR_DEGREES = 2.0
PRIOR_UPDATE_COUNT, MAX_NEWTON_STEPS = 10, 12


@dataclass(frozen=True)
class RidgeFit:
    coefficients: FloatArray
    wald_statistics: FloatArray  # Each coefficient's square over its posterior variance.


def compute_deviances(predictor: FloatArray, target: FloatArray, is_binary: bool) -> FloatArray:
    """Return twice each row's negative log likelihood, up to a constant, at a noise variance of one."""
    return 2 * (np.logaddexp(0, predictor) - target * predictor) if is_binary else (predictor - target) ** 2


def fit_ridge(
    features: FloatArray,
    target: FloatArray,
    families: IndexArray,
    groups: IndexArray,
    *,
    is_binary: bool,
    weights: FloatArray | None = None,
) -> RidgeFit:
    """The first column of `features` must be constant, and a continuous `target` must be standardised.

    `weights` multiply the rows' log likelihoods.
    """
    prior = _Prior(families, groups)
    if not is_binary:
        return _fit_linear(features, target, prior, weights)
    initial_coefficients = np.zeros(features.shape[1])
    initial_coefficients[0] = logit((target.sum() + 0.5) / (len(target) + 1))
    return _fit_logistic(features, target, prior, initial_coefficients, 0.0, weights)


def fit_offset_logistic(
    offset: FloatArray, features: FloatArray, target: FloatArray, weights: FloatArray | None = None
) -> FloatArray:
    """Return the coefficients of a weakly penalised logistic regression that adds to the log odds `offset`."""
    count = features.shape[1]
    prior = _Prior(np.full(count, DIFFUSE_FAMILY), np.arange(count))
    return _fit_logistic(features, target, prior, np.zeros(count), offset, weights).coefficients


class _Prior:
    def __init__(self, families: IndexArray, groups: IndexArray) -> None:
        self.is_diffuse = families == DIFFUSE_FAMILY
        self.families, self.groups = families - DIFFUSE_FAMILY, groups
        self.scales, self.factors = np.full(len(families), 0.02), np.ones(len(families))

    @property
    def variances(self) -> FloatArray:
        return np.where(self.is_diffuse, DIFFUSE_VARIANCE, self.scales * self.factors)

    def update_variances(self, gram: FloatArray, moments: FloatArray) -> tuple[RidgeFit, float]:
        """Return the posterior and its effective number of coefficients, and re-estimate the prior from them."""
        deviations = np.sqrt(self.variances)
        # In units of the prior the precision is at least the identity, so it is invertible with collinear columns.
        precision = deviations[:, None] * gram * deviations
        precision.flat[:: len(precision) + 1] += 1
        # On small matrices, the checks and copies of `np.linalg` take longer than the factorisation.
        root, status = lapack.dpotrf(precision.T, lower=1, overwrite_a=1)
        if status:
            raise np.linalg.LinAlgError("The posterior precision is not positive definite.")
        inverse_root = lapack.dtrtri(root, lower=1, overwrite_c=1)[0]
        whitened = inverse_root.T @ (inverse_root @ (deviations * moments))
        variance_ratios = np.einsum("ij,ij->j", inverse_root, inverse_root)
        coefficients, degrees = deviations * whitened, np.maximum(1 - variance_ratios, 0)

        def sum_by(values: FloatArray, labels: IndexArray) -> FloatArray:
            return np.bincount(labels, values).astype(np.float64, copy=False)[labels]

        squares = coefficients**2
        scales = sum_by(squares / self.factors, self.families) / (sum_by(degrees, self.families) + 1e-12)
        self.scales = np.minimum(np.maximum(scales, 1e-10), DIFFUSE_VARIANCE)
        self.factors = (sum_by(squares, self.groups) / self.scales + FACTOR_PRIOR_DEGREES) / (
            sum_by(degrees, self.groups) + FACTOR_PRIOR_DEGREES
        )
        return RidgeFit(coefficients, whitened**2 / variance_ratios), float(degrees.sum())


def _fit_linear(features: FloatArray, target: FloatArray, prior: _Prior, weights: FloatArray | None) -> RidgeFit:
    row_count: float = len(target)
    if weights is not None:
        features, target = features * np.sqrt(weights)[:, None], target * np.sqrt(weights)
        row_count = float(weights.sum())
    gram, moments, noise_variance = features.T @ features, features.T @ target, 0.5
    for _ in range(PRIOR_UPDATE_COUNT):
        ridge_fit, degrees = prior.update_variances(gram / noise_variance, moments / noise_variance)
        beta = ridge_fit.coefficients
        squared_error = float(target @ target - 2 * beta @ moments + beta @ gram @ beta)
        # The lower bound keeps the precision well conditioned when the outcome has no noise.
        noise_variance = max(1e-6, squared_error / max(1, row_count - degrees))
    return ridge_fit


def _fit_logistic(
    features: FloatArray,
    target: FloatArray,
    prior: _Prior,
    beta: FloatArray,
    offset: FloatArray | float,
    weights: FloatArray | None,
) -> RidgeFit:
    """Run Newton's method from `beta`, and update the prior on each quadratic approximation."""
    predictor, weights = offset + features @ beta, np.ones(len(target)) if weights is None else weights
    for _ in range(MAX_NEWTON_STEPS):
        p = expit(predictor)
        weighted = features * np.sqrt(weights * p * (1 - p))[:, None]
        gram, moments = (
            weighted.T @ weighted,
            features.T @ (weights * (p * (1 - p) * (predictor - offset) + target - p)),
        )
        for _ in range(1 if prior.is_diffuse.all() else 3):  # An update leaves a diffuse prior unchanged.
            variances = prior.variances
            ridge_fit, _ = prior.update_variances(gram, moments)
        step = ridge_fit.coefficients - beta
        change, old_loss = (
            features @ step,
            np.sum(weights * compute_deviances(predictor, target, True)) + np.sum(beta**2 / variances),
        )
        # A full step overshoots when one class is rare.
        for size in 0.5 ** np.arange(8):
            deviance = np.sum(weights * compute_deviances(predictor + size * change, target, True))
            if (new_loss := deviance + np.sum((beta + size * step) ** 2 / variances)) <= old_loss:
                break
        beta, predictor = beta + size * step, predictor + size * change
        if old_loss - new_loss < 0.5:
            break
    return RidgeFit(beta, ridge_fit.wald_statistics)
