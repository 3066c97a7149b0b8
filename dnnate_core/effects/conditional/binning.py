"""Covariates as quantile bins."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dnnate_core.array_types import FloatArray, IndexArray

BIN_COUNT = 64


@dataclass(frozen=True, eq=False)
class QuantileBinner:
    """Assigns each value of a column to one of at most `BIN_COUNT` bins. Equal values share a bin."""

    upper_edges: tuple[FloatArray, ...]  # For each column, of all bins but the last.

    @classmethod
    def fit(cls, covariates: FloatArray) -> Self:
        return cls(tuple(_find_upper_edges(column) for column in covariates.T))

    def transform(self, covariates: FloatArray) -> IndexArray:
        """Return the bin indices as columns x rows."""
        bins = np.empty(covariates.T.shape, np.uint8)
        for column_bins, edges, column in zip(bins, self.upper_edges, covariates.T, strict=True):
            column_bins[:] = np.searchsorted(edges, column)
        return bins


def _find_upper_edges(column: FloatArray) -> FloatArray:
    values, counts = np.unique(column, return_counts=True)
    if len(values) > BIN_COUNT:
        midpoint_bins = (np.cumsum(counts) - counts / 2) * BIN_COUNT // len(column)
        return values[np.flatnonzero(np.diff(midpoint_bins))]
    return values[:-1]
