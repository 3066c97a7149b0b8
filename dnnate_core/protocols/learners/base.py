"""The input and the output of a learner."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dnnate_core.array_types import BoolArray, FloatArray


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The rows from which one conditional mean is learnt.

    Attributes:
        features: A matrix of rows x features, with at least one feature.
        target: The values to predict. They are not constant.
        is_binary: Whether `target` holds only 0 and 1, so that its conditional mean is a probability.
        weights: Sampling weights with a mean of 1, or None.
        is_validation: The rows on which to tune. They are whole clusters, which a learner's own split would divide.
            Some rows are validation rows, and some are not.
        seed: For the learner's random choices.
    """

    features: FloatArray
    target: FloatArray
    is_binary: bool
    weights: FloatArray | None
    is_validation: BoolArray
    seed: int


class Predictor(Protocol):
    def predict(self, features: FloatArray, /) -> FloatArray:
        """Return the conditional mean of the target in each row."""


type Learner = Callable[[TrainingSet], Predictor]


@dataclass(frozen=True)
class ConstantPredictor:
    value: float

    def predict(self, features: FloatArray) -> FloatArray:
        return np.full(len(features), self.value)
