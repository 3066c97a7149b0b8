"""The interfaces of estimation protocols, and what they return."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from dnnate_core.data.causal_data import CausalData
from dnnate_core.errors import DnnateError
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.inference.scores import Estimate
from dnnate_core.protocols.nuisance_fit import NuisanceFit
from dnnate_core.protocols.spoiling import SPOILED_TASKS, spoil_fit
from dnnate_core.random_streams import RandomStreams
from dnnate_core.settings import Configurable, declare_setting, define_choices

# The approximate memory of a worker with its libraries, and of the copies that a fit makes of each covariate value.
BASE_BYTES, BYTES_PER_VALUE = 1e9, 50


class Workload(NamedTuple):
    """The properties of a study's samples that determine the time and the memory of a fit."""

    row_count: int
    covariate_count: int
    is_randomised: bool
    is_linear: bool


@dataclass(frozen=True)
class ProtocolResult:
    """An estimate with its interval, and the nuisance fit behind it if the protocol has one."""

    estimate: Estimate
    nuisance_fit: NuisanceFit | None = None


@dataclass(frozen=True)
class EstimationProtocol(Configurable, ABC):
    """A method that estimates an effect from a sample. Its dataclass fields are its settings.

    Attributes:
        name: The value of the setting `protocol`.
        version: Part of every cell's key. Increment it when the method changes, but not when only rounding does.
        requires_simple_sample: Whether it is invalid with clusters, sampling weights or missing outcomes.
    """

    name: ClassVar[str]
    version: ClassVar[int]
    requires_simple_sample: ClassVar[bool] = False

    @abstractmethod
    def run(self, data: CausalData, estimand: Estimand, streams: RandomStreams) -> ProtocolResult:
        """Estimate `estimand`, as a pure function of the arguments. Raise `FitError` if the sample allows no fit."""

    @abstractmethod
    def predict_seconds(self, workload: Workload) -> float:
        """Return the approximate time of `run` on one core, excluding compilation."""

    def predict_bytes(self, workload: Workload) -> float:
        """Return the approximate peak memory of a worker during `run`."""
        return BASE_BYTES + BYTES_PER_VALUE * workload.row_count * workload.covariate_count

    def check_sample_type(self, is_simple_sample: bool, error_class: type[DnnateError]) -> None:
        """Raise `error_class` if this protocol requires a simple sample and `is_simple_sample` is False."""
        if self.requires_simple_sample and not is_simple_sample:
            raise error_class(
                f"The protocol {self.name!r} needs independent, equally weighted and complete rows, but this design "
                "has clusters, sampling weights or missing outcomes. Choose the protocol 'crossfit'."
            )

    @property
    def may_collapse(self) -> bool:
        """Whether an occasional fit predicts a constant and is kept. The adjusted Monte Carlo errors allow for that."""
        return False

    def find_inactive_settings(self, is_randomised: bool) -> Mapping[str, str]:
        """Return those of this protocol's settings that have no effect, each with the reason."""
        return {}


@dataclass(frozen=True)
class NuisanceProtocol(EstimationProtocol):
    """A protocol that fits the nuisance functions and solves the estimand's score with their predictions."""

    spoil: str = declare_setting(
        "none",
        "Model to spoil",
        "For teaching: replaces a fitted model with one that ignores the covariates.",
        define_choices(SPOILED_TASKS),
    )

    @abstractmethod
    def fit(self, data: CausalData, streams: RandomStreams) -> NuisanceFit:
        """Fit the outcome and propensity models. The fit is the same for every estimand."""

    def run(self, data: CausalData, estimand: Estimand, streams: RandomStreams) -> ProtocolResult:
        nuisance_fit = spoil_fit(self.fit(data, streams), data, SPOILED_TASKS[self.spoil])
        return ProtocolResult(nuisance_fit.estimate_effect(data, estimand), nuisance_fit)
