"""The sample that every protocol receives, whether it was drawn from a design or read from a table."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto
from typing import Any, Self

import numpy as np

from dnnate_core.array_types import BoolArray, FloatArray, IndexArray


class OutcomeType(StrEnum):
    CONTINUOUS = auto()
    BINARY = auto()  # Exactly two distinct values, which need not be 0 and 1.


@dataclass(frozen=True, eq=False)
class CausalData:
    """One row for each unit. Construct it with `from_arrays`.

    Attributes:
        covariates: A matrix of rows x features.
        treatment: 1.0 in treated rows and 0.0 in control rows.
        outcome: The outcome, which is NaN where it is missing.
        outcome_type: Whether the outcome is continuous or binary.
        weights: Sampling weights, or None if they are equal.
        cluster_ids: Each row's cluster as a non-negative integer, or None if the rows are independent.
        known_propensity: Each row's probability of treatment, or None if it must be estimated.
        is_randomised: Whether the treatment is known to be assigned independently of the covariates.

    Example:
        >>> data = CausalData.from_arrays(np.eye(3), np.array([1.0, 0.0, 1.0]), np.array([5.0, 0.0, 5.0]))
        >>> data.row_count, data.is_binary
        (3, True)
    """

    covariates: FloatArray
    treatment: FloatArray
    outcome: FloatArray
    outcome_type: OutcomeType
    weights: FloatArray | None = None
    cluster_ids: IndexArray | None = None
    known_propensity: FloatArray | None = None
    is_randomised: bool = False

    @classmethod
    def from_arrays(cls, covariates: FloatArray, treatment: FloatArray, outcome: FloatArray, **optional: Any) -> Self:
        """Construct a sample and infer its `outcome_type`. `optional` sets the attributes that have defaults."""
        minimum, maximum = np.nanmin(outcome), np.nanmax(outcome)
        is_binary = minimum < maximum and np.all((outcome == minimum) | (outcome == maximum) | np.isnan(outcome))
        outcome_type = OutcomeType.BINARY if is_binary else OutcomeType.CONTINUOUS
        return cls(covariates, treatment, outcome, outcome_type, **optional)

    @property
    def row_count(self) -> int:
        return len(self.treatment)

    @property
    def is_binary(self) -> bool:
        return self.outcome_type is OutcomeType.BINARY

    @property
    def is_observed(self) -> BoolArray:
        """Whether each row has an outcome."""
        return ~np.isnan(self.outcome)

    @property
    def has_missing_outcomes(self) -> bool:
        return not self.is_observed.all()

    @property
    def is_simple_sample(self) -> bool:
        """Whether the rows are independent, equally weighted and complete."""
        return self.cluster_ids is None and self.weights is None and not self.has_missing_outcomes

    @property
    def row_weights(self) -> FloatArray:
        """The sampling weights, or ones if there are none."""
        return np.ones(self.row_count) if self.weights is None else self.weights

    def select_observed(self) -> Self:
        """Return the subsample of the rows that have an outcome."""
        return self.select_rows(self.is_observed) if self.has_missing_outcomes else self

    def select_rows(self, rows: IndexArray | BoolArray) -> Self:
        """Return the subsample at an index array or a mask. It keeps this sample's `outcome_type`."""
        arrays: dict[str, Any] = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **{name: array[rows] for name, array in arrays.items()})
