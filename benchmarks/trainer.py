"""The paper's protocol on one core, beside plain Keras `fit` and the core's matrix-multiply peak."""

import os

from dnnate_core.execution.local import SINGLE_THREAD_ENVIRONMENT

os.environ.update(SINGLE_THREAD_ENVIRONMENT)  # Before NumPy loads.

import argparse
import sys
import time
import timeit
from collections.abc import Callable
from itertools import pairwise
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd

from dnnate_core.networks.backend import tf
from dnnate_core.networks.config import NetworkConfig
from dnnate_core.protocols.paper.protocol import PaperProtocol
from dnnate_core.protocols.paper.training import TRAINING_SHARE, split_rows
from dnnate_core.random_streams import RandomStreams
from dnnate_core.reporting.study_text import describe_cell
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.replication import compute_measures, draw_sample, run_protocol

CELLS = [
    build_cell(d=d, model=model, propensity=propensity, architecture=architecture, seed=1)
    for d, model, propensity, architecture in (
        (20, "linear", "constant", 1),
        (20, "linear", "constant", 3),
        (20, "nonlinear", "logistic", 2),
        (100, "nonlinear", "logistic", 1),
        (100, "nonlinear", "constant", 6),
        (100, "linear", "logistic", 8),
        (20, "nonlinear", "constant", 7),
        (100, "linear", "constant", 5),
    )
]
# A cell must be this much faster than its peer, or reach this share of the peak.
MIN_RATIO, MIN_SHARE_OF_PEAK = 8, 0.75


def measure_peak_flops(size: int = 768) -> float:
    """Return the higher rate of NumPy's and XLA's products of two square matrices in single precision."""
    a = np.ones((size, size), np.float32)
    tensor, product = tf.constant(a), tf.function(tf.matmul, jit_compile=True)
    calls: tuple[Callable[[], Any], ...] = (lambda: a @ a, lambda: product(tensor, tensor))
    return 2 * size**3 / min(min(timeit.repeat(call, number=1, repeat=20)) for call in calls)


def list_networks(cell: Cell) -> list[NetworkConfig]:
    protocol = cell.protocol
    assert isinstance(protocol, PaperProtocol)
    return [protocol.outcome_network, *([] if cell.design.is_randomised else [protocol.propensity_network])]


def run_dnnate(cell: Cell, index: int) -> float:
    """Run one replication, and return the floating-point operations of the matrix products in the fits that it kept.

    They are those of the whole networks, so work that pruning skips counts as done.
    """
    sample = draw_sample(cell, index)
    result = run_protocol(cell, index, sample)
    compute_measures(sample, result, cell.estimand)
    assert result.nuisance_fit
    flops = 0.0
    for network in list_networks(cell):
        first, *later = (
            a * b for a, b in pairwise((cell.design.covariate_count, *network.widths, network.output_count))
        )
        # Every row goes forward. Training rows also give each matrix's gradient, and each later layer's input's.
        per_row = 2 * (first + sum(later)) + TRAINING_SHARE * (2 * first + 4 * sum(later))
        flops += per_row * cell.n * len(result.nuisance_fit.validation_losses[network.task])
    return flops


def run_keras(cell: Cell, index: int) -> None:
    data = draw_sample(cell, index).data
    x, t, y = (values.astype(np.float32) for values in (data.covariates, data.treatment, data.outcome))
    training, validation = split_rows(data.treatment, RandomStreams(cell.seed, index))
    layers, targets = tf.keras.layers, np.column_stack([t, y])
    losses = {
        "outcome": lambda ty, out: tf.square(out[:, 0] * ty[:, 0] + out[:, 1] - ty[:, 1]),
        "propensity": lambda ty, out: tf.nn.sigmoid_cross_entropy_with_logits(ty[:, 0], out[:, 0]),
    }
    tf.keras.utils.set_random_seed(index)
    for network in list_networks(cell):
        model = tf.keras.Sequential([layers.Input((cell.design.covariate_count,))])
        for width, activation in (*((width, "relu") for width in network.widths), (network.output_count, None)):
            model.add(layers.Rescaling(2**0.5))
            model.add(layers.Dense(width, activation))
        model.compile(tf.keras.optimizers.Adam(network.learning_rate, epsilon=1e-8), losses[network.task])
        model.fit(
            x[training],
            targets[training],
            batch_size=network.batch_size or len(training),
            epochs=network.max_epochs,
            validation_data=(x[validation], targets[validation]),
            validation_batch_size=len(validation),
            callbacks=[tf.keras.callbacks.EarlyStopping(patience=network.patience + 1, restore_best_weights=True)],
            verbose=0,
        )
        model(x)


def time_replications(run: Callable[[Cell, int], Any], cell: Cell, count: int) -> tuple[float, list[Any]]:
    start = time.process_time()
    values = [run(cell, index) for index in range(count)]
    return (time.process_time() - start) / max(1, count), values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=6)
    parser.add_argument("--keras-replications", type=int, default=1)
    arguments, records = parser.parse_args(), []
    for cell in CELLS:
        time_replications(
            run_dnnate, cell, arguments.replications
        )  # To compile each width that these replications are pruned to.
        seconds, flops = time_replications(run_dnnate, cell, arguments.replications)
        peer, peak = time_replications(run_keras, cell, arguments.keras_replications)[0], measure_peak_flops()
        ratio, share = peer / seconds, np.mean(flops) / seconds / peak
        met = ratio >= MIN_RATIO or share >= MIN_SHARE_OF_PEAK
        records.append((describe_cell(cell.replace(seed=0)), seconds, peer, ratio, peak / 1e9, share, met))
        print(records[-1], file=sys.stderr)
    table = pd.DataFrame(records, columns=["cell", "seconds", "keras", "ratio", "peak GFLOP/s", "of peak", "met"])
    print(table.round(3).to_string(index=False))
    print(f"Geometric mean of the ratios: {geometric_mean(table['ratio']):.1f}")


if __name__ == "__main__":
    main()
