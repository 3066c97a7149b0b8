"""A trained network as NumPy arrays, which can be pickled and evaluated without TensorFlow."""

from collections.abc import Callable
from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.special import ndtr

from dnnate_core.array_types import FloatArray
from dnnate_core.networks.config import NetworkConfig

# The authors apply the gain in the forward pass, so it scales the optimiser's steps too. It must not scale the biases.
GAIN = sqrt(2)
CONSTANT_UNIT = 1 / GAIN
# The number of rows that are predicted at once, so that the hidden layers stay in the processor's cache.
PREDICTION_CHUNK_ROWS = 1024

# NumPy vectorises tanh, so it is several times faster than SciPy's logistic function.
_ACTIVATION_FUNCTIONS: dict[str, Callable[[FloatArray], FloatArray]] = {
    "relu": lambda values: np.maximum(values, 0),
    "leaky_relu": lambda values: np.maximum(values, 0.2 * values),
    "elu": lambda values: np.maximum(values, np.expm1(np.minimum(values, 0))),
    "silu": lambda values: (half := values / 2) * (1 + np.tanh(half)),
    "gelu": lambda values: values * ndtr(values),
    "tanh": np.tanh,
    "sigmoid": lambda values: (1 + np.tanh(values / 2)) / 2,
}


@dataclass(frozen=True, eq=False)
class TrainedNetwork:
    config: NetworkConfig
    weights: tuple[FloatArray, ...]  # In the layout of `model.initialise_weights`.

    def predict(self, inputs: FloatArray) -> FloatArray:
        """Return outputs x rows for `inputs` of rows x columns."""
        matrices = list(self.weights)
        if self.config.gate_width:
            gates = np.repeat(matrices.pop(), self.config.gate_width)
            matrices[0] = matrices[0] * np.append(gates, np.float32(1))
        outputs = np.empty((self.config.output_count, len(inputs)))
        for start in range(0, len(inputs), PREDICTION_CHUNK_ROWS):
            rows = slice(start, start + PREDICTION_CHUNK_ROWS)
            values = inputs[rows].T.astype(np.float32, copy=False)
            for matrix in matrices[:-1]:
                values = _ACTIVATION_FUNCTIONS[self.config.activation](_apply_layer(matrix[:-1], values))
            outputs[:, rows] = _apply_layer(matrices[-1], values)
        return outputs


def _apply_layer(matrix: FloatArray, values: FloatArray) -> FloatArray:
    return (GAIN * matrix[:, :-1]) @ values + matrix[:, -1:]
