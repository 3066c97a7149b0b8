"""The training loop that XLA compiles: many epochs, with their validation and early stopping, in one call.

No shape depends on the number of rows: arrays have a fixed capacity, and loops run over their used part.
"""

from typing import NamedTuple

from dnnate_core.networks import model
from dnnate_core.networks.backend import Tensor, tf
from dnnate_core.networks.model import Dataset, Hyperparameters, Matrices, StaticConfig
from dnnate_core.networks.optimisers import UPDATE_RULES

# Separates the dropout seeds of a full batch's chunks. Each layer adds its index, which is smaller.
CHUNK_SEED_STRIDE = 64


class RowSets(NamedTuple):
    """Sets of row indices, concatenated and divided into chunks."""

    rows: Tensor  # Chunks x chunk size.
    set_ends: Tensor  # The cumulative sizes of the sets.


class Batches(NamedTuple):
    rows: Tensor  # Row indices, steps x batch size.
    epoch_end_steps: Tensor


class PrunedUnits(NamedTuple):
    """The weights of a layer's pruned units, and the maximum preactivation of each since it was pruned."""

    weights: Tensor
    max_preactivations: Tensor


class TrainState(NamedTuple):
    step: Tensor
    weights: Matrices
    first_moments: Matrices
    second_moments: Matrices
    averaged_weights: Matrices  # Empty unless `ema_decay` is set.
    pruned_units: list[PrunedUnits]  # Of each hidden layer after the first. Empty unless the network is pruned.


class Checkpoint(NamedTuple):
    loss: Tensor
    epoch: Tensor
    weights: Matrices


class LoopState(NamedTuple):
    epoch: Tensor  # The number of completed epochs.
    train_state: TrainState
    checkpoints: list[Checkpoint]  # The best of each validation set.
    losses: Tensor  # Validation sets x epochs of the last call: the loss at the start of each.


class Schedule(NamedTuple):
    end_epoch: Tensor
    patience: Tensor
    dropout_seed: Tensor


def compute_stop_epoch(best_epoch: Tensor, patience: Tensor) -> Tensor:
    """Return the number of epochs that a validation set evaluates if none after `best_epoch` has a lower loss."""
    return best_epoch + patience + 2


def _gather_rows(dataset: Dataset, rows: Tensor) -> Dataset:
    return Dataset(*(None if column is None else tf.gather(column, rows) for column in dataset))


def _gather_chunk(dataset: Dataset, row_sets: RowSets, index: Tensor) -> tuple[Dataset, Tensor]:
    """Return the chunk `index`, and sets x rows: each row's weight in each set's mean."""
    # A slice would make its index a compile-time constant, and so recompile on every call; a gather does not.
    rows, ends = tf.gather(row_sets.rows, index), row_sets.set_ends[:, None]
    starts, indices = tf.pad(ends[:-1], [[1, 0], [0, 0]]), index * rows.shape[0] + tf.range(rows.shape[0])
    row_weights = tf.where((starts <= indices) & (indices < ends), 1 / tf.cast(ends - starts, tf.float32), 0.0)
    return _gather_rows(dataset, rows), row_weights


def _count_chunks(row_sets: RowSets) -> Tensor:
    return (row_sets.set_ends[-1] - 1) // row_sets.rows.shape[1] + 1


def _monitor_pruned_units(pruned_units: list[PrunedUnits], layers: Matrices) -> list[PrunedUnits]:
    return [
        PrunedUnits(weights, tf.maximum(maxima, tf.reduce_max(tf.matmul(weights, layer), axis=1)))
        for (weights, maxima), layer in zip(pruned_units, layers, strict=False)
    ]


def run_epochs(
    config: StaticConfig,
    initial: LoopState,
    dataset: Dataset,
    training: Batches | RowSets,
    validation: RowSets,
    hyperparameters: Hyperparameters,
    schedule: Schedule,
) -> LoopState:
    """Run epochs until `schedule.end_epoch`, or until every validation set has stopped."""
    first_step = initial.train_state.step

    def compute_gradients(
        state: TrainState, batch: Dataset, row_weights: Tensor, penalty_share: Tensor, seed: Tensor
    ) -> tuple[Matrices, Matrices]:
        with tf.GradientTape() as tape:
            tape.watch(state.weights)
            seeds = tf.stack([seed, state.step + 1])
            layers = model.compute_layers(config, state.weights, batch.inputs, hyperparameters, seeds)
            loss = tf.reduce_sum(row_weights * model.compute_row_losses(config, layers[-1], batch))
            loss += penalty_share * model.compute_weight_penalty(config, state.weights, hyperparameters)
            if config.gate_width:
                loss += penalty_share * model.compute_gate_penalty(state.weights, hyperparameters)
        return tape.gradient(loss, state.weights), layers

    def apply_gradients(state: TrainState, gradients: Matrices) -> TrainState:
        step, rate = state.step + 1, hyperparameters.learning_rate
        step_count = tf.cast(step, tf.float32)
        operands = zip(gradients, state.first_moments, state.second_moments, strict=True)
        updates = [UPDATE_RULES[config.optimiser](*each, rate, step_count) for each in operands]
        changes, first_moments, second_moments = map(list, zip(*updates, strict=True))
        weights = [matrix - change for matrix, change in zip(state.weights, changes, strict=True)]
        if config.has_weight_decay:
            weights = [(1 - rate * hyperparameters.weight_decay) * matrix for matrix in weights]
        # The decay starts low, so that the initial weights leave the average quickly.
        decay = tf.minimum(hyperparameters.ema_decay, step_count / (step_count + 4))
        averages = [decay * old + (1 - decay) * new for old, new in zip(state.averaged_weights, weights, strict=False)]
        return TrainState(step, weights, first_moments, second_moments, averages, state.pruned_units)

    def train_batch(state: TrainState) -> tuple[TrainState]:
        batch = _gather_rows(dataset, tf.gather(training.rows, state.step - first_step))
        gradients, layers = compute_gradients(state, batch, 1 / training.rows.shape[1], 1.0, schedule.dropout_seed)
        state = state._replace(pruned_units=_monitor_pruned_units(state.pruned_units, layers))
        return (apply_gradients(state, gradients),)

    def train_full_batch(state: TrainState, row_sets: RowSets) -> TrainState:
        def add_chunk(index: Tensor, totals: Matrices) -> tuple[Tensor, Matrices]:
            batch, row_weights = _gather_chunk(dataset, row_sets, index)
            seed = schedule.dropout_seed + CHUNK_SEED_STRIDE * index
            gradients, _ = compute_gradients(state, batch, row_weights[0], tf.cast(index == 0, tf.float32), seed)
            return index + 1, [total + gradient for total, gradient in zip(totals, gradients, strict=True)]

        chunk_count, zeros = _count_chunks(row_sets), list(map(tf.zeros_like, state.weights))
        return apply_gradients(state, tf.while_loop(lambda index, _: index < chunk_count, add_chunk, (0, zeros))[1])

    def validate_weights(weights: Matrices, pruned_units: list[PrunedUnits]) -> tuple[Tensor, list[PrunedUnits]]:
        def add_chunk(index: Tensor, losses: Tensor, pruned_units: list[PrunedUnits]) -> tuple:
            batch, row_weights = _gather_chunk(dataset, validation, index)
            layers = model.compute_layers(config, weights, batch.inputs)
            losses += tf.reduce_sum(row_weights * model.compute_row_losses(config, layers[-1], batch), axis=1)
            return index + 1, losses, _monitor_pruned_units(pruned_units, layers)

        chunk_count, penalty = _count_chunks(validation), model.compute_weight_penalty(config, weights, hyperparameters)
        variables = (0, tf.fill(validation.set_ends.shape, penalty), pruned_units)
        return tf.while_loop(lambda index, *_: index < chunk_count, add_chunk, variables)[1:]

    def is_active(checkpoints: list[Checkpoint], epoch: Tensor) -> Tensor:
        return epoch < compute_stop_epoch(tf.reduce_max([each.epoch for each in checkpoints]), schedule.patience)

    def update_checkpoint(best: Checkpoint, latest: Checkpoint) -> Checkpoint:
        is_better = is_active([best], latest.epoch) & (latest.loss < best.loss)
        return tf.nest.map_structure(lambda new, old: tf.where(is_better, new, old), latest, best)

    def run_epoch(epoch: Tensor, state: TrainState, checkpoints: list[Checkpoint], history: Tensor) -> tuple:
        weights, index = state.averaged_weights or state.weights, epoch - initial.epoch
        losses, pruned_units = validate_weights(weights, state.pruned_units)
        state = state._replace(pruned_units=pruned_units)
        latest = [Checkpoint(loss, epoch, weights) for loss in tf.unstack(losses)]
        checkpoints = list(map(update_checkpoint, checkpoints, latest, strict=True))
        history = tf.where(tf.range(history.shape[1]) == index, losses[:, None], history)
        if isinstance(training, RowSets):
            return epoch + 1, train_full_batch(state, training), checkpoints, history
        # No batch is run after the last validation.
        end_step = first_step + tf.where(
            is_active(checkpoints, epoch + 1), tf.gather(training.epoch_end_steps, index), 0
        )
        (state,) = tf.while_loop(lambda state: state.step < end_step, train_batch, (state,))
        return epoch + 1, state, checkpoints, history

    def should_continue(epoch: Tensor, _state: TrainState, checkpoints: list[Checkpoint], _history: Tensor) -> Tensor:
        return (epoch < schedule.end_epoch) & is_active(checkpoints, epoch)

    return LoopState(*tf.while_loop(should_continue, run_epoch, tuple(initial)))
