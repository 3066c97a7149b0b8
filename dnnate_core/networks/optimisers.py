"""The update of one weight matrix, with the constants of TensorFlow 1, which the authors used."""

from dnnate_core.networks.backend import Tensor, tf

type Update = tuple[Tensor, Tensor, Tensor]

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8  # Of Adam.


def apply_adam(gradient: Tensor, mean: Tensor, square: Tensor, rate: Tensor, step: Tensor) -> Update:
    mean = BETA_1 * mean + (1 - BETA_1) * gradient
    square = BETA_2 * square + (1 - BETA_2) * gradient * gradient
    corrected_rate = rate * tf.sqrt(1 - BETA_2**step) / (1 - BETA_1**step)
    return corrected_rate * mean / (tf.sqrt(square) + EPSILON), mean, square


def apply_rmsprop(gradient: Tensor, mean: Tensor, square: Tensor, rate: Tensor, step: Tensor) -> Update:
    square = 0.9 * square + 0.1 * gradient * gradient
    # TensorFlow 1 initialises the mean square to one, not zero: 0.9^step is the remainder of that initial value.
    return rate * gradient * tf.math.rsqrt(square + 0.9**step + 1e-10), mean, square


def apply_sgd(gradient: Tensor, mean: Tensor, square: Tensor, rate: Tensor, step: Tensor) -> Update:
    return rate * gradient, mean, square


# Each returns the amount to subtract from the weights, and the new moving mean and mean square of the gradient.
UPDATE_RULES = {"adam": apply_adam, "rmsprop": apply_rmsprop, "sgd": apply_sgd}
