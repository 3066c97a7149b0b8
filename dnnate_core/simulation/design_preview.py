"""What a formula design implies, computed quickly enough to show while its author types."""

from dataclasses import dataclass

import numpy as np

from dnnate_core.array_types import FloatArray
from dnnate_core.designs.design import Design, create_sobol_engine
from dnnate_core.designs.formula.spec import FormulaSpec
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.scores import NuisancePredictions
from dnnate_core.random_streams import RandomStreams

SAMPLE_ROW_COUNT = 400
POPULATION_POINTS = 2**14
OVERLAP_BOUND = 0.025


@dataclass(frozen=True)
class DesignPreview:
    """A small sample, and the true functions at Sobol points of the population.

    Attributes:
        covariates: The sample's covariates by name.
        treatment: The sample's treatment.
        outcome: The sample's outcome.
        population: The true nuisance functions at `POPULATION_POINTS` points.
    """

    covariates: dict[str, FloatArray]
    treatment: FloatArray
    outcome: FloatArray
    population: NuisancePredictions

    @property
    def true_effects(self) -> dict[str, float]:
        """The value of each estimand, by its name."""
        tau, propensity = self.population.tau, self.population.propensity
        return {
            name: float(np.average(tau, weights=estimand.compute_target_weights(propensity)))
            for name, estimand in ESTIMANDS.items()
        }

    @property
    def raw_difference(self) -> float:
        """E[Y | T = 1] - E[Y | T = 0]."""
        mu0, tau, propensity = self.population.mu0, self.population.tau, self.population.propensity
        return float(np.average(mu0 + tau, weights=propensity) - np.average(mu0, weights=1 - propensity))

    @property
    def raw_difference_bias(self) -> float:
        return self.raw_difference - self.true_effects["ate"]

    @property
    def extreme_propensity_share(self) -> float:
        """The share of the population whose propensity is within `OVERLAP_BOUND` of 0 or 1."""
        return float(np.mean(np.abs(self.population.propensity - 0.5) > 0.5 - OVERLAP_BOUND))


def build_preview(spec: FormulaSpec) -> DesignPreview:
    """Raise `InputError` if the formulas have invalid values."""
    design = Design(spec.format_toml())
    data = design.draw(SAMPLE_ROW_COUNT, RandomStreams(0)).data
    uniforms = create_sobol_engine(spec.uniform_count).random(POPULATION_POINTS)
    x = design.structural_model.transform_uniforms(uniforms)
    covariates = dict(zip(spec.covariates, data.covariates.T, strict=True))
    return DesignPreview(covariates, data.treatment, data.outcome, design.compute_nuisance(x, np.zeros(len(x))))
