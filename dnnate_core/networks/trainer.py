"""Training of a network with early stopping. It is safe to train networks in several threads at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.errors import FitError
from dnnate_core.networks.config import NetworkConfig
from dnnate_core.networks.jit import call_compiled
from dnnate_core.networks.model import Dataset, Hyperparameters, Matrices, StaticConfig, initialise_weights
from dnnate_core.networks.pruning import InactiveUnitPruner
from dnnate_core.networks.runtime import allocate_zeros
from dnnate_core.networks.trained_network import CONSTANT_UNIT, TrainedNetwork
from dnnate_core.networks.training_loop import (
    Batches,
    Checkpoint,
    LoopState,
    RowSets,
    Schedule,
    TrainState,
    compute_stop_epoch,
    run_epochs,
)

# Every dataset up to this size has the same shape, and so the same compiled code. Larger capacities double.
MIN_ROW_CAPACITY = 2**16
# Limits on the batches that are shuffled in advance for one compiled call.
MAX_ROWS_PER_CALL, MAX_EPOCHS_PER_CALL = 400_000, 32
# Batches are shuffled for this many epochs beyond those that early stopping is certain to require.
LOOKAHEAD_EPOCHS = 12
# Validation sets and full batches are evaluated in chunks of a size in this range.
MIN_CHUNK_ROWS, MAX_CHUNK_ROWS = 128, 512


@dataclass(frozen=True)
class PaddedDataset:
    """The `arrays` hold `inputs` and their labels, with zeros in any further rows and columns."""

    inputs: FloatArray
    arrays: Dataset


@dataclass(frozen=True)
class TrainingResult:
    network: TrainedNetwork
    outputs: FloatArray  # Outputs x rows, for every row of the dataset.
    best_epoch: int
    validation_losses: FloatArray  # At the start of each epoch.


def build_dataset(
    inputs: FloatArray,
    treatment: FloatArray,
    outcome: FloatArray,
    offset: FloatArray | None = None,
    *,
    column_capacity: int | None = None,
) -> PaddedDataset:
    """Copy the arrays into a dataset, which several fits can share.

    Inputs with the same `column_capacity` share compiled code. The zero columns that fill it have no effect.
    """
    row_count, column_count = inputs.shape
    row_capacity = max(MIN_ROW_CAPACITY, 1 << (row_count - 1).bit_length())
    matrix = allocate_zeros((row_capacity, (column_capacity or column_count) + 1), np.float32)
    matrix[:row_count, :column_count], matrix[:row_count, -1] = inputs, CONSTANT_UNIT
    labels = (
        None if each is None else _pad_vector(each, row_capacity, np.float32) for each in (treatment, outcome, offset)
    )
    return PaddedDataset(matrix[:row_count, :column_count], Dataset(matrix, *labels))


def train_network(
    network: NetworkConfig,
    dataset: PaddedDataset,
    training_rows: IndexArray,
    validation_sets: Sequence[IndexArray],
    rng: np.random.Generator,
) -> list[TrainingResult]:
    """Train once, and return for each validation set the network that early stopping on that set alone would select.

    A set stops when more than `network.patience` epochs pass without a lower loss on it.

    Raises:
        FitError: A validation loss is not finite.
    """
    (row_count, column_count), (row_capacity, input_count) = dataset.inputs.shape, dataset.arrays.inputs.shape
    weights = _resize_inputs(network, initialise_weights(network, column_count, rng), input_count - 1)
    zeros = [np.zeros_like(matrix) for matrix in weights]
    state = LoopState(
        np.int32(0),
        TrainState(np.int32(0), weights, zeros, zeros, weights if network.ema_decay else [], []),
        [Checkpoint(np.float32(np.inf), np.int32(0), weights)] * len(validation_sets),
        np.zeros((len(validation_sets), MAX_EPOCHS_PER_CALL), np.float32),
    )
    hyperparameters, dropout_seed = Hyperparameters.from_network(network), rng.integers(2**30)
    chunk_size = min(MAX_CHUNK_ROWS, max(MIN_CHUNK_ROWS, 2 * (network.batch_size or MAX_CHUNK_ROWS)))
    validation = _build_row_sets(validation_sets, row_capacity, chunk_size)
    draw_batches = _create_batch_sampler(training_rows, network.batch_size, row_capacity, rng)
    run_compiled = partial(call_compiled, run_epochs, StaticConfig.from_network(network))
    pruner = InactiveUnitPruner(network, dataset.arrays.inputs[:row_count], len(training_rows), run_compiled)

    def get_stop_epoch(checkpoint: Checkpoint) -> int:
        return min(compute_stop_epoch(int(checkpoint.epoch), network.patience), network.max_epochs)

    losses = state.losses[:, :0]
    while (epoch := int(state.epoch)) < (stop_epoch := max(map(get_stop_epoch, state.checkpoints))):
        state, pruner_limit = pruner.plan_epochs(state)
        limits = (pruner_limit, MAX_EPOCHS_PER_CALL, max(1, MAX_ROWS_PER_CALL // row_count))
        epoch_count = min(stop_epoch + LOOKAHEAD_EPOCHS - epoch, network.max_epochs - epoch, *limits)
        schedule = Schedule(*np.array([epoch + epoch_count, network.patience, dropout_seed], np.int32))
        state = pruner.run_epochs(
            state, dataset.arrays, draw_batches(epoch_count), validation, hyperparameters, schedule
        )
        losses = np.append(losses, state.losses[:, : state.epoch - epoch], axis=1)
        if not (is_finite := np.isfinite(losses).all(axis=0)).all():
            raise FitError(
                f"The {network.task} network diverged: its loss was not finite at epoch {is_finite.argmin()}. "
                "Try a lower learning rate."
            )

    results, predictions = [], {}
    for checkpoint, set_losses in zip(state.checkpoints, losses, strict=True):
        if (best_epoch := int(checkpoint.epoch)) not in predictions:
            trained = TrainedNetwork(network, tuple(_resize_inputs(network, checkpoint.weights, column_count)))
            predictions[best_epoch] = trained, trained.predict(dataset.inputs)
        results.append(TrainingResult(*predictions[best_epoch], best_epoch, set_losses[: get_stop_epoch(checkpoint)]))
    return results


def _resize_inputs(network: NetworkConfig, weights: Matrices, column_count: int) -> Matrices:
    """Add zero weights and gates for more input columns, or remove the last ones, to give `column_count`."""
    first, *rest = weights
    shared_count = min(column_count, first.shape[1] - 1)
    resized = np.zeros((len(first), column_count + 1), np.float32)
    resized[:, :shared_count], resized[:, -1] = first[:, :shared_count], first[:, -1]
    if network.gate_width:
        gates = rest[-1][: shared_count // network.gate_width, 0]
        rest[-1] = _pad_vector(gates, column_count // network.gate_width, np.float32)[:, None]
    return [resized, *rest]


def _pad_vector(values: np.ndarray, capacity: int, dtype: type[np.generic]) -> np.ndarray:
    padded = allocate_zeros((capacity,), dtype)
    padded[: len(values)] = values
    return padded


def _build_row_sets(row_sets: Sequence[IndexArray], row_capacity: int, chunk_size: int) -> RowSets:
    rows, chunk_count = np.concatenate(row_sets), -(-row_capacity // chunk_size)
    padded = _pad_vector(rows, chunk_count * chunk_size, np.int32)
    padded[len(rows) : len(rows) + chunk_size] = rows[0]  # The rest of the last chunk has a weight of zero.
    return RowSets(padded.reshape(chunk_count, chunk_size), np.cumsum(list(map(len, row_sets)), dtype=np.int32))


def _create_batch_sampler(
    rows: IndexArray, batch_size: int | None, row_capacity: int, rng: np.random.Generator
) -> Callable[[int], Batches | RowSets]:
    """Return a function that draws the batches of the next epochs. An epoch's remaining rows start the next epoch."""
    if batch_size is None or batch_size >= len(rows):
        full_batch = _build_row_sets([rows], row_capacity, MAX_CHUNK_ROWS)
        return lambda _: full_batch
    step_capacity, remainder = max(MAX_ROWS_PER_CALL, row_capacity) // batch_size + 2, rows[:0]

    def draw_batches(epoch_count: int) -> Batches:
        nonlocal remainder
        ends = len(remainder) + len(rows) * np.arange(1, MAX_EPOCHS_PER_CALL + 1)
        order = _pad_vector(remainder, step_capacity * batch_size, np.int32)
        for end in ends[:epoch_count]:
            order[end - len(rows) : end] = rng.permutation(rows)
        remainder = order[ends[epoch_count - 1] // batch_size * batch_size : ends[epoch_count - 1]]
        return Batches(order.reshape(step_capacity, batch_size), (ends // batch_size).astype(np.int32))

    return draw_batches
