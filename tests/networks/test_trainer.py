"""The compiled trainer against a reference network in double precision, whose gradients are finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, ndtr

from dnnate_core.errors import FitError
from dnnate_core.networks import trainer
from dnnate_core.networks.backend import tf
from dnnate_core.networks.config import ACTIVATIONS, OPTIMISERS, NetworkConfig
from dnnate_core.networks.model import (
    Hyperparameters,
    StaticConfig,
    compute_layers,
    initialise_weights,
)
from dnnate_core.networks.trained_network import CONSTANT_UNIT

ACTIVATION_FUNCTIONS = {
    "relu": lambda s: np.maximum(s, 0),
    "leaky_relu": lambda s: np.where(s > 0, s, 0.2 * s),
    "elu": lambda s: np.where(s > 0, s, np.expm1(s)),
    "silu": lambda s: s * expit(s),
    "gelu": lambda s: s * ndtr(s),
    "tanh": np.tanh,
    "sigmoid": expit,
}
_rng = np.random.default_rng(0)
X = _rng.normal(size=(96, 4))
T = (_rng.random(96) < expit(X[:, 0])).astype(float)
Y = X[:, 0] + X[:, 1] * T + _rng.normal(size=96)
TRAINING, VALIDATION = np.arange(60), np.arange(60, 96)
SMALL_NETWORK = NetworkConfig("outcome", (5, 3), batch_size=None, max_epochs=6)


class ReferenceNetwork:
    """The network as the paper writes it, with its parameters in one vector."""

    def __init__(self, network, y=Y, offset=None):
        self.network, self.y, self.offset = network, y, np.zeros(len(X)) if offset is None else offset
        self.rng = np.random.default_rng(1)
        matrices = initialise_weights(network, X.shape[1], self.rng)
        self.rng.integers(2**30)  # The trainer's seed for dropout comes between the weights and the shuffles.
        gates = [matrices.pop().ravel()] if network.gate_width else []
        matrices = [matrix[:-1] for matrix in matrices[:-1]] + matrices[-1:]
        parts = [part for matrix in matrices for part in (matrix[:, :-1], matrix[:, -1])] + gates
        self.shapes, self.start = [part.shape for part in parts], np.concatenate([*map(np.ravel, parts)], dtype=float)

    def compute_loss(self, parameters, rows, *, training=False):
        network, segments = (
            self.network,
            np.split(parameters, np.cumsum([np.prod(shape) for shape in self.shapes])[:-1]),
        )
        parts = [segment.reshape(shape) for segment, shape in zip(segments, self.shapes, strict=True)]
        values, loss = X[rows], 0.0
        if network.gate_width:
            gates = parts.pop()
            values = values * np.repeat(gates, network.gate_width)
            loss += training * network.gate_penalty * (np.sum(gates**2) + np.sum(parts[0] ** 2))
        for weights, biases in zip(parts[::2], parts[1::2], strict=True):
            sums = np.sqrt(2) * values @ weights.T + biases
            values = ACTIVATION_FUNCTIONS[network.activation](sums)
            loss += network.l1 * np.abs(weights).sum() + network.l2 * np.sum(weights**2) / 2
        return loss + self.compute_mean_loss(sums, rows)

    def compute_mean_loss(self, sums, rows):
        network, outcome = self.network, self.network.task == "outcome"
        index, target = (sums[:, 1] + sums[:, 0] * T[rows], self.y[rows]) if outcome else (sums[:, 0], T[rows])
        index = index + self.offset[rows]
        if outcome and not network.is_binary:
            return np.mean((target - index) ** 2)
        return -np.mean(np.log(np.where(target == 1, expit(index), expit(-index))))

    def compute_gradient(self, parameters, rows):
        steps = 1e-7 * np.eye(len(parameters))
        ends = [[self.compute_loss(parameters + sign * h, rows, training=True) for h in steps] for sign in (1, -1)]
        return np.subtract(*ends) / 2e-7

    def compute_validation_losses(self):
        network, w, average = self.network, self.start, self.start
        mean, square = 0.0, 1.0 if network.optimiser == "rmsprop" else 0.0
        size, queue, step, losses = network.batch_size or len(TRAINING), [], 0, []
        for _ in range(network.max_epochs):
            losses.append(self.compute_loss(average, VALIDATION))
            queue.extend(self.rng.permutation(TRAINING))
            while len(queue) >= size:
                step, g, queue = step + 1, self.compute_gradient(w, queue[:size]), queue[size:]
                if network.optimiser == "adam":
                    mean, square = 0.9 * mean + 0.1 * g, 0.999 * square + 0.001 * g**2
                    g = mean / (1 - 0.9**step) * np.sqrt(1 - 0.999**step) / (np.sqrt(square) + 1e-8)
                elif network.optimiser == "rmsprop":
                    square = 0.9 * square + 0.1 * g**2
                    g = g / np.sqrt(square + 1e-10)
                w = (w - network.learning_rate * g) * (1 - network.learning_rate * network.weight_decay)
                average = w + min(network.ema_decay, step / (step + 4)) * (average - w)
        return losses


def fit_network(network, y=Y, offset=None, validation_sets=(VALIDATION,), seed=1):
    dataset = trainer.build_dataset(X, T, y, offset)
    return trainer.train_network(network, dataset, TRAINING, validation_sets, np.random.default_rng(seed))


@pytest.mark.parametrize(
    "settings",
    [
        *({"activation": activation} for activation in ACTIVATIONS),
        *({"optimiser": optimiser, "activation": "tanh", "l1": 0.01, "l2": 0.05} for optimiser in OPTIMISERS),
        {"task": "propensity", "activation": "tanh"},
        {"batch_size": 25, "activation": "tanh"},
        {"weight_decay": 2.0, "ema_decay": 0.4, "gate_width": 2, "gate_penalty": 0.05, "activation": "silu"},
    ],
    ids=str,
)
def test_training_and_numpy_prediction_match_reference_network(settings):
    network = replace(SMALL_NETWORK, **settings)
    (result,) = fit_network(network)
    assert result.validation_losses == pytest.approx(ReferenceNetwork(network).compute_validation_losses(), rel=2e-4)
    reference = ReferenceNetwork(network)
    loss = reference.compute_mean_loss(result.outputs.T[VALIDATION], VALIDATION)
    if not network.l1:
        assert loss == pytest.approx(result.validation_losses[result.best_epoch], rel=1e-5)


def test_binary_outcome_uses_logistic_loss_with_offset():
    network, y, offset = replace(SMALL_NETWORK, is_binary=True, activation="tanh"), (Y > 0).astype(float), X[:, 2]
    expected = ReferenceNetwork(network, y, offset).compute_validation_losses()
    assert fit_network(network, y, offset)[0].validation_losses == pytest.approx(expected, rel=2e-4)


@pytest.mark.parametrize(("setting", "dropped_share"), [("dropout", 1 - 0.75**2), ("input_dropout", 0.25)])
def test_dropout_zeroes_units_at_its_rate_and_keeps_means_and_biases(setting, dropped_share):
    network = NetworkConfig("propensity", (1, 1), **{setting: 0.25})
    identity = np.array([[2**-0.5, 0], [0, 0]], np.float32)
    weights = [tf.constant(identity), tf.constant(identity), tf.constant([[2**-0.5, 3]])]
    x = tf.constant(np.tile([1, CONSTANT_UNIT], (40_000, 1)), tf.float32)
    arguments = (StaticConfig.from_network(network), weights, x, Hyperparameters.from_network(network))
    first, second = (compute_layers(*arguments, tf.constant([7, step]))[-1].numpy()[0] - 3 for step in (1, 2))
    assert first.min() == pytest.approx(0, abs=1e-5)
    assert np.mean(first < 0.5) == pytest.approx(dropped_share, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.02)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.02


def test_dropout_changes_training_but_not_validation_and_repeats_from_its_seed():
    network = replace(SMALL_NETWORK, dropout=0.3, input_dropout=0.1)
    undropped, dropped, repeated = (
        fit_network(each)[0].validation_losses for each in (SMALL_NETWORK, network, network)
    )
    assert dropped[0] == pytest.approx(undropped[0], rel=1e-6)
    assert abs(dropped[-1] - undropped[-1]) > 1e-3
    assert np.array_equal(dropped, repeated)


def test_early_stopping_follows_patience_and_keeps_best_epoch():
    (trained,) = fit_network(replace(SMALL_NETWORK, learning_rate=0.05, patience=4, max_epochs=500))
    tau, mu0 = trained.outputs[:, VALIDATION]
    assert len(trained.validation_losses) == trained.best_epoch + 6
    assert np.mean((Y[VALIDATION] - mu0 - tau * T[VALIDATION]) ** 2) == pytest.approx(min(trained.validation_losses))


def test_early_stopping_is_independent_for_each_validation_set():
    network, halves = replace(SMALL_NETWORK, learning_rate=0.05, patience=2, max_epochs=500), np.split(VALIDATION, 2)
    together = fit_network(network, validation_sets=halves)
    assert together[0].best_epoch != together[1].best_epoch
    for half, trained in zip(halves, together, strict=True):
        (alone,) = fit_network(network, validation_sets=[half])
        assert trained.best_epoch == alone.best_epoch
        assert trained.outputs == pytest.approx(alone.outputs, abs=1e-4)


def test_padded_columns_do_not_change_training():
    network = replace(
        SMALL_NETWORK, gate_width=2, gate_penalty=0.05, ema_decay=0.4, weight_decay=2.0, activation="silu"
    )
    dataset = trainer.build_dataset(X, T, Y, column_capacity=8)
    (padded,) = trainer.train_network(network, dataset, TRAINING, [VALIDATION], np.random.default_rng(1))
    np.testing.assert_allclose(padded.outputs, fit_network(network)[0].outputs, atol=1e-5)


def test_chunked_losses_and_gradients_match_reference_network(monkeypatch):
    monkeypatch.setattr(trainer, "MAX_CHUNK_ROWS", 16)
    network = replace(SMALL_NETWORK, optimiser="sgd", activation="tanh", l1=0.01, l2=0.05)
    expected = ReferenceNetwork(network).compute_validation_losses()
    assert fit_network(network)[0].validation_losses == pytest.approx(expected, rel=2e-4)


def test_divergence_raises_fit_error():
    with pytest.raises(FitError, match="diverged"):
        fit_network(replace(SMALL_NETWORK, optimiser="sgd", learning_rate=1e6))
