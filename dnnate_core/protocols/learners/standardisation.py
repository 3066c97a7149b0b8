"""Standardisation in NumPy alone, since least squares does not import scikit-learn."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dnnate_core.array_types import FloatArray

# In standard deviations. An outlier would otherwise dominate a fit, and its prediction would have no bound.
CLIP_LIMIT = 3.0


@dataclass(frozen=True, eq=False)
class Standardiser:
    means: FloatArray
    inverse_scales: FloatArray

    @classmethod
    def fit(cls, features: FloatArray) -> Self:
        """A constant feature is mapped to zero."""
        is_varying = features.min(axis=0) < features.max(axis=0)
        inverse_scales = np.divide(1, features.std(axis=0), out=np.zeros(features.shape[1]), where=is_varying)
        return cls(features.mean(axis=0), inverse_scales)

    def transform(self, features: FloatArray) -> FloatArray:
        return (features - self.means) * self.inverse_scales
