"""Dropout with masks from an integer hash, which XLA fuses into the step. TensorFlow's generators are much slower."""

from math import prod

import numpy as np

from dnnate_core.networks.backend import Tensor, tf


def apply_dropout(values: Tensor, rate: Tensor, seed: Tensor) -> Tensor:
    """Zero the share `rate` of `values` and rescale the rest. `seed` is two integers, which determine the mask."""
    first, second = tf.unstack(tf.cast(seed, tf.uint32))
    indices = np.arange(prod(values.shape), dtype=np.uint32).reshape(values.shape)
    bits = _mix_bits(tf.bitwise.bitwise_xor(_mix_bits(tf.constant(indices)), _mix_bits(_mix_bits(first) + second)))
    return tf.where(bits >= tf.cast(rate * 2.0**32, tf.uint32), values * (1 / (1 - rate)), 0.0)


def _mix_bits(bits: Tensor) -> Tensor:
    """Apply the finaliser of MurmurHash3: each input bit changes half of the output bits."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        bits = tf.bitwise.bitwise_xor(bits, tf.bitwise.right_shift(bits, shift)) * tf.constant(factor, tf.uint32)
    return bits
