"""The additive model whose residuals the networks learn: linear in all columns, and piecewise linear in a few."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, expit

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.protocols.crossfit.basis import BASIS_SIZE, EMPTY_BASIS, RAMP_COUNT, STEP_COUNT, PiecewiseLinearBasis
from dnnate_core.protocols.crossfit.covariates import EncodedCovariates
from dnnate_core.protocols.crossfit.ridge import DIFFUSE_FAMILY, fit_ridge
from dnnate_core.protocols.crossfit.target import Target

MAX_NONLINEAR_COLUMNS, MAX_SCREENING_ROUNDS = 16, 3
# The test for nonlinearity compares this many quantile ranges of a column.
RANGE_COUNT = 4
# Chi-squared statistics: of a significant slope, and of a column whose basis enters the gated network at half scale.
MIN_SLOPE_STATISTIC, HALF_SCALE_STATISTIC = 8.0, 15.0


@dataclass(frozen=True)
class AdditiveModel:
    nonlinear_basis: PiecewiseLinearBasis
    linear_coefficients: FloatArray  # Outputs x (1 + columns). The last output is the mean, after any effect.
    nonlinear_coefficients: FloatArray  # Nonlinear columns x BASIS_SIZE, of the mean.

    def predict(self, covariates: EncodedCovariates) -> FloatArray:
        """Return outputs x rows."""
        intercepts, slopes = np.hsplit(self.linear_coefficients, [1])
        outputs = intercepts + slopes.astype(np.float32) @ covariates.values.T
        outputs[-1] += self._predict_nonlinear_terms(covariates).sum(axis=0)
        return outputs

    def predict_components(self, covariates: EncodedCovariates) -> FloatArray:
        """Return nonlinear columns x rows: each column's contribution to the mean."""
        columns = self.nonlinear_basis.columns
        linear_terms = covariates.values[:, columns] * self.linear_coefficients[-1, 1 + columns]
        return self._predict_nonlinear_terms(covariates) + linear_terms.T

    def _predict_nonlinear_terms(self, covariates: EncodedCovariates) -> FloatArray:
        bin_values = self.nonlinear_basis.evaluate_bins(self.nonlinear_coefficients)
        return np.take_along_axis(bin_values, covariates.bin_ids[:, self.nonlinear_basis.columns].T, axis=1)


def fit_additive_model(
    covariates: EncodedCovariates, target: Target, selected_count: int
) -> tuple[AdditiveModel, PiecewiseLinearBasis]:
    """Return the model, and the basis of the `selected_count` most relevant columns, each scaled by its relevance."""
    model, slope_statistics = _fit_coefficients(covariates, EMPTY_BASIS, target)
    bin_counts, residuals = covariates.sum_by_bin(target.weights), _compute_residuals(model, covariates, target)
    # A column with a significant slope is more likely to be nonlinear. Each term admits about one false positive.
    has_slope = slope_statistics > MIN_SLOPE_STATISTIC
    significance_levels = (1 / len(has_slope) + has_slope / max(1, int(has_slope.sum()))).clip(max=0.5)

    # Each round screens the columns and locates steps with less noise than the previous round.
    for _ in range(MAX_SCREENING_ROUNDS):
        scale, basis = residuals.std() or 1, model.nonlinear_basis
        residual_sums = covariates.sum_by_bin(target.row_weights * residuals)
        residual_sums[basis.columns] += bin_counts[basis.columns] * basis.evaluate_bins(model.nonlinear_coefficients)
        residual_sums /= scale
        excess, p_values = _test_nonlinearity(bin_counts, residual_sums)
        if (is_nonlinear := p_values < significance_levels).any():
            columns = _find_largest(is_nonlinear * (1 + excess), min(MAX_NONLINEAR_COLUMNS, int(is_nonlinear.sum())))
            basis = PiecewiseLinearBasis.fit(covariates, columns, bin_counts, residual_sums)
            model, _ = _fit_coefficients(covariates, basis, target)
            residuals = _compute_residuals(model, covariates, target)
        if residuals.std() > 0.95 * scale:
            break

    relevance = slope_statistics + excess
    partner_columns = _find_largest(relevance, selected_count // 2)
    relevance += target.row_weights.mean() * _test_interactions(covariates.values, residuals / scale, partner_columns)
    columns = _find_largest(relevance, selected_count)
    basis = PiecewiseLinearBasis.fit(covariates, columns, bin_counts, residual_sums)
    return model, basis.scale_columns((relevance / (relevance + HALF_SCALE_STATISTIC))[columns])


def _find_largest(values: FloatArray, count: int) -> IndexArray:
    return np.argsort(-values, kind="stable")[:count]


def _compute_residuals(model: AdditiveModel, covariates: EncodedCovariates, target: Target) -> FloatArray:
    predictor = target.compute_predictor(model.predict(covariates))
    return target.values - (expit(predictor) if target.is_binary else predictor)


def _test_interactions(values: FloatArray, residuals: FloatArray, partner_columns: IndexArray) -> FloatArray:
    """For each column, return the chi-squared statistic of its best product with a partner, less the null maximum."""
    values = values.clip(-2, 2)
    values -= values.mean(axis=0)
    products = values[:, partner_columns] * residuals[:, None].astype(np.float32)
    statistics = (values.T @ products) ** 2 / ((values * values).T @ products**2 + 1e-6)
    return (statistics.max(axis=1) - 2 * np.log(statistics.size)).clip(0) * 2


def _fit_coefficients(
    covariates: EncodedCovariates, basis: PiecewiseLinearBasis, target: Target
) -> tuple[AdditiveModel, FloatArray]:
    """Return the model and the Wald statistic of each column's slopes. The effect is linear in the columns."""
    row_count, d = covariates.values.shape
    output_count = 1 if target.centred_treatment is None else 2
    # Each entry is a group of coefficients: its family and its size.
    layout = [entry for family in range(output_count) for entry in ((DIFFUSE_FAMILY, 1), *[(family, 1)] * d)]
    layout += [(2, RAMP_COUNT), *[(3, 1)] * STEP_COUNT] * len(basis.columns)
    families, sizes = np.transpose(layout)
    groups, linear_count = np.repeat(np.arange(len(layout)), sizes), output_count * (1 + d)

    features = np.empty((row_count, len(groups)))
    features[:, 0], features[:, 1 : 1 + d] = 1, covariates.values
    features[:, linear_count:] = basis.transform(covariates)
    if target.centred_treatment is not None:
        np.multiply(features[:, : 1 + d], target.centred_treatment[:, None], out=features[:, 1 + d : linear_count])
    ridge_fit = fit_ridge(
        features, target.values, families[groups], groups, is_binary=target.is_binary, weights=target.weights
    )

    linear, nonlinear = np.split(ridge_fit.coefficients, [linear_count])
    statistics = ridge_fit.wald_statistics[:linear_count].reshape(output_count, -1)[:, 1:].sum(axis=0)
    return AdditiveModel(basis, linear.reshape(output_count, -1)[::-1], nonlinear.reshape(-1, BASIS_SIZE)), statistics


def _test_nonlinearity(bin_counts: FloatArray, residual_sums: FloatArray) -> tuple[FloatArray, FloatArray]:
    """For each column, test for a zero mean residual in every range. Return the chi-squared excess and the p-value."""
    range_ids = (bin_counts.cumsum(axis=1) - bin_counts / 2) * RANGE_COUNT // bin_counts.sum(axis=1, keepdims=True)
    is_in_range = range_ids[:, :, None] == np.arange(RANGE_COUNT)
    sizes, sums = (np.einsum("jb,jbr->jr", values, is_in_range) for values in (bin_counts, residual_sums))
    statistics = (sums**2 / sizes.clip(1)).sum(axis=1)
    degrees = ((sizes > 0).sum(axis=1) - 2).clip(1)  # The linear fit uses two degrees of freedom.
    is_testable = (bin_counts > 0).sum(axis=1) > 2
    return is_testable * (statistics - degrees).clip(0), np.where(is_testable, chdtrc(degrees, statistics), 1)
