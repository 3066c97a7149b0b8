"""The configurations of the stacked networks, which depend only on the target's type and the size of the sample.

A layer has one constant unit in addition to its width, so these widths fill whole vector registers.
"""

from dataclasses import replace
from math import ceil, sqrt

from dnnate_core.networks.config import NetworkConfig
from dnnate_core.protocols.crossfit.basis import BASIS_SIZE
from dnnate_core.protocols.crossfit.target import Target

GATED_COLUMN_COUNT = 12


def configure_wide_network(target: Target, row_count: int, column_count: int) -> NetworkConfig:
    """For many smooth effects: one wide layer on every column."""
    width = 63 if column_count <= 32 else 127 if column_count <= 64 else 255
    rate, decay = min(0.005, max(0.001, 10 / row_count)), 2.0 if row_count < 3000 else 0.6
    network = replace(_configure_base(target, row_count), widths=(width,), activation="silu", output_scale=0.1)
    return replace(network, learning_rate=rate, weight_decay=decay)


def configure_gated_network(target: Target, row_count: int) -> NetworkConfig:
    """For thresholds and interactions among a few columns: two narrow layers on their gated bases."""
    # A group lasso's penalty falls as the square root of the row count. A small binary sample needs a larger one.
    penalty = 0.04 / sqrt(row_count) + 2 / row_count if target.is_binary else 0.2 / sqrt(row_count)
    network = replace(_configure_base(target, row_count), widths=(31, 31), output_scale=0.3)
    return replace(network, learning_rate=0.015, gate_width=BASIS_SIZE, gate_penalty=penalty)


def compute_column_capacity(network: NetworkConfig, column_count: int) -> int:
    """Round the number of inputs up to one of a few sizes, so that a new table seldom needs a compilation."""
    if network.gate_width:
        step = network.gate_width * GATED_COLUMN_COUNT // 2
        return ceil(column_count / step) * step
    step = 32 if column_count < 64 else 16
    return ceil((column_count + 1) / step) * step - 1  # The constant unit is one more input.


def count_interacting_components(row_count: int) -> int:
    """Return how many additive components are balanced in pairs. With more rows, the gated network learns these."""
    return 4 if row_count < 1000 else 0


def _configure_base(target: Target, row_count: int) -> NetworkConfig:
    batch_size = 32 if row_count < 1000 else 64 if row_count < 3000 else 128 if row_count < 50_000 else 512
    return NetworkConfig(
        target.task, (), is_binary=target.is_binary, batch_size=batch_size, patience=4, max_epochs=60, ema_decay=0.995
    )
