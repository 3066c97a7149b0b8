"""Users' estimators as protocols: a scikit-learn regressor and classifier, or a function."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from dnnate_core.data.causal_data import CausalData
from dnnate_core.errors import FitError, InputError
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.inference.scores import Estimate
from dnnate_core.protocols.base import EstimationProtocol, ProtocolResult, Workload
from dnnate_core.protocols.nuisance_fit import NuisanceFit
from dnnate_core.protocols.registry import PROTOCOLS
from dnnate_core.random_streams import RandomStreams, Stream
from dnnate_core.settings import Setting
from dnnate_core.user_code.loading import is_object_reference, load_object
from dnnate_core.user_code.snapshot import UserCode, convert_exceptions

# The time of a user's code is unknown until it has run.
ASSUMED_SECONDS = 1.0


@dataclass(frozen=True, eq=False)
class SklearnProtocol:
    """The cross-fitted, doubly robust estimator with your own learners, on the folds of the protocol `crossfit`.

    Args:
        regressor: A scikit-learn regressor or pipeline. A clone is fitted to a continuous outcome in each arm.
        classifier: One with `predict_proba`, for the propensity and for a binary outcome.
        name: Names the protocol in results.
        version: With `name`, allows the replications to be stored and reused.

    Raises:
        InputError: `regressor` or `classifier` is not an estimator of that kind.

    Example:
        >>> from sklearn.linear_model import LogisticRegression, Ridge
        >>> protocol = SklearnProtocol(Ridge(), LogisticRegression(), name="ridge")
        >>> dnnate_core.simulate(protocol=["crossfit", protocol], replications=20).summary  # doctest: +SKIP
    """

    regressor: Any
    classifier: Any
    _: KW_ONLY
    name: str | None = None
    version: int | None = None

    def __post_init__(self) -> None:
        for role, method in (("regressor", "predict"), ("classifier", "predict_proba")):
            estimator = getattr(self, role)
            if isinstance(estimator, type) or not all(
                hasattr(estimator, name) for name in ("get_params", "fit", method)
            ):
                raise InputError(
                    f"{role} must be an instance of a scikit-learn estimator with {method}, not {repr(estimator)[:80]}."
                )
        if hasattr(self.regressor, "predict_proba"):
            raise InputError(f"regressor must be a regressor, but {type(self.regressor).__name__} is a classifier.")
        if self.name is None and self.version is None:
            object.__setattr__(self, "name", type(self.regressor).__name__)

    def fit(self, data: CausalData, streams: RandomStreams) -> NuisanceFit:
        from dnnate_core.protocols.cross_fitting import cross_fit  # Imports SciPy.
        from dnnate_core.protocols.learners.estimators import fit_estimator  # Imports scikit-learn.

        return cross_fit(partial(fit_estimator, self.regressor, self.classifier), data, streams)


@dataclass(frozen=True)
class UserProtocol(EstimationProtocol):
    """A snapshot of a `SklearnProtocol`, or of a function `(data, rng) -> (estimate, se)`."""

    user_code: UserCode

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.user_code.name

    @property
    def version(self) -> int:  # type: ignore[override]
        return self.user_code.version or 0

    def run(self, data: CausalData, estimand: Estimand, streams: RandomStreams) -> ProtocolResult:
        # Other protocols share the sample, and the user's code may modify its arrays.
        estimator, copy = self.user_code.load(), data.select_rows(np.arange(data.row_count))
        with convert_exceptions():
            if not isinstance(estimator, SklearnProtocol):
                return ProtocolResult(
                    _parse_estimate(estimator(copy, streams.create_generator(Stream.OUTCOME_NETWORK)))
                )
            nuisance_fit = estimator.fit(copy, streams)
        return ProtocolResult(nuisance_fit.estimate_effect(data, estimand), nuisance_fit)

    def predict_seconds(self, workload: Workload) -> float:
        return ASSUMED_SECONDS


class ProtocolSetting(Setting):
    """A built-in protocol's name, or a `UserProtocol`. Parsing never imports a module, so it is safe for links."""

    def convert(self, value: Any) -> Any:
        return value if isinstance(value, UserProtocol) else super().convert(value)


def resolve_protocols(argument: Any) -> Any:
    """Replace each user's protocol in `argument` with a `UserProtocol`. Only the command line and the API call this.

    Args:
        argument: A protocol's name, MODULE:OBJECT, a `SklearnProtocol`, a function, or a list of them.

    Raises:
        InputError: An object cannot be loaded, or is not a protocol.
    """
    if isinstance(argument, list | tuple):
        return [resolve_protocols(each) for each in argument]
    if is_object_reference(argument):
        return _wrap_estimator(load_object(argument))
    return _wrap_estimator(argument) if _is_estimator(argument) or hasattr(argument, "fit") else argument


def _is_estimator(value: object) -> bool:
    return isinstance(value, SklearnProtocol) or callable(value)


def _wrap_estimator(estimator: SklearnProtocol | Callable[..., Any]) -> UserProtocol:
    if not _is_estimator(estimator) or isinstance(estimator, type):
        raise InputError(
            "protocol must be a SklearnProtocol(regressor, classifier) or a function (data, rng) -> (estimate, se), "
            f"not {repr(estimator)[:80]}."
        )
    user_code = UserCode.from_object(estimator)
    # Stored settings name the protocol, so this one must not pass for a built-in one.
    if user_code.name.strip().lower() in PROTOCOLS:
        if user_code.is_storable:
            raise InputError(f"name must differ from those of the built-in protocols, but it is {user_code.name!r}.")
        user_code = replace(user_code, name=f"{user_code.name} (yours)")
    return UserProtocol(user_code)


def _parse_estimate(returned: Any) -> Estimate:
    try:
        value, se = map(float, returned)
    except TypeError, ValueError:
        raise FitError(f"A protocol must return two numbers, (estimate, se), not {repr(returned)[:60]}.") from None
    if se < 0:
        raise FitError("The standard error was negative.")
    return Estimate(value, se)
