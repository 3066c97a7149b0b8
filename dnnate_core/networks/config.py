"""The architecture and the training settings of a network, as plain values."""

from dataclasses import dataclass
from typing import Literal

ACTIVATIONS = ("relu", "leaky_relu", "elu", "silu", "gelu", "tanh", "sigmoid")
OPTIMISERS = ("adam", "rmsprop", "sgd")

type Task = Literal["outcome", "propensity"]


@dataclass(frozen=True)
class NetworkConfig:
    """An outcome network has the outputs tau and mu0; a propensity network has one, the log odds of treatment."""

    task: Task
    widths: tuple[int, ...]
    activation: str = "relu"
    optimiser: str = "adam"
    learning_rate: float = 0.009
    batch_size: int | None = 128  # None trains on the full batch.
    patience: int = 30
    max_epochs: int = 5000
    dropout: float = 0.0
    input_dropout: float = 0.0
    l1: float = 0.0
    l2: float = 0.0
    is_binary: bool = False  # The outcome is 0 or 1, and mu0 + tau T is its log odds.
    weight_decay: float = 0.0  # Decoupled from the gradient, as in AdamW (Loshchilov and Hutter, 2019).
    ema_decay: float = 0.0  # Of an exponential moving average of the weights, which is used for prediction.
    gate_width: int = 0  # Each group of this many consecutive inputs is multiplied by one learnt gate.
    gate_penalty: float = 0.0
    output_scale: float = 1.0  # Multiplies the last layer's initial weights.

    @property
    def output_count(self) -> int:
        return 2 if self.task == "outcome" else 1

    @property
    def is_regularised(self) -> bool:
        return any((self.dropout, self.input_dropout, self.l1, self.l2))
