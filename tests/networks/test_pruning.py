"""A pruned network against the full one. Training is chaotic, so they are compared over a few epochs at a time."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from dnnate_core.errors import FitError
from dnnate_core.networks import pruning, trainer
from dnnate_core.networks.config import NetworkConfig

NETWORK = NetworkConfig("outcome", (48, 48, 48), batch_size=32, learning_rate=0.03, max_epochs=60, patience=60)
TRAINING, VALIDATION = np.arange(640), np.arange(640, 704)


def draw_dataset(seed, last_row_factor=1):
    """Raw, positive covariates and an outcome far from zero deactivate most units. The last rows are only predicted."""
    rng = np.random.default_rng(seed)
    x, t = rng.random((768, 30)), rng.integers(2, size=768)
    y = 5 + x @ rng.normal(size=30) + t + rng.normal(size=768)
    x[-1] *= last_row_factor
    return trainer.build_dataset(x, t, y)


def fit_network(network, data, seed=0, validation=VALIDATION):
    return trainer.train_network(network, data, TRAINING, [validation], np.random.default_rng(seed))[0]


def assert_all_close(actual_matrices, expected_matrices, **tolerances):
    for actual, expected in zip(actual_matrices, expected_matrices, strict=True):
        np.testing.assert_allclose(actual, expected, **tolerances)


@pytest.fixture
def epoch_counts(monkeypatch):
    """Prune even a small fit, compare each call with the full network's, and count the epochs of each kind."""
    counts = Counter()

    class CheckedPruner(pruning.InactiveUnitPruner):
        def run_epochs(self, state, *arguments):
            expected = self.run_compiled(state._replace(train_state=self.restore_state(state.train_state)), *arguments)
            rollback_count = self.rollback_count
            result = super().run_epochs(state, *arguments)
            kind = "rolled_back" if self.rollback_count > rollback_count else "pruned" if self.subnetwork else "full"
            counts[kind] += result.epoch - state.epoch
            actual = self.restore_state(result.train_state)
            np.testing.assert_allclose(result.losses, expected.losses, rtol=1e-5)
            assert_all_close(actual.weights, expected.train_state.weights, atol=1e-3)
            assert_all_close(result.checkpoints[0].weights, expected.checkpoints[0].weights, atol=1e-3)
            assert_all_close(actual.second_moments, expected.train_state.second_moments, rtol=5e-3, atol=1e-10)
            return result

    monkeypatch.setattr(pruning, "MIN_EPOCH_COST", 0)
    monkeypatch.setattr(pruning, "CHUNK_ROWS", 100)
    monkeypatch.setattr(trainer, "InactiveUnitPruner", CheckedPruner)
    return counts


def test_pruned_epochs_equal_full_epochs_including_rollbacks(epoch_counts):
    for seed in range(6):
        fit_network(NETWORK, draw_dataset(seed), seed)
    assert epoch_counts["pruned"] > 100
    assert epoch_counts["rolled_back"] > 0


def test_pruning_keeps_first_layer_unit_that_is_active_on_any_row(epoch_counts):
    fit_network(NETWORK, draw_dataset(0))
    assert epoch_counts["pruned"]
    epoch_counts.clear()
    # A unit that is inactive on positive rows is nearly always active on a negative one.
    fit_network(NETWORK, draw_dataset(0, last_row_factor=-50))
    assert not epoch_counts["pruned"]


def test_pruned_network_predicts_like_full_network(epoch_counts, monkeypatch):
    network = replace(NETWORK, max_epochs=20)
    # The loss on training rows falls for long enough that a pruned epoch is the best.
    pruned = fit_network(network, draw_dataset(0), validation=TRAINING)
    assert pruned.best_epoch > epoch_counts["full"]
    monkeypatch.setattr(pruning, "MIN_EPOCH_COST", np.inf)
    full = fit_network(network, draw_dataset(0), validation=TRAINING)
    assert pruned.best_epoch == full.best_epoch
    np.testing.assert_allclose(pruned.outputs, full.outputs, atol=0.01)


def test_pruning_reports_divergence(monkeypatch):
    monkeypatch.setattr(pruning, "MIN_EPOCH_COST", 0)
    with pytest.raises(FitError, match="diverged"):
        fit_network(replace(NETWORK, learning_rate=1e12), draw_dataset(0))


@pytest.mark.parametrize(
    "change",
    [
        {"activation": "leaky_relu"},
        {"optimiser": "rmsprop"},
        {"dropout": 0.1},
        {"l2": 0.01},
        {"weight_decay": 0.1},
        {"ema_decay": 0.9},
        {"gate_width": 4},
        {"batch_size": None},
    ],
    ids=str,
)
def test_should_prune_is_false_if_inactive_units_can_change(change):
    network = NetworkConfig("outcome", (80,) * 4)
    assert pruning.should_prune(network, 101, 9000)
    assert not pruning.should_prune(replace(network, **change), 101, 9000)
