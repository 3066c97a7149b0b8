"""The interface of an estimand."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from dnnate_core.array_types import FloatArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.scores import NuisancePredictions, Score, divide_nonzero


@dataclass(frozen=True)
class Estimand(ABC):
    """A weighted average of the conditional effect tau(X).

    Attributes:
        name: The value of the setting `estimand`.
        description: A noun phrase for sentences, such as "effect on the treated".
        label: A short label for a widget.
        sentence_prefix: Opens the sentence that states an estimate, before "in this table" or another population.
        population_phrase: Follows a percentage of the target population in a message.
        required_arms: The arms in which each row of the target population needs comparable rows.
        requires_overlap: False if rows with a propensity near 0 or 1 have negligible target weight.
    """

    name: ClassVar[str]
    description: ClassVar[str]
    label: ClassVar[str]
    sentence_prefix: ClassVar[str]
    population_phrase: ClassVar[str]
    required_arms: ClassVar[tuple[int, ...]] = (1, 0)
    requires_overlap: ClassVar[bool] = True

    @abstractmethod
    def compute_score(self, data: CausalData, predictions: NuisancePredictions) -> Score:
        """Return the Neyman-orthogonal score of each row."""

    @abstractmethod
    def compute_target_weights(self, propensity: FloatArray) -> FloatArray:
        """Return each row's weight in the target population, up to a constant factor."""

    @abstractmethod
    def compute_riesz_representer(self, data: CausalData, propensity: FloatArray) -> FloatArray:
        """Return alpha, the factor of each row's outcome residual in the influence function."""

    @abstractmethod
    def compute_riesz_moment(self, data: CausalData, propensity: FloatArray) -> Score:
        """Return the score whose solution is nu^2 = E[alpha^2], for the bounds under hidden confounding."""

    def compute_squared_residuals(self, data: CausalData, predictions: NuisancePredictions) -> FloatArray:
        """Return the terms whose mean is sigma^2, for the bounds under hidden confounding."""
        return predictions.compute_residuals(data) ** 2 * predictions.predict_response(data.treatment)

    def compute_empirical_weights(self, treatment: FloatArray, propensity: FloatArray) -> FloatArray:
        """Return the target weights of a sample, for which the observed treatment may replace the propensity."""
        return self.compute_target_weights(propensity)

    def compute_balancing_weights(self, treatment: FloatArray, propensity: FloatArray) -> FloatArray:
        """Return the inverse propensity weights that make each arm resemble the target population."""
        arm_probability = np.where(treatment == 1, propensity, 1 - propensity)
        return divide_nonzero(self.compute_target_weights(propensity), arm_probability)


def build_riesz_moment(data: CausalData, functional: FloatArray, representer: FloatArray) -> Score:
    """Return the debiased score 2 m(alpha) - alpha^2, where m(alpha) is `functional`, or alpha^2 if it is negative."""
    ones = np.ones(data.row_count)
    debiased = Score.from_data(data, 2 * functional - representer**2, ones)
    return debiased if debiased.value > 0 else Score.from_data(data, representer**2, ones)
