"""The variable that a fold's models predict, on the scale on which they are trained."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.effective_size import compute_information_weights
from dnnate_core.networks.config import Task
from dnnate_core.protocols.crossfit.covariates import quantise_values

# In standard deviations. A held-out outlier must not overflow the validation loss.
MAX_ABSOLUTE_VALUE = 1000


@dataclass(frozen=True)
class Target:
    """An outcome has two outputs: the effect, and the mean at the average treatment. A propensity has one."""

    values: FloatArray
    is_binary: bool
    centred_treatment: FloatArray | None = None  # Centred, so that shrinking the effect favours neither arm.
    weights: FloatArray | None = None  # Of each row's log likelihood, in a clustered or weighted sample.

    @classmethod
    def from_treatment(cls, data: CausalData, rows: IndexArray) -> Target:
        return cls(data.treatment, is_binary=True, weights=compute_information_weights(data, data.treatment))[rows]

    @classmethod
    def from_response(cls, data: CausalData, rows: IndexArray) -> Target:
        response, centred_treatment = data.is_observed.astype(np.float64), data.treatment - data.treatment.mean()
        return cls(response, True, centred_treatment, compute_information_weights(data, response))[rows]

    def __getitem__(self, rows: slice | IndexArray) -> Target:
        arrays: dict[str, Any] = {name: each[rows] for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        return replace(self, **arrays)

    @property
    def row_weights(self) -> FloatArray:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    @property
    def task(self) -> Task:
        return "propensity" if self.centred_treatment is None else "outcome"

    def compute_predictor(self, outputs: FloatArray) -> FloatArray:
        """Return each row's prediction at its observed treatment: the log odds, if the target is binary."""
        return outputs[0] if self.centred_treatment is None else outputs[0] * self.centred_treatment + outputs[1]


@dataclass(frozen=True)
class OutcomeScaler:
    """Maps a binary outcome to 0 and 1 and standardises a continuous one, so that its units have no effect."""

    is_binary: bool
    centre: float
    scale: float
    treated_share: float

    @classmethod
    def fit(cls, data: CausalData, rows: IndexArray, training: slice | IndexArray) -> OutcomeScaler:
        outcome = data.outcome[rows[training]]
        low, high = np.nanmin(data.outcome), np.nanmax(data.outcome)
        centre, scale = (low, high - low) if data.is_binary else (outcome.mean(), outcome.std())
        return cls(data.is_binary, float(centre), float(scale), float(data.treatment[rows].mean()))

    def transform(self, data: CausalData, rows: IndexArray) -> Target:
        """A missing outcome becomes 0. No model is trained or validated on its row."""
        values = np.nan_to_num((data.outcome - self.centre) / (self.scale or 1))
        values = quantise_values(values.clip(-MAX_ABSOLUTE_VALUE, MAX_ABSOLUTE_VALUE))
        weights = compute_information_weights(data, values)
        return Target(values, self.is_binary, data.treatment - self.treated_share, weights)[rows]

    def compute_arm_means(self, outputs: FloatArray) -> FloatArray:
        """Convert a model's outputs to the mean outcomes without and with treatment, in the outcome's units."""
        predictors = np.outer((-self.treated_share, 1 - self.treated_share), outputs[0]) + outputs[1]
        return self.centre + self.scale * (expit(predictors) if self.is_binary else predictors)
