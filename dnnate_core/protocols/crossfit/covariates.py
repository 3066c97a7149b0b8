"""The encoding of covariates for the networks: standardised values and quantile bins. Neither uses the outcome."""

from dataclasses import dataclass, field, replace

import numpy as np

from dnnate_core.array_types import FloatArray, IndexArray

BIN_COUNT = 256
# Beyond this many standard deviations a value grows logarithmically, up to twice as many.
TAIL_THRESHOLD = 4.0


@dataclass(frozen=True)
class EncodedCovariates:
    values: FloatArray  # Rows x columns, standardised.
    bin_ids: IndexArray  # Rows x columns. Equal values share a bin.
    bin_means: FloatArray  # Columns x BIN_COUNT: the mean standardised value in each bin.
    bin_shares: FloatArray  # Columns x BIN_COUNT: the share of the rows in each bin, which is zero for many.
    # By column. The ramps depend only on the bins, so `basis` builds them once for all subsets of the rows.
    ramp_cache: dict[int, FloatArray] = field(default_factory=dict)

    def __getitem__(self, rows: IndexArray | slice) -> EncodedCovariates:
        return replace(self, values=self.values[rows], bin_ids=self.bin_ids[rows])

    def sum_by_bin(self, addends: FloatArray | None = None) -> FloatArray:
        """Return columns x BIN_COUNT: the sum of the rows' `addends` in each bin, or the number of rows."""
        return np.array([np.bincount(ids, addends, BIN_COUNT) for ids in np.ascontiguousarray(self.bin_ids.T)], float)


@dataclass(frozen=True)
class Standardiser:
    mean: float
    scale: float  # Zero for a constant column.

    @classmethod
    def fit(cls, column: FloatArray) -> Standardiser:
        """Use the winsorised column, unless that is constant."""
        winsorised = column.clip(*np.quantile(column, (0.005, 0.995), method="nearest"))
        if winsorised.min() == winsorised.max():
            winsorised = column
        return cls(winsorised.mean(), winsorised.std() if winsorised.min() < winsorised.max() else 0.0)

    def transform(self, column: FloatArray) -> FloatArray:
        if not self.scale:
            return np.zeros(len(column))
        z = (column - self.mean) / self.scale
        clipped = z.clip(-TAIL_THRESHOLD, TAIL_THRESHOLD)
        return clipped + np.sign(z) * np.log1p(np.abs(z - clipped)).clip(max=TAIL_THRESHOLD)


@dataclass(frozen=True)
class QuantileBinner:
    """Bins by rank, so that units have no effect. A new value gets the bin of the nearest fitted value."""

    upper_edges: FloatArray  # Inclusive, of each non-empty bin except the last.
    bin_ids: IndexArray  # Of each non-empty bin.

    @classmethod
    def fit(cls, column: FloatArray) -> QuantileBinner:
        values, counts = np.unique(column, return_counts=True)
        ids = np.arange(len(values))
        if len(values) > BIN_COUNT:
            ids = (np.cumsum(counts) - (counts + 1) // 2) * BIN_COUNT // (len(column) + 1)
        last_indices = np.flatnonzero(np.diff(ids))
        below, above = values[last_indices], values[last_indices + 1]
        midpoints = below / 2 + above / 2  # The midpoint of adjacent floats can round to either one.
        return cls(np.where(midpoints < above, np.maximum(midpoints, below), below), np.unique(ids).astype(np.uint8))

    def transform(self, column: FloatArray) -> IndexArray:
        return self.bin_ids[np.searchsorted(self.upper_edges, column)]


@dataclass(frozen=True)
class CovariateEncoder:
    """A standardiser and a binner for each column. A matrix without columns is encoded as one constant column."""

    column_encoders: tuple[tuple[Standardiser, QuantileBinner], ...]

    @classmethod
    def fit(cls, covariates: FloatArray) -> CovariateEncoder:
        columns = map(np.ascontiguousarray, _ensure_column(covariates).T)
        return cls(tuple((Standardiser.fit(column), QuantileBinner.fit(column)) for column in columns))

    def transform(self, covariates: FloatArray) -> EncodedCovariates:
        covariates = _ensure_column(covariates)
        values, bin_ids = np.empty(covariates.shape, np.float32), np.empty(covariates.shape, np.uint8)
        bin_means, bin_counts = np.empty((2, covariates.shape[1], BIN_COUNT))
        columns = map(np.ascontiguousarray, covariates.T)
        for j, (column, (standardiser, binner)) in enumerate(zip(columns, self.column_encoders, strict=True)):
            standardised, ids = standardiser.transform(column), binner.transform(column)
            values[:, j], bin_ids[:, j] = quantise_values(standardised), ids
            bin_counts[j] = np.bincount(ids, minlength=BIN_COUNT)
            bin_means[j] = np.bincount(ids, standardised, BIN_COUNT) / bin_counts[j].clip(1)
        return EncodedCovariates(values, bin_ids, bin_means, bin_counts / max(1, len(covariates)))


def quantise_values(values: FloatArray) -> FloatArray:
    """Round standardised values. A change of units changes their last bits, which training would amplify."""
    return np.round(values * 2**16) / 2**16


def _ensure_column(covariates: FloatArray) -> FloatArray:
    return covariates if covariates.shape[1] else np.zeros((len(covariates), 1))
