"""How many independent, equally weighted rows a clustered or weighted sample is worth (Kish, 1965)."""

import numpy as np

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.data.causal_data import CausalData


def compute_intraclass_correlation(values: FloatArray, cluster_ids: IndexArray) -> float:
    """Return the one-way ANOVA estimate of the correlation of `values` within a cluster, clipped to [0, 1]."""
    sizes = np.bincount(cluster_ids)
    row_count, cluster_count = len(values), np.count_nonzero(sizes)
    if not 1 < cluster_count < row_count or not np.ptp(values):
        return 0.0
    means = compute_cluster_means(values, cluster_ids)
    within = np.sum((values - means) ** 2) / (row_count - cluster_count)
    between = np.sum((means - values.mean()) ** 2) / (cluster_count - 1)
    typical_size = (row_count - np.sum(sizes**2) / row_count) / (cluster_count - 1)
    return float(np.clip((between - within) / (between + (typical_size - 1) * within), 0, 1))


def compute_cluster_means(values: FloatArray, cluster_ids: IndexArray) -> FloatArray:
    """Return, for each row, the mean of `values` in its cluster."""
    return np.bincount(cluster_ids, values)[cluster_ids] / np.bincount(cluster_ids)[cluster_ids]


def compute_design_effect(data: CausalData, values: FloatArray) -> float:
    """Return the variance of the mean of `values`, relative to that in a simple random sample of the same size."""
    weights = data.row_weights / data.row_weights.mean()
    design_effect = np.mean(weights**2)
    if data.cluster_ids is not None:
        correlation = compute_intraclass_correlation(values, data.cluster_ids)
        cluster_effect = np.sum(np.bincount(data.cluster_ids, weights) ** 2) / data.row_count
        design_effect += correlation * (cluster_effect - design_effect)
    return float(design_effect)


def compute_information_weights(data: CausalData, values: FloatArray) -> FloatArray | None:
    """Return sampling weights that sum to the effective sample size of `values`, or None if every weight is 1.

    A likelihood with these weights fits the population, and does not count correlated rows as separate evidence.
    """
    if data.weights is None and data.cluster_ids is None:
        return None
    return data.row_weights / (data.row_weights.mean() * compute_design_effect(data, values))


def compute_effective_arm_size(data: CausalData) -> float:
    """Return the effective size of the smaller arm: about its number of clusters, if clusters are treated whole."""
    return float(min(data.treatment.sum(), (1 - data.treatment).sum()) / compute_design_effect(data, data.treatment))
