"""Pruning of the inactive units of a wide ReLU network during training, which gives the same network in less time.

On 100 raw covariates, about two thirds of the units become inactive in the first epoch. Such a unit has no gradient, so
its weights are constant once Adam's momentum has decayed, and it can be removed from the trained matrices. In the first
layer it stays inactive, since its inputs never change. In a later layer it can reactivate, so the compiled loop
monitors its preactivation on every batch. If one is positive, those epochs are rolled back and rerun with all units.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import Any

import numpy as np

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.networks.config import NetworkConfig
from dnnate_core.networks.model import Matrices
from dnnate_core.networks.optimisers import BETA_1, BETA_2, EPSILON
from dnnate_core.networks.trained_network import CONSTANT_UNIT, GAIN
from dnnate_core.networks.training_loop import Checkpoint, LoopState, PrunedUnits, TrainState

# Weights times training rows. Below it, compiling the pruned shapes costs more than pruning saves.
MIN_EPOCH_COST = 5e7
# Momentum counts as zero when it moves no weight by more than this share of the learning rate.
MOMENTUM_TOLERANCE = 1e-6
# The inactive units with the highest preactivations stay in training, which makes rollbacks rare.
SPARE_UNIT_COUNT = 2
RANKING_ROW_COUNT = 512
CHUNK_ROWS = 8192  # Bounds the memory of the check of the first layer.
# The units are selected after FIRST_SELECTION_EPOCH, then at doubling intervals of at most MAX_SELECTION_INTERVAL.
FIRST_SELECTION_EPOCH, MAX_SELECTION_INTERVAL = 3, 16
EPOCHS_PER_PRUNED_CALL = 3


def should_prune(network: NetworkConfig, input_count: int, row_count: int) -> bool:
    """Penalties, decay, averaging and gates move an inactive unit's weights, and dropout masks depend on the widths."""
    if network.is_regularised or network.weight_decay or network.ema_decay or network.gate_width:
        return False
    cost = row_count * sum(fan_in * fan_out for fan_in, fan_out in pairwise((input_count, *network.widths)))
    # Momentum lasts over 100 steps, which is most of a full-batch fit.
    is_batched = (network.batch_size or row_count) < row_count
    return is_batched and (network.activation, network.optimiser) == ("relu", "adam") and cost >= MIN_EPOCH_COST


class InactiveUnitPruner:
    """Selects the trained units during one fit to `row_count` rows of `inputs`. Checkpoints always have all units."""

    def __init__(
        self, network: NetworkConfig, inputs: FloatArray, row_count: int, run_compiled: Callable[..., LoopState]
    ) -> None:
        self.inputs, self.run_compiled = inputs, run_compiled
        self.is_dead = np.zeros(network.widths[0] + 1, bool)  # For each unit of the first layer.
        self.subnetwork: _Subnetwork | None = None
        self.rollback_count = 0
        # Each width is compiled separately, so there are few.
        max_width = max(network.widths)
        step = 8 * ceil(max_width / 80)
        self.widths = range(3 * step, 2 * max_width // 3 + 1, step)
        is_enabled = self.widths and should_prune(network, inputs.shape[1], row_count)
        self.next_selection_epoch = FIRST_SELECTION_EPOCH if is_enabled else network.max_epochs

    def plan_epochs(self, state: LoopState) -> tuple[LoopState, int]:
        """Return the state from which to continue, and the maximum number of epochs in the next call."""
        if (epoch := int(state.epoch)) >= self.next_selection_epoch:
            state = state._replace(train_state=self._prune_state(self.restore_state(state.train_state)))
            self.next_selection_epoch = epoch + min(epoch, MAX_SELECTION_INTERVAL)
        if not self.subnetwork:
            return state, self.next_selection_epoch - epoch
        # A rollback discards the epochs of its call, and is often followed by more.
        return state, 1 if self.rollback_count else EPOCHS_PER_PRUNED_CALL

    def run_epochs(self, state: LoopState, *arguments: Any) -> LoopState:
        if subnetwork := self.subnetwork:
            checkpoints = [each._replace(weights=state.train_state.weights) for each in state.checkpoints]
            result = self.run_compiled(state._replace(checkpoints=checkpoints), *arguments)
            if all(np.all(maxima <= 0) for _, maxima in result.train_state.pruned_units):
                checkpoints = list(
                    map(subnetwork.select_checkpoint, result.checkpoints, state.checkpoints, strict=True)
                )
                return result._replace(checkpoints=checkpoints)
            state = state._replace(train_state=self.restore_state(state.train_state))
            self.subnetwork, self.next_selection_epoch = None, 0
            self.rollback_count += 1
        return self.run_compiled(state, *arguments)

    def restore_state(self, state: TrainState) -> TrainState:
        """Return `state` with all units."""
        return self.subnetwork.restore_state(state) if self.subnetwork else state

    def _prune_state(self, state: TrainState) -> TrainState:
        ranks = self._rank_units(state)
        first_count, *later_counts = (np.isinf(rank).sum() for rank in ranks)
        # Each rollback adds a spare unit, which bounds the number of epochs that are run twice.
        min_width = max([first_count, *(count + SPARE_UNIT_COUNT + self.rollback_count for count in later_counts)])
        width = next((width for width in self.widths if width >= min_width), None)
        self.subnetwork = _Subnetwork.from_ranks(state, ranks, width) if width else None
        return self.subnetwork.extract_state() if self.subnetwork else state

    def _rank_units(self, state: TrainState) -> list[FloatArray]:
        """For each hidden layer, return the units' maximum preactivations, or infinity if a unit must be trained."""
        ranks, values = [], self.inputs[:RANKING_ROW_COUNT].T
        layers = zip(state.weights[:-1], state.first_moments, state.second_moments, strict=False)
        for layer, (weights, first_moment, second_moment) in enumerate(layers):
            preactivations = GAIN * weights @ values
            values = np.maximum(preactivations, 0)
            values[-1] = CONSTANT_UNIT
            is_static = np.all(np.abs(first_moment) <= MOMENTUM_TOLERANCE * (np.sqrt(second_moment) + EPSILON), axis=1)
            is_prunable = is_static & ~values.any(axis=1)
            if layer == 0:
                self.is_dead[self._find_dead_units(weights, np.flatnonzero(is_prunable & ~self.is_dead))] = True
                is_prunable = self.is_dead
            ranks.append(np.where(is_prunable, preactivations.max(axis=1), np.inf))
        return ranks

    def _find_dead_units(self, weights: FloatArray, units: IndexArray) -> IndexArray:
        for start in range(0, len(self.inputs), CHUNK_ROWS):
            units = units[(weights[units] @ self.inputs[start : start + CHUNK_ROWS].T).max(axis=1) <= 0]
        return units


@dataclass(frozen=True)
class _Subnetwork:
    full_state: TrainState  # At the time of pruning.
    kept_units: list[IndexArray]  # Of each layer, from the inputs to the outputs.
    pruned_units: list[IndexArray]  # Of each hidden layer after the first.

    @classmethod
    def from_ranks(cls, state: TrainState, ranks: list[FloatArray], width: int) -> _Subnetwork:
        orders = [np.argsort(-rank) for rank in ranks]
        inputs, outputs = np.arange(state.weights[0].shape[1]), np.arange(state.weights[-1].shape[0])
        # Sorting keeps the constant unit last.
        kept_units = [inputs, *(np.sort(order[:width]) for order in orders), outputs]
        return cls(state, kept_units, [order[width:] for order in orders[1:]])

    def extract_state(self) -> TrainState:
        full = self.full_state
        pruned_units = [
            PrunedUnits(matrix[np.ix_(units, inputs)], np.zeros(len(units), np.float32))
            for matrix, inputs, units in zip(full.weights[1:-1], self.kept_units[1:-2], self.pruned_units, strict=True)
        ]
        weights, first, second = map(self._gather_blocks, (full.weights, full.first_moments, full.second_moments))
        return TrainState(full.step, weights, first, second, [], pruned_units)

    def restore_state(self, state: TrainState) -> TrainState:
        """Insert `state` into the full state, and decay Adam's moments of the pruned weights by the elapsed steps."""
        full = self.full_state
        step_count = int(state.step) - int(full.step)
        first = self._scatter_blocks(state.first_moments, full.first_moments, BETA_1**step_count)
        second = self._scatter_blocks(state.second_moments, full.second_moments, BETA_2**step_count)
        return TrainState(state.step, self._scatter_blocks(state.weights, full.weights), first, second, [], [])

    def select_checkpoint(self, pruned: Checkpoint, full: Checkpoint) -> Checkpoint:
        if pruned.loss < full.loss:
            return pruned._replace(weights=self._scatter_blocks(pruned.weights, self.full_state.weights))
        return full

    def _scatter_blocks(self, blocks: Matrices, full_matrices: Matrices, decay: float = 1.0) -> Matrices:
        matrices = [decay * matrix for matrix in full_matrices]
        for matrix, index, block in zip(matrices, self._block_indices, blocks, strict=True):
            matrix[index] = block
        return matrices

    def _gather_blocks(self, matrices: Matrices) -> Matrices:
        return [matrix[index] for matrix, index in zip(matrices, self._block_indices, strict=True)]

    @property
    def _block_indices(self) -> list[tuple[IndexArray, ...]]:
        return [np.ix_(units, inputs) for inputs, units in pairwise(self.kept_units)]
