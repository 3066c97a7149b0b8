"""A basis for each column: ramps between its quantiles (Gorishniy, Rubachev and Babenko, 2022), and step functions.

Ramps alone smooth a discontinuity. If one affects both treatment and outcome, that is a bias which no score removes.
"""

from dataclasses import dataclass, replace

import numpy as np

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.protocols.crossfit.covariates import BIN_COUNT, EncodedCovariates, quantise_values

RAMP_COUNT, STEP_COUNT = 10, 2
BASIS_SIZE = RAMP_COUNT + STEP_COUNT
# The chi-squared statistic that a column's best step must exceed. Noise seldom gives more.
MIN_STEP_STATISTIC = 13.0
MIN_STEP_ROWS = 10


@dataclass(frozen=True)
class PiecewiseLinearBasis:
    columns: IndexArray
    table: FloatArray  # Columns x BIN_COUNT x BASIS_SIZE, centred. A column's unused functions are zero.

    @classmethod
    def fit(
        cls, covariates: EncodedCovariates, columns: IndexArray, bin_counts: FloatArray, residual_sums: FloatArray
    ) -> PiecewiseLinearBasis:
        """`bin_counts` and `residual_sums` are sums by bin over the training rows. The residuals have unit variance."""
        table = np.zeros((len(columns), BIN_COUNT, BASIS_SIZE), np.float32)
        for functions, j in zip(table, columns, strict=True):
            if j not in covariates.ramp_cache:
                ramps = _build_ramps(covariates.bin_means[j], covariates.bin_shares[j])
                covariates.ramp_cache[j] = quantise_values(ramps).astype(np.float32)
            functions[:, :RAMP_COUNT] = covariates.ramp_cache[j]
        # The first step is tested against a line, and the second against the ramps and the first step.
        bin_counts, residual_sums = bin_counts[columns], residual_sums[columns]
        table[..., RAMP_COUNT] = _find_steps(covariates.bin_means[columns, :, None], bin_counts, residual_sums)
        table[..., RAMP_COUNT + 1] = _find_steps(table[..., : RAMP_COUNT + 1], bin_counts, residual_sums)
        table -= covariates.bin_shares[columns, None] @ table
        return cls(columns, table)

    def scale_columns(self, factors: FloatArray) -> PiecewiseLinearBasis:
        return replace(self, table=self.table * factors.astype(np.float32)[:, None, None])

    def evaluate_bins(self, coefficients: FloatArray) -> FloatArray:
        """Return columns x BIN_COUNT: each column's linear combination, for `coefficients` of columns x BASIS_SIZE."""
        return np.einsum("jbp,jp->jb", self.table, coefficients)

    def transform(self, covariates: EncodedCovariates) -> FloatArray:
        """Return rows x (columns x BASIS_SIZE)."""
        indices = covariates.bin_ids[:, self.columns] + BIN_COUNT * np.arange(len(self.columns))
        features = self.table.reshape(-1, BASIS_SIZE).take(indices, axis=0)
        return features.reshape(len(indices), len(self.columns) * BASIS_SIZE)


EMPTY_BASIS = PiecewiseLinearBasis(np.arange(0), np.zeros((0, BIN_COUNT, BASIS_SIZE), np.float32))


def _build_ramps(bin_means: FloatArray, bin_shares: FloatArray) -> FloatArray:
    """A frequent value, such as an income of zero, takes at most one ramp."""
    knots = bin_means[bin_shares > 0]
    if len(knots) > RAMP_COUNT + 1:
        mass = np.cumsum(bin_shares[bin_shares > 0].clip(max=1 / RAMP_COUNT))
        knots = knots[[0, *np.searchsorted(mass, mass[-1] * np.arange(1, RAMP_COUNT) / RAMP_COUNT), -1]]
    knots = knots[np.diff(knots, prepend=-np.inf) > 1e-9]
    ramps = np.zeros((BIN_COUNT, RAMP_COUNT))
    ramps[:, : len(knots) - 1] = ((bin_means[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1)
    return ramps


def _find_steps(controls: FloatArray, bin_counts: FloatArray, residual_sums: FloatArray) -> FloatArray:
    """For each column, return the step that explains most of the residuals, or zeros if it is not significant.

    `controls` are columns x BIN_COUNT x functions that are already in the model.
    """
    controls = np.concatenate([np.ones((*bin_counts.shape, 1)), controls], axis=2)
    weighted = bin_counts[..., None] * controls
    inverse = np.linalg.inv(controls.mT @ weighted + 1e-6 * np.eye(controls.shape[2]))
    cross_products, left_counts = weighted.cumsum(axis=1), bin_counts.cumsum(axis=1)
    coefficients = np.matvec(inverse, np.vecmat(residual_sums, controls))
    scores = (residual_sums - np.matvec(weighted, coefficients)).cumsum(axis=1)
    variances = left_counts - np.einsum("jbk,jbk->jb", cross_products @ inverse, cross_products)
    has_enough_rows = np.minimum(left_counts, left_counts[:, -1:] - left_counts) >= MIN_STEP_ROWS
    statistics = (has_enough_rows & (variances > 0.5) & (bin_counts > 0)) * scores**2 / variances.clip(0.5)
    is_significant = statistics.max(axis=1, keepdims=True) > MIN_STEP_STATISTIC
    return ((np.arange(BIN_COUNT) > statistics.argmax(axis=1, keepdims=True)) & is_significant).astype(float)
