"""The sampling variance of estimates. No other module computes one."""

import numpy as np

from dnnate_core.array_types import FloatArray, IndexArray


def compute_covariance(
    influence: FloatArray, weights: FloatArray | None = None, cluster_ids: IndexArray | None = None, *, ddof: int = 0
) -> FloatArray:
    """Return the covariance matrix of asymptotically linear estimates.

    Args:
        influence: Influence values with a (weighted) mean of zero: a vector for one estimate, or estimates x rows.
        weights: Sampling weights on any scale, or None.
        cluster_ids: Each row's cluster, or None. With G clusters, their totals are squared and scaled by G / (G - 1).
        ddof: Subtracted from the row count in the divisor for independent rows.

    Returns:
        A matrix of estimates x estimates.
    """
    terms, row_count = _sum_by_cluster(influence, weights, cluster_ids), influence.shape[-1]
    divisor: float = row_count - ddof
    if cluster_ids is not None:
        cluster_count = terms.shape[1]
        divisor = row_count * (cluster_count - 1) / cluster_count if cluster_count > 1 else np.nan
    return np.array([[np.sum(first * second) for second in terms] for first in terms]) / divisor / row_count


def compute_degrees_of_freedom(
    influence: FloatArray, weights: FloatArray | None, cluster_ids: IndexArray | None
) -> float:
    """Return Satterthwaite's degrees of freedom of one estimate's variance. They are infinite for a simple sample.

    They are at most G - 1 for G clusters, and fewer if a few totals dominate the variance: those of large clusters, of
    heavy rows or of a small arm. A normal total with variance v has a fourth moment of 3 v^2, which gives the formula.
    """
    if weights is None and cluster_ids is None:
        return np.inf
    squares = _sum_by_cluster(influence, weights, cluster_ids)[0] ** 2
    estimated = 3 / np.sum((squares / squares.sum()) ** 2) - 2 if squares.any() else np.inf
    return float(max(1, min(estimated, len(squares) - 1)))


def _sum_by_cluster(influence: FloatArray, weights: FloatArray | None, cluster_ids: IndexArray | None) -> FloatArray:
    """Return estimates x clusters: the weighted totals. Without `cluster_ids`, each row is a cluster."""
    terms = np.atleast_2d(influence if weights is None else influence * (weights / weights.mean()))
    if cluster_ids is None:
        return terms
    return np.array([np.bincount(cluster_ids, values) for values in terms])[:, np.bincount(cluster_ids) > 0]
