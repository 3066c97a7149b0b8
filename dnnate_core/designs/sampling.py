"""Departures from a simple random sample: clusters, an oversampled stratum, and missing outcomes."""

from dataclasses import dataclass

import numpy as np

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.random_streams import RandomStreams, Stream


@dataclass(frozen=True)
class Clustering:
    """The rows of a cluster share their treatment, their first covariates and a part of their noise.

    Attributes:
        mean_size: The mean number of rows in a cluster.
        size_spread: The standard deviation of the logarithm of the expected sizes.
        shared_covariate_count: The number of leading covariates that describe the cluster. The propensity must depend
            on no others.
        noise_correlation: The correlation of the noise between two rows of a cluster.
    """

    mean_size: int
    size_spread: float
    shared_covariate_count: int
    noise_correlation: float

    def draw_cluster_ids(self, row_count: int, rng: np.random.Generator) -> IndexArray:
        """Return the cluster of each row, in ascending order. No cluster is empty."""
        cluster_count = max(1, row_count // self.mean_size)
        shares = rng.lognormal(0, self.size_spread, cluster_count)
        sizes = 1 + rng.multinomial(row_count - cluster_count, shares / shares.sum())
        return np.repeat(np.arange(cluster_count), sizes)

    def share_covariates(self, uniforms: FloatArray, cluster_ids: IndexArray) -> FloatArray:
        shared, individual = np.hsplit(uniforms, [self.shared_covariate_count])
        return np.hstack([shared[cluster_ids], individual])


@dataclass(frozen=True)
class Oversampling:
    """The stratum whose first uniform is below `population_share` supplies `sample_share` of the rows."""

    population_share: float
    sample_share: float

    def apply(self, uniforms: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the uniforms of the sampled rows, and their sampling weights."""
        population, sample = self.population_share, self.sample_share
        weights = np.where(uniforms[:, 0] < sample, population / sample, (1 - population) / (1 - sample))
        return np.column_stack(
            [np.interp(uniforms[:, 0], (0, sample, 1), (0, population, 1)), uniforms[:, 1:]]
        ), weights


def drop_outcomes(outcome: FloatArray, response: FloatArray, streams: RandomStreams) -> FloatArray:
    """Keep each outcome with the probability `response`, and replace the others with NaN."""
    return np.where(streams.create_generator(Stream.RESPONSE).random(len(outcome)) < response, outcome, np.nan)


def correlate_noise(
    noise: FloatArray, cluster_ids: IndexArray, correlation: float, rng: np.random.Generator, scale: float = 1.0
) -> FloatArray:
    """Replace the share `correlation` of the variance of `noise`, which is `scale` squared, with a cluster effect."""
    cluster_effects = scale * rng.standard_normal(int(cluster_ids.max()) + 1)
    return np.sqrt(1 - correlation) * noise + np.sqrt(correlation) * cluster_effects[cluster_ids]


def correlate_uniforms(
    uniforms: FloatArray, cluster_ids: IndexArray, correlation: float, rng: np.random.Generator
) -> FloatArray:
    """Give some rows their cluster's uniform, so that two rows share one with the probability `correlation`."""
    is_shared = rng.random(len(uniforms)) < np.sqrt(correlation)
    return np.where(is_shared, rng.random(int(cluster_ids.max()) + 1)[cluster_ids], uniforms)
