"""The interface of a data-generating process, and the samples that it draws."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dnnate_core.data.causal_data import CausalData
from dnnate_core.errors import InputError
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.inference.scores import NuisancePredictions
from dnnate_core.random_streams import RandomStreams

PROBE_ROW_COUNT = 200
TRUTH_SAMPLE_COUNT, TRUTH_ROW_COUNT = 100, 20_000
TRUTH_SEED = 2**32  # No study can have it, so the true effect is independent of every replication.


@dataclass(frozen=True)
class Sample:
    """The `data` that a protocol receives. `true_nuisance`, if known, is for the oracle and for measuring errors."""

    data: CausalData
    true_nuisance: NuisancePredictions | None = None

    @classmethod
    def from_arrays(
        cls,
        covariates: ArrayLike,
        treatment: ArrayLike,
        outcome: ArrayLike,
        *,
        mu0: ArrayLike | None = None,
        tau: ArrayLike | None = None,
        propensity: ArrayLike | None = None,
        **optional: Any,
    ) -> Self:
        """Construct a sample. Give all three true nuisance functions, each as an array or a constant, or none.

        Args:
            covariates: A matrix of rows x columns, or one column.
            treatment: 0 or 1, or booleans.
            outcome: The observed outcome.
            mu0: Each row's true mean outcome without treatment.
            tau: Each row's true effect.
            propensity: Each row's true probability of treatment.
            **optional: Other attributes of `CausalData`, such as `weights` and `cluster_ids`.

        Raises:
            InputError: Only some of `mu0`, `tau` and `propensity` are given.
        """
        x, t, y = (np.array(values, dtype=np.float64) for values in (covariates, treatment, outcome))
        data = CausalData.from_arrays(x[:, None] if x.ndim == 1 else x, t, y, **optional)
        functions = [values for values in (mu0, tau, propensity) if values is not None]
        if not functions:
            return cls(data)
        if len(functions) < 3:
            raise InputError("Give all of mu0, tau and propensity, or none of them.")
        return cls(data, NuisancePredictions(*(np.full(len(t), values, dtype=np.float64) for values in functions)))


class DataGeneratingProcess(ABC):
    """A distribution of samples with known effects. A subclass needs only `draw`, and `simulate` takes it as `design`.

    Its replications are stored only if it has the attributes `name` and `version`.

    Example:
        >>> class Trial(DataGeneratingProcess):
        ...     def draw(self, row_count, streams):
        ...         rng = streams.create_generator()
        ...         x, treatment = rng.normal(size=row_count), rng.random(row_count) < 0.5
        ...         outcome = x + 2 * treatment + rng.normal(size=row_count)
        ...         return Sample.from_arrays(x, treatment, outcome, mu0=x, tau=2, propensity=0.5)
    """

    @abstractmethod
    def draw(self, row_count: int, streams: RandomStreams) -> Sample:
        """Draw a sample, as a pure function of the arguments."""

    def compute_true_effect(self, estimand: Estimand) -> float:
        """Return the population value of `estimand`. By default, the weighted mean of the true tau in many samples."""
        totals, errors = np.zeros(2), []
        for index in range(TRUTH_SAMPLE_COUNT):
            try:
                sample = self.draw(TRUTH_ROW_COUNT, RandomStreams(TRUTH_SEED, index))
            except Exception as error:  # Like a failed replication, this sample is left out.
                errors.append(error)
                continue
            if sample.true_nuisance is None:
                raise InputError("Give the sample mu0, tau and propensity, or define compute_true_effect.")
            weights = estimand.compute_target_weights(sample.true_nuisance.propensity)
            weights = weights * sample.data.row_weights
            totals += weights @ sample.true_nuisance.tau, weights.sum()
        if len(errors) == TRUTH_SAMPLE_COUNT:
            raise errors[0]
        return float(totals[0] / totals[1])

    @property
    def covariate_count(self) -> int:
        """The number of columns in a sample's covariates."""
        return self.draw(PROBE_ROW_COUNT, RandomStreams(0)).data.covariates.shape[1]

    @property
    def is_randomised(self) -> bool:
        """Whether the treatment is independent of the covariates."""
        return False

    @property
    def is_simple_sample(self) -> bool:
        """Whether the rows of a sample are independent, equally weighted and complete."""
        return True

    @property
    def is_linear(self) -> bool:
        """Whether the outcome is linear in the covariates. Only the prediction of run times reads it."""
        return False

    def get_setting_values(self) -> dict[str, Any]:
        """Return the values of the settings that identify this process in a cell's key."""
        return {}

    def find_inactive_settings(self) -> Mapping[str, str]:
        """Return those of this process's settings that have no effect, each with the reason."""
        return {}
