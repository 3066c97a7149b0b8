"""The candidate terms of a conditional effect: lines, bends and steps in one column, and products of two columns.

Every term is constant within quantile bins. Any sum of terms is therefore a set of lookup tables, and the slopes of all
terms follow from one histogram of the residuals. "Entries" are the values of those tables in one vector.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb

import numpy as np
from scipy.sparse import csr_array

from dnnate_core.array_types import BoolArray, FloatArray, IndexArray
from dnnate_core.effects.conditional.binning import BIN_COUNT

# Products are formed among the columns with the strongest main effects, on half as many bins.
PAIRED_COLUMN_COUNT, PAIR_BIN_COUNT = 5, BIN_COUNT // 2
# So many further products pair one of those columns with another, which may have no main effect.
PARTNER_COUNT = 3
# A step needs this many effective rows on each side.
MIN_STEP_ROWS = 10
# Prior probabilities of a line in the value, a line in the rank, and three bends at the median; a step; a product.
SMOOTH_PRIORS, STEP_PRIOR, PRODUCT_PRIOR = np.array([0.25, 0.1, 0.03, 0.03, 0.04]), 0.25, 0.3
LINE_FACTOR_PRIOR = 0.3  # That a factor of a product is a line, and not an indicator.
TAIL_QUANTILES = (0.002, 0.998)
TINY = np.finfo(float).tiny


@dataclass(frozen=True, eq=False)
class LookupTables:
    """The sum of a constant, a table for each column, and a table for each of `pairs` of columns."""

    intercept: float
    column_tables: FloatArray  # Columns x bins.
    pairs: IndexArray  # Pairs x 2.
    pair_tables: FloatArray  # Pairs x bins x bins.

    def evaluate(self, bins: IndexArray) -> FloatArray:
        """Return the value of each row, from `bins` of columns x rows."""
        values = np.full(bins.shape[1], self.intercept)
        for column in np.flatnonzero(self.column_tables.any(axis=1)):
            values += self.column_tables[column][bins[column]]
        for table, (first, second) in zip(self.pair_tables, self.pairs, strict=True):
            values += table[bins[first], bins[second]]
        return values

    def select_columns(self, is_selected: BoolArray) -> LookupTables:
        """Return the tables that involve a selected column."""
        pairs = is_selected[self.pairs].any(axis=1)
        return LookupTables(0.0, self.column_tables * is_selected[:, None], self.pairs[pairs], self.pair_tables[pairs])


class CandidateTerms:
    """The terms for a sample whose `weights` sum to 1. Each has unit variance. `residuals` select the pairs."""

    def __init__(self, covariates: FloatArray, bins: IndexArray, weights: FloatArray, residuals: FloatArray) -> None:
        self._bins, self._weights = bins, weights
        column_count, row_count = bins.shape
        min_mass = MIN_STEP_ROWS * float(weights @ weights)
        masses = _sum_by_bin(bins, [weights] * column_count)
        clipped = covariates.clip(*np.quantile(covariates, TAIL_QUANTILES, axis=0, method="nearest"))
        levels = _sum_by_bin(bins, weights * clipped.T) / masses.clip(TINY)
        self._basis, column_priors = _build_column_basis(levels, masses, min_mass)

        # A rare indicator keeps its own scale in the ridge, or its slope would be barely penalised.
        bin_counts, first_masses = np.count_nonzero(masses, axis=1), masses[:, 0].clip(max=1)
        line_scales = np.where(bin_counts == 2, 2 * np.sqrt(first_masses * (1 - first_masses)), 1)
        self._lines = self._basis[:, :, 0] * line_scales[:, None]

        paired_columns = _rank_columns(bins, weights * residuals, self._basis, column_priors)[:PAIRED_COLUMN_COUNT]
        partners = _find_partners(bins, weights * residuals, self._basis[:, :, 0], paired_columns)
        self._pairs = np.array([*combinations(paired_columns, 2), *partners], int).reshape(-1, 2)
        is_fine = bins.max(axis=1, keepdims=True) >= PAIR_BIN_COUNT
        self._pair_bins = np.minimum(np.arange(BIN_COUNT) // np.where(is_fine, 2, 1), PAIR_BIN_COUNT - 1)

        self._column_entry_count = column_count * BIN_COUNT
        self.entry_count = self._column_entry_count + len(self._pairs) * PAIR_BIN_COUNT**2
        indices = [column_bins.astype(np.int32) + index * BIN_COUNT for index, column_bins in enumerate(bins)]
        for index, pair in enumerate(self._pairs):
            first, second = (self._pair_bins[column][bins[column]] for column in pair)
            indices.append(self._column_entry_count + (index * PAIR_BIN_COUNT + first) * PAIR_BIN_COUNT + second)
        layout = np.array(indices, np.int32).T.ravel(), np.arange(row_count + 1) * len(indices)
        self._indicators = csr_array((np.ones(len(layout[0])), *layout), shape=(row_count, self.entry_count))

        factors, factor_priors = _build_factors(self._basis[:, :, 0], masses, self._pair_bins)
        self._left, self._right = factors[self._pairs[:, 0]].mT, factors[self._pairs[:, 1]]
        pair_masses = self._split_entries(self.sum_by_entry(weights))[1]
        variances = self._left**2 @ pair_masses @ self._right**2 - (self._left @ pair_masses @ self._right) ** 2
        self._product_scales = 1 / np.sqrt(variances.clip(min_mass))
        # The pairs were selected by the data, so their prior is that of a pair among all columns.
        product_priors = factor_priors[self._pairs[:, 0], :, None] * factor_priors[self._pairs[:, 1], None, :]
        product_priors *= (variances >= min_mass) * PRODUCT_PRIOR / max(1, comb(column_count, 2))
        priors = np.append(column_priors / column_count, product_priors)
        self._is_valid = priors > 0
        self.is_product = (np.arange(len(priors)) >= column_priors.size)[self._is_valid]
        self.log_priors = np.log(priors[self._is_valid])

    @cached_property
    def line_eigensystem(self) -> tuple[FloatArray, FloatArray]:
        """The eigenvalues and eigenvectors of the covariance of the columns' lines."""
        values = np.take_along_axis(self._lines, self._bins, axis=1)
        eigenvalues, eigenvectors = np.linalg.eigh((values * self._weights) @ values.T)
        return eigenvalues.clip(0), eigenvectors

    def sum_by_entry(self, values: FloatArray) -> FloatArray:
        return values @ self._indicators

    def evaluate(self, entries: FloatArray) -> FloatArray:
        return self._indicators @ entries

    def compute_slopes(self, totals: FloatArray) -> FloatArray:
        """Return each term's slope, from the `totals` by entry of weighted residuals that sum to zero."""
        column_totals, pair_totals = self._split_entries(totals)
        products = self._left @ pair_totals @ self._right * self._product_scales
        return np.append(column_totals[:, None] @ self._basis, products)[self._is_valid]

    def combine_terms(self, slopes: FloatArray) -> FloatArray:
        """Return the entries of the sum of the terms with these slopes."""
        all_slopes = np.zeros(len(self._is_valid))
        all_slopes[self._is_valid] = slopes
        column_slopes, product_slopes = np.split(all_slopes, [self._basis[:, 0].size])
        products = product_slopes.reshape(self._product_scales.shape) * self._product_scales
        column_tables = self._basis @ column_slopes.reshape(len(self._basis), -1, 1)
        return np.append(column_tables, self._left.mT @ products @ self._right.mT)

    def compute_line_moments(self, totals: FloatArray) -> FloatArray:
        return (self._split_entries(totals)[0] * self._lines).sum(axis=1)

    def combine_lines(self, slopes: FloatArray) -> FloatArray:
        return np.append(slopes[:, None] * self._lines, np.zeros(self.entry_count - self._column_entry_count))

    def build_tables(self, entries: FloatArray, intercept: float) -> LookupTables:
        column_tables, coarse_tables = self._split_entries(entries)
        pair_tables = [
            table[np.ix_(*self._pair_bins[pair])] for table, pair in zip(coarse_tables, self._pairs, strict=True)
        ]
        return LookupTables(intercept, column_tables, self._pairs, np.reshape(pair_tables, (-1, BIN_COUNT, BIN_COUNT)))

    def _split_entries(self, entries: FloatArray) -> tuple[FloatArray, FloatArray]:
        columns, pairs = np.split(entries, [self._column_entry_count])
        return columns.reshape(-1, BIN_COUNT), pairs.reshape(-1, PAIR_BIN_COUNT, PAIR_BIN_COUNT)


def _find_partners(
    bins: IndexArray, weighted_residuals: FloatArray, lines: FloatArray, paired_columns: IndexArray
) -> list[tuple[int, int]]:
    """Return the pairs of a paired column and another column whose lines' product covaries most with the residuals."""
    values, others = np.take_along_axis(lines, bins, axis=1), np.setdiff1d(np.arange(len(bins)), paired_columns)
    moments = np.abs((values[paired_columns] * weighted_residuals) @ values[others].T)
    first, second = np.divmod(np.argsort(-moments, axis=None)[:PARTNER_COUNT], max(1, len(others)))
    return list(zip(paired_columns[first], others[second], strict=True))


def _sum_by_bin(bins: IndexArray, values: FloatArray | list[FloatArray], bin_count: int = BIN_COUNT) -> FloatArray:
    return np.array([np.bincount(*pair, bin_count) for pair in zip(bins, values, strict=True)])


def _rank_columns(bins: IndexArray, residuals: FloatArray, basis: FloatArray, priors: FloatArray) -> IndexArray:
    """Order the columns by the evidence for a term of theirs, alone and in a product with the strongest term."""

    def compute_evidence(values: FloatArray) -> FloatArray:
        slopes = (_sum_by_bin(bins, [values] * len(bins))[:, None] @ basis)[:, 0]
        return slopes**2 / (2 * values @ values + TINY)

    evidence, log_priors = compute_evidence(residuals), np.log(priors + TINY)
    column, term = np.unravel_index((evidence + log_priors).argmax(), evidence.shape)
    evidence += compute_evidence(residuals * basis[column, bins[column], term])
    evidence[column] = np.inf
    return np.argsort(-(evidence + log_priors).max(axis=1), kind="stable")


def _build_column_basis(levels: FloatArray, masses: FloatArray, min_mass: float) -> tuple[FloatArray, FloatArray]:
    """Return standardised terms as columns x bins x terms, the line first, and their priors within a column."""
    cumulative = masses.cumsum(axis=1)
    centred = levels - np.take_along_axis(levels, (cumulative >= 0.5).argmax(axis=1, keepdims=True), axis=1)
    smooth = np.stack([centred, cumulative - masses / 2, centred.clip(0), centred.clip(max=0), abs(centred)], axis=-1)
    steps = np.broadcast_to(np.tri(BIN_COUNT, BIN_COUNT - 1, -1), (len(levels), BIN_COUNT, BIN_COUNT - 1))
    basis = np.concatenate([smooth, steps], axis=-1)
    basis -= masses[:, None] @ basis
    sds = np.sqrt(masses[:, None] @ basis**2)[:, 0]

    is_step = ((np.minimum(cumulative, 1 - cumulative) >= min_mass) & (masses > 0))[:, :-1]
    step_counts = is_step.sum(axis=1, keepdims=True)
    is_smooth = (step_counts > 0) & (sds[:, : len(SMOOTH_PRIORS)] > 0)
    priors = np.hstack([is_smooth * SMOOTH_PRIORS, is_step * STEP_PRIOR / step_counts.clip(1)])
    return basis * np.divide(1, sds, out=np.zeros_like(sds), where=priors > 0)[:, None], priors


def _build_factors(lines: FloatArray, masses: FloatArray, pair_bins: IndexArray) -> tuple[FloatArray, FloatArray]:
    """Return each column's line and indicators of either side of a threshold, on `pair_bins`, and their priors."""
    pair_masses = _sum_by_bin(pair_bins, masses, PAIR_BIN_COUNT)
    pair_lines = _sum_by_bin(pair_bins, masses * lines, PAIR_BIN_COUNT) / pair_masses.clip(TINY)
    above = np.broadcast_to(np.tri(PAIR_BIN_COUNT, PAIR_BIN_COUNT - 1, -1), (*pair_lines.shape, PAIR_BIN_COUNT - 1))
    is_threshold = ((pair_masses > 0) & (pair_masses.cumsum(axis=1) < 1 - 1e-9))[:, :-1]
    side_priors = is_threshold * (1 - LINE_FACTOR_PRIOR) / 2 / is_threshold.sum(axis=1, keepdims=True).clip(1)
    priors = np.hstack([np.full((len(lines), 1), LINE_FACTOR_PRIOR), side_priors, side_priors])
    return np.concatenate([pair_lines[:, :, None], above, 1 - above], axis=-1), priors
