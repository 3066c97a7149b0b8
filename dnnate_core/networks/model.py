"""A multilayer perceptron: its weights, its forward pass and its loss.

Hidden values are laid out as units x rows, which XLA multiplies nearly twice as fast as rows x units when layers are
narrow. The input and each hidden layer end in one constant unit, so the last column of a matrix holds the biases and
a step has no separate operations for them.
"""

from dataclasses import dataclass
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

import numpy as np

from dnnate_core.array_types import BoolArray, FloatArray
from dnnate_core.networks.backend import Tensor, tf
from dnnate_core.networks.config import NetworkConfig, Task
from dnnate_core.networks.dropout import apply_dropout
from dnnate_core.networks.trained_network import CONSTANT_UNIT, GAIN

type Matrices = list[Tensor]


class Dataset(NamedTuple):
    inputs: Tensor
    treatment: Tensor
    outcome: Tensor
    offset: Tensor | None = None  # A fixed term of each row's linear predictor.


class Hyperparameters(NamedTuple):
    """Settings that enter the compiled code as tensors, so that changing one causes no compilation."""

    learning_rate: Tensor
    dropout: Tensor
    input_dropout: Tensor
    l1: Tensor
    l2: Tensor
    weight_decay: Tensor
    ema_decay: Tensor
    gate_penalty: Tensor

    @classmethod
    def from_network(cls, network: NetworkConfig) -> Hyperparameters:
        return cls(*(np.float32(getattr(network, name)) for name in cls._fields))


@dataclass(frozen=True)
class StaticConfig:
    """Settings that are constants of the compiled code."""

    task: Task
    activation: str
    optimiser: str
    has_dropout: bool
    has_penalty: bool
    is_binary: bool
    has_weight_decay: bool
    gate_width: int

    @classmethod
    def from_network(cls, network: NetworkConfig) -> StaticConfig:
        return cls(
            network.task,
            network.activation,
            network.optimiser,
            has_dropout=bool(network.dropout or network.input_dropout),
            has_penalty=bool(network.l1 or network.l2),
            is_binary=network.is_binary or network.task == "propensity",
            has_weight_decay=bool(network.weight_decay),
            gate_width=network.gate_width,
        )


def initialise_weights(network: NetworkConfig, input_count: int, rng: np.random.Generator) -> list[FloatArray]:
    """Return Glorot-uniform weights with zero biases, followed by any gates, which start at one.

    A hidden layer's last row belongs to its constant unit, and is never used.
    """
    weights = []
    for fan_in, fan_out in pairwise((input_count, *network.widths, network.output_count)):
        matrix = np.zeros((fan_out + 1, fan_in + 1), np.float32)
        limit = sqrt(6 / (fan_in + fan_out))
        matrix[:-1, :-1] = rng.uniform(-limit, limit, (fan_out, fan_in))
        weights.append(matrix)
    gates = [np.ones((input_count // network.gate_width, 1), np.float32)] if network.gate_width else []
    return [*weights[:-1], network.output_scale * weights[-1][:-1], *gates]


def compute_layers(
    config: StaticConfig,
    weights: Matrices,
    inputs: Tensor,
    hyperparameters: Hyperparameters | None = None,
    seed: Tensor | None = None,
) -> Matrices:
    """Return each hidden layer's values and then the outputs, as units x rows. Dropout applies only with a `seed`."""
    activate = getattr(tf.nn, config.activation)
    if config.gate_width:
        first, *rest, gates = weights
        input_gates = tf.reshape(gates * tf.ones((1, config.gate_width)), [-1])
        weights = [first * tf.concat([input_gates, [1.0]], axis=0), *rest]

    def drop_units(values: Tensor, rate_name: str, layer: int) -> Tensor:
        if seed is None or not config.has_dropout:
            return values
        return apply_dropout(values, getattr(hyperparameters, rate_name), seed + [layer, 0])  # noqa: RUF005

    def mask_variable_units(unit_count: int) -> BoolArray:
        return np.arange(unit_count) < unit_count - 1

    if (dropped := drop_units(inputs, "input_dropout", 0)) is not inputs:
        inputs = tf.where(mask_variable_units(inputs.shape[1]), dropped, CONSTANT_UNIT)
    preactivations, layers = GAIN * tf.matmul(weights[0], inputs, transpose_b=True), []
    for layer, matrix in enumerate(weights[1:], start=1):
        is_variable = mask_variable_units(preactivations.shape[0])[:, None]
        layers.append(tf.where(is_variable, drop_units(activate(preactivations), "dropout", layer), CONSTANT_UNIT))
        preactivations = GAIN * tf.matmul(matrix, layers[-1])
    return [*layers, preactivations]


def compute_row_losses(config: StaticConfig, outputs: Tensor, batch: Dataset) -> Tensor:
    if config.task == "propensity":
        predictor, target = outputs[0], batch.treatment
    else:
        predictor, target = outputs[0] * batch.treatment + outputs[1], batch.outcome
    if batch.offset is not None:
        predictor += batch.offset
    return tf.nn.softplus(predictor) - target * predictor if config.is_binary else tf.square(predictor - target)


def compute_gate_penalty(weights: Matrices, hyperparameters: Hyperparameters) -> Tensor:
    """Squared penalties on a gate and on its inputs' weights equal a group lasso, which zeroes irrelevant groups."""
    return hyperparameters.gate_penalty * (tf.reduce_sum(weights[0][:, :-1] ** 2) + tf.reduce_sum(weights[-1] ** 2))


def compute_weight_penalty(config: StaticConfig, weights: Matrices, hyperparameters: Hyperparameters) -> Tensor:
    """Return l1 sum |w| + l2 sum w^2 / 2 over the weights but not the biases, as in the authors' program."""
    if not config.has_penalty:
        return tf.constant(0.0)
    l1, l2 = hyperparameters.l1, hyperparameters.l2
    return tf.add_n([tf.reduce_sum(l1 * tf.abs(w[:, :-1]) + l2 / 2 * w[:, :-1] ** 2) for w in weights])
