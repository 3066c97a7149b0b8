"""Causal inference with neural networks: `simulate` runs a Monte Carlo study, and `estimate` analyses a table."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dnnate_core.errors import DnnateError, InputError
from dnnate_core.version import __version__

if TYPE_CHECKING:
    from dnnate_core.analysis.api import estimate
    from dnnate_core.analysis.example import load_example
    from dnnate_core.data.causal_data import CausalData
    from dnnate_core.designs.base import DataGeneratingProcess, Sample
    from dnnate_core.protocols.user import SklearnProtocol
    from dnnate_core.random_streams import RandomStreams
    from dnnate_core.studies.sample_size import solve_sample_size
    from dnnate_core.studies.study import simulate

__all__ = [
    "CausalData",
    "DataGeneratingProcess",
    "DnnateError",
    "InputError",
    "RandomStreams",
    "Sample",
    "SklearnProtocol",
    "__version__",
    "estimate",
    "load_example",
    "simulate",
    "solve_sample_size",
]

# Imported on first access, so that workers and `--help` do not import pandas.
_MODULES_BY_NAME = {
    "CausalData": "dnnate_core.data.causal_data",
    "DataGeneratingProcess": "dnnate_core.designs.base",
    "RandomStreams": "dnnate_core.random_streams",
    "Sample": "dnnate_core.designs.base",
    "SklearnProtocol": "dnnate_core.protocols.user",
    "estimate": "dnnate_core.analysis.api",
    "load_example": "dnnate_core.analysis.example",
    "simulate": "dnnate_core.studies.study",
    "solve_sample_size": "dnnate_core.studies.sample_size",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES_BY_NAME[name]), name)


def __dir__() -> list[str]:
    return __all__
