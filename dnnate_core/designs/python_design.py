"""The adapter that runs a user's `DataGeneratingProcess` as a design."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import isfinite
from typing import Any, Self

import numpy as np

from dnnate_core.designs.base import DataGeneratingProcess, Sample
from dnnate_core.designs.design import Design
from dnnate_core.designs.registry import DESIGNS
from dnnate_core.errors import FitError, InputError
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.random_streams import RandomStreams
from dnnate_core.user_code.snapshot import UserCode, convert_exceptions


@dataclass(frozen=True)
class PythonDesign(DataGeneratingProcess):
    """A snapshot of a user's process. An exception or an invalid sample is a failed replication."""

    user_code: UserCode

    @classmethod
    def from_process(cls, process: DataGeneratingProcess) -> Self:
        user_code = UserCode.from_object(process)
        if user_code.name in DESIGNS:
            raise InputError(f"The name {user_code.name!r} belongs to a built-in design. Choose another.")
        return cls(user_code)

    def draw(self, row_count: int, streams: RandomStreams) -> Sample:
        process = self.user_code.load()
        with convert_exceptions():
            sample = process.draw(row_count, streams)
            _check_sample(sample, row_count)
        if process.is_randomised:
            return replace(sample, data=replace(sample.data, is_randomised=True))
        return sample

    def compute_true_effect(self, estimand: Estimand) -> float:
        return _compute_true_effect(self.user_code, estimand)

    @cached_property
    def covariate_count(self) -> int:
        """It only serves to predict run times, so a failure is left for the replications to count."""
        with suppress(FitError):
            return super().covariate_count
        return 1

    @cached_property
    def is_randomised(self) -> bool:
        return bool(self.user_code.load().is_randomised)

    def get_setting_values(self) -> dict[str, Any]:
        return {"design": self.user_code.name}

    def find_inactive_settings(self) -> Mapping[str, str]:
        return dict.fromkeys(Design.get_settings().keys() - {"design"}, "a design in Python does not take it")


@lru_cache(maxsize=32)
def _compute_true_effect(user_code: UserCode, estimand: Estimand) -> float:
    try:
        with convert_exceptions():
            effect = float(user_code.load().compute_true_effect(estimand))
    except FitError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"The true effect of {user_code.name} cannot be computed: {cause}") from error.__cause__
    if not isfinite(effect):
        raise InputError(f"The true effect of {user_code.name} must be finite, not {effect}.")
    return effect


def _check_sample(sample: object, row_count: int) -> None:
    if not isinstance(sample, Sample):
        raise FitError(f"draw must return a Sample, not {type(sample).__name__}.")
    data, nuisance = sample.data, sample.true_nuisance
    vectors = {"treatment": data.treatment, "outcome": data.outcome}
    if nuisance:
        vectors |= {"mu0": nuisance.mu0, "tau": nuisance.tau, "propensity": nuisance.propensity}
    for name, values in {"covariates": data.covariates, **vectors}.items():
        if np.ndim(values) != (1 if name in vectors else 2) or len(values) != row_count:
            expected = f"({row_count},)" if name in vectors else f"({row_count}, columns)"
            raise FitError(f"The sample's {name} must have the shape {expected}, not {np.shape(values)}.")
        if not np.isfinite(values).all():
            raise FitError(f"The sample's {name} must be finite.")
    if not np.isin(data.treatment, (0, 1)).all():
        raise FitError("The sample's treatment must be 0 or 1.")
    if nuisance and not ((nuisance.propensity >= 0) & (nuisance.propensity <= 1)).all():
        raise FitError("The sample's propensity must be between 0 and 1.")
