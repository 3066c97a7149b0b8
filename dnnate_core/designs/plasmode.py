"""A plasmode design: a user's covariates, with treatments and outcomes drawn from models that were fitted to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.designs.base import DataGeneratingProcess, Sample
from dnnate_core.designs.sampling import correlate_noise, correlate_uniforms, drop_outcomes
from dnnate_core.inference.effective_size import compute_cluster_means, compute_intraclass_correlation
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.inference.scores import NuisancePredictions
from dnnate_core.random_streams import RandomStreams, Stream

RESIDUAL_POOL_SIZE = 100


@dataclass(frozen=True, eq=False)
class PlasmodeDesign(DataGeneratingProcess):
    """The rows of `data`, with known nuisance functions and a constant `effect`.

    Each row's noise is drawn from the `residuals` of its pool in `residual_pools`: rows with a similar predicted
    outcome. That preserves skewness and heteroscedasticity. Within a cluster, the treatments and the noise have
    the correlations that they have in `data`. Outcomes go missing with the fitted response probabilities.
    """

    data: CausalData
    true_nuisance: NuisancePredictions
    effect: float
    residuals: FloatArray
    residual_pools: Sequence[IndexArray]
    treatment_correlation: float = 0.0
    noise_correlation: float = 0.0

    @classmethod
    def from_predictions(cls, data: CausalData, predictions: NuisancePredictions, effect: float) -> Self:
        mu0 = predictions.mu0
        if data.is_binary:
            mu0 = mu0.clip(np.nanmin(data.outcome) - min(effect, 0), np.nanmax(data.outcome) - max(effect, 0))
        true_nuisance = replace(predictions, mu0=mu0, tau=np.full(data.row_count, effect))
        pools = np.array_split(np.argsort(mu0, kind="stable"), max(1, data.row_count // RESIDUAL_POOL_SIZE))
        residuals = data.outcome - predictions.predict_outcome(data.treatment)
        design = cls(data, true_nuisance, effect, residuals, pools)
        if (cluster_ids := data.cluster_ids) is None:
            return design
        noise_correlation = compute_intraclass_correlation(residuals[data.is_observed], cluster_ids[data.is_observed])
        if np.array_equal(compute_cluster_means(data.treatment, cluster_ids), data.treatment):
            propensity = compute_cluster_means(predictions.propensity, cluster_ids)
            design = replace(design, true_nuisance=replace(true_nuisance, propensity=propensity))
            return replace(design, treatment_correlation=1.0, noise_correlation=noise_correlation)
        treatment_correlation = compute_intraclass_correlation(data.treatment - predictions.propensity, cluster_ids)
        return replace(design, treatment_correlation=treatment_correlation, noise_correlation=noise_correlation)

    def draw(self, row_count: int, streams: RandomStreams) -> Sample:
        if row_count != self.data.row_count:
            raise ValueError(f"row_count must be {self.data.row_count}, the size of the table, not {row_count}.")
        uniform = self._draw_uniforms(self.treatment_correlation, streams.create_generator(Stream.TREATMENT))
        treatment = (uniform < self.true_nuisance.propensity).astype(np.float64)
        outcome: FloatArray = self.true_nuisance.mu0 + self.effect * treatment
        rng = streams.create_generator(Stream.NOISE)
        if self.data.is_binary:
            low, high = np.nanmin(self.data.outcome), np.nanmax(self.data.outcome)
            uniform = self._draw_uniforms(self.noise_correlation, rng)
            outcome = np.where(uniform < (outcome - low) / (high - low), high, low)
        else:
            outcome[:] += self._draw_noise(rng)
        outcome = drop_outcomes(outcome, self.true_nuisance.predict_response(treatment), streams)
        return Sample(replace(self.data, treatment=treatment, outcome=outcome), self.true_nuisance)

    def compute_true_effect(self, estimand: Estimand) -> float:
        return self.effect

    @property
    def covariate_count(self) -> int:
        return self.data.covariates.shape[1]

    @property
    def is_simple_sample(self) -> bool:
        return self.data.is_simple_sample

    def _draw_uniforms(self, correlation: float, rng: np.random.Generator) -> FloatArray:
        uniforms, cluster_ids = rng.random(self.data.row_count), self.data.cluster_ids
        return uniforms if cluster_ids is None else correlate_uniforms(uniforms, cluster_ids, correlation, rng)

    def _draw_noise(self, rng: np.random.Generator) -> FloatArray:
        noise, is_observed = np.empty(self.data.row_count), self.data.is_observed
        for rows in self.residual_pools:
            pool = self.residuals[rows[is_observed[rows]] if is_observed[rows].any() else is_observed]
            noise[rows] = rng.choice(pool, len(rows)) - pool.mean()
        if self.data.cluster_ids is None:
            return noise
        scale = float(np.nanstd(self.residuals))
        return correlate_noise(noise, self.data.cluster_ids, self.noise_correlation, rng, scale)
