"""The settings and the cost model of the paper's protocol. Importing this module does not import TensorFlow."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from itertools import pairwise

from dnnate_core.data.causal_data import CausalData
from dnnate_core.networks.config import ACTIVATIONS, OPTIMISERS, NetworkConfig
from dnnate_core.protocols.base import NuisanceProtocol, Workload
from dnnate_core.protocols.nuisance_fit import NuisanceFit
from dnnate_core.protocols.paper.architectures import TRAINING_SHARE, Architecture, ArchitectureSetting, get_widths
from dnnate_core.random_streams import RandomStreams
from dnnate_core.settings import declare_setting, define_choices, define_range

PROPENSITY_WIDTHS = (50, 30)
# An approximate model of one modern core.
FLOPS, SECONDS_PER_STEP, SECONDS_PER_FIT = 1e11, 1.2e-5, 0.012
# For each hidden unit and each row of a batch: its activation and its gradient.
BYTES_PER_ACTIVATION = 9


@dataclass(frozen=True)
class PaperProtocol(NuisanceProtocol):
    """The estimator of Farrell, Liang and Misra (2021). Keys omit default values, so these defaults never change."""

    name = "paper"
    version = 1
    requires_simple_sample = True

    architecture: Architecture = declare_setting(
        1,
        "Architecture",
        "The number of units in each hidden layer of the network that predicts the outcome.",
        Architecture,
        kind=ArchitectureSetting,
    )
    dropout: float = declare_setting(
        0.0, "Dropout", "The share of hidden units left out at random at each training step.", define_range(0.0, 0.95)
    )
    input_dropout: float = declare_setting(
        0.0,
        "Input dropout",
        "The share of covariates left out at random at each training step.",
        define_range(0.0, 0.95),
    )
    l1: float = declare_setting(
        0.0,
        "L1 penalty",
        "Shrinks as the lasso does: multiplies the sum of absolute weights in the loss.",
        define_range(0.0, 10.0),
    )
    l2: float = declare_setting(
        0.0,
        "L2 penalty",
        "Shrinks as ridge does: multiplies half the sum of squared weights in the loss.",
        define_range(0.0, 10.0),
    )
    activation: str = declare_setting(
        "relu", "Activation", "The nonlinear function that each hidden unit applies.", define_choices(ACTIVATIONS)
    )
    optimiser: str = declare_setting(
        "adam", "Optimiser", "The rule that updates the weights.", define_choices(OPTIMISERS)
    )
    learning_rate: float = declare_setting(
        0.009, "Learning rate", "The optimiser's step size.", define_range(1e-6, 10.0)
    )
    batch_size: int = declare_setting(
        128, "Batch size", "Rows used in each update of the weights.", define_range(1, 1_000_000)
    )
    patience: int = declare_setting(
        30,
        "Patience",
        "Training stops after more than this many epochs (passes through the rows) without a better fit to held-out "
        "rows.",
        define_range(0, 1000),
    )
    clip: float = declare_setting(
        1e-4,
        "Propensity clipping",
        "Estimated chances of treatment are kept this far from 0 and 1.",
        define_range(1e-12, 0.49),
    )

    @property
    def outcome_network(self) -> NetworkConfig:
        shared_names = {member.name for member in fields(NetworkConfig)} & self.get_settings().keys()
        values = {name: getattr(self, name) for name in shared_names}
        return NetworkConfig("outcome", get_widths(self.architecture), **values)

    @property
    def propensity_network(self) -> NetworkConfig:
        """It has the outcome network's optimiser, stopping rule and penalties, as in the authors' program."""
        config = replace(self.outcome_network, task="propensity", widths=PROPENSITY_WIDTHS)
        return replace(config, activation="relu", batch_size=None, dropout=0.0, input_dropout=0.0)

    @property
    def may_collapse(self) -> bool:
        return self.outcome_network.is_regularised

    def fit(self, data: CausalData, streams: RandomStreams) -> NuisanceFit:
        from dnnate_core.protocols.paper.training import fit_networks  # Imports TensorFlow.

        propensity_network = None if data.is_randomised else self.propensity_network
        return fit_networks(data, streams, self.outcome_network, propensity_network, self.clip)

    def find_inactive_settings(self, is_randomised: bool) -> Mapping[str, str]:
        return {"clip": "the propensity is constant"} if is_randomised else {}

    def predict_bytes(self, workload: Workload) -> float:
        """A full batch is processed in small chunks, but any other batch is held whole."""
        batch_rows = self.batch_size if self.batch_size < TRAINING_SHARE * workload.row_count else 0
        return super().predict_bytes(workload) + BYTES_PER_ACTIVATION * batch_rows * sum(get_widths(self.architecture))

    def predict_seconds(self, workload: Workload) -> float:
        def predict_epoch_seconds(widths: tuple[int, ...]) -> float:
            """A weight costs two operations for each row in the forward pass, and four in the backward pass."""
            weight_count = sum(fan_in * fan_out for fan_in, fan_out in pairwise((workload.covariate_count, *widths)))
            return 6 * workload.row_count * weight_count / FLOPS

        epoch_count = self.patience + (30 if workload.is_linear else 70)
        step_seconds = SECONDS_PER_STEP * workload.row_count / self.batch_size
        seconds = epoch_count * (predict_epoch_seconds(get_widths(self.architecture)) + step_seconds)
        if not workload.is_randomised:
            seconds += (self.patience + 80) * predict_epoch_seconds(PROPENSITY_WIDTHS)
        return seconds + SECONDS_PER_FIT
