"""Regression adjustment: least squares of the outcome on the covariates, the treatment and their interactions."""

from dataclasses import replace

import numpy as np

from dnnate_core.array_types import BoolArray, FloatArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.errors import FitError
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.inference.scores import Estimate, NuisancePredictions, Score
from dnnate_core.protocols.learners.standardisation import Standardiser

# An eigenvalue of the Gram matrix below this share of the largest belongs to collinear covariates.
RANK_TOLERANCE = 1e-11
# A row with a leverage of 1 has a residual of 0 up to rounding, which the correction must not amplify.
MAX_LEVERAGE = 1 - 1e-6


def estimate_least_squares(data: CausalData, estimand: Estimand) -> Estimate:
    """Average the effects that one regression in each arm predicts, over the estimand's target population.

    For the average effect this is the coefficient of T in a regression on T, centred X and their products (Lin, 2013).
    The standard error is robust (HC2), and includes the sampling error of the covariates' means.

    Raises:
        FitError: An arm has no more rows than coefficients.
    """
    target_weights = _compute_target_weights(data, estimand)
    (mu0, control_terms), (mu1, treated_terms) = (_regress_arm(data, arm, target_weights) for arm in (0, 1))
    score = Score.from_data(data, target_weights * (mu1 - mu0), target_weights)
    influence = score.influence + treated_terms - control_terms
    return Estimate.from_influence(score.value, influence, data.weights, data.cluster_ids)


def _regress_arm(data: CausalData, arm: int, target_weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each row's predicted outcome in `arm`, and its influence on their target mean through the coefficients."""
    rows: BoolArray = (data.treatment == arm) & ~np.isnan(data.outcome)
    influence = np.zeros(data.row_count)
    if not target_weights[~rows].any():  # The target population's outcomes in this arm are all observed.
        return np.where(rows, data.outcome, 0.0), influence

    weights = np.ones(data.row_count) if data.weights is None else data.weights / data.weights.mean()
    roots = np.sqrt(weights[rows])
    # Subtracting one row makes a column that is constant in this arm exactly zero, which subtracting a mean may not.
    origin = data.covariates[rows.argmax()]
    regressors = np.column_stack([np.ones(len(roots)), data.covariates[rows]])
    regressors[:, 1:] -= origin
    regressors *= roots[:, None]
    gram = regressors.T @ regressors
    norms = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    eigenvalues, eigenvectors = np.linalg.eigh(gram / np.outer(norms, norms))
    is_retained = eigenvalues > RANK_TOLERANCE * eigenvalues[-1]
    if is_retained.sum() >= len(roots):
        raise FitError(
            f"Least squares needs more rows than coefficients in each arm, but the {('control', 'treated')[arm]} arm "
            f"has {len(roots):,} rows for {regressors.shape[1]:,} coefficients."
        )
    # The columns of `basis` are orthonormal, so its rows' squared norms are the leverages.
    whitening = eigenvectors[:, is_retained] / np.sqrt(eigenvalues[is_retained]) / norms[:, None]
    basis = regressors @ whitening
    coefficients = whitening @ ((roots * data.outcome[rows]) @ basis)
    fitted = coefficients[0] + data.covariates @ coefficients[1:] - origin @ coefficients[1:]

    leverages = np.einsum("ij,ij->i", basis, basis).clip(max=MAX_LEVERAGE)
    residuals = (data.outcome - fitted)[rows] / np.sqrt(1 - leverages)
    target_means = np.r_[1, (weights * target_weights) @ data.covariates / (weights @ target_weights) - origin]
    influence[rows] = data.row_count * (basis @ (target_means @ whitening)) / roots * residuals
    return fitted, influence


def _compute_target_weights(data: CausalData, estimand: Estimand) -> FloatArray:
    """Return the denominator of the estimand's score: 1, T or (T - e)^2. An error in e has no first-order effect."""
    if data.known_propensity is not None:
        propensity = data.known_propensity
    elif not estimand.requires_overlap and data.covariates.shape[1]:
        from sklearn.linear_model import LogisticRegression

        standardised = Standardiser.fit(data.covariates).transform(data.covariates)
        weights = None if data.weights is None else data.weights / data.weights.mean()
        regression = LogisticRegression(solver="newton-cholesky").fit(standardised, data.treatment, weights)
        propensity = regression.predict_proba(standardised)[:, 1]
    else:
        propensity = np.full(data.row_count, np.average(data.treatment, weights=data.weights))
    zeros = np.zeros(data.row_count)
    return estimand.compute_score(
        replace(data, outcome=zeros), NuisancePredictions(zeros, zeros, propensity)
    ).denominator
