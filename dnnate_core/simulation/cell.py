"""A cell is one validated combination of settings."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dnnate_core.designs.base import DataGeneratingProcess
from dnnate_core.designs.design import Design
from dnnate_core.designs.python_design import PythonDesign
from dnnate_core.errors import InputError
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.protocols.base import EstimationProtocol, NuisanceProtocol, Workload
from dnnate_core.protocols.paper.architectures import DEPTH, WIDTH, resize_architecture
from dnnate_core.protocols.registry import PROTOCOL_LABELS, PROTOCOLS
from dnnate_core.protocols.user import ProtocolSetting, UserProtocol
from dnnate_core.registry import Registry
from dnnate_core.settings import Setting, define_choices, define_range
from dnnate_core.user_code.snapshot import UserCode

MAX_SAMPLE_VALUES = 50_000_000  # Rows x covariates.

# Keys omit default values, so these defaults never change.
SAMPLE_SIZE = Setting("n", "Sample size", 10_000, "Rows in each sample.", define_range(50, 1_000_000))
PROTOCOL = ProtocolSetting(
    "protocol",
    "Method",
    "paper",
    "How the effect is estimated: by the paper's network, by networks that predict only rows that they were not "
    "trained on (cross-fitting), or by least squares, the lasso or boosting.",
    define_choices(PROTOCOLS),
    PROTOCOL_LABELS,
)
ESTIMAND = Setting(
    "estimand",
    "Effect to estimate",
    "ate",
    "The average over all rows, over the treated rows, or (the overlap effect) weighted towards the rows that could "
    "well have had either treatment.",
    define_choices(ESTIMANDS),
    {name: estimand.description for name, estimand in ESTIMANDS.items()},
)
SEED = Setting("seed", "Seed", 0, "The same seed gives the same samples under any method.", define_range(0, 2**32 - 1))

_DESIGN_SETTINGS = list(Design.get_settings().values())
_NUISANCE_SETTINGS = NuisanceProtocol.get_settings()
_PROTOCOL_SETTINGS = {name: setting for cls in PROTOCOLS.values() for name, setting in cls.get_settings().items()}
_NETWORK_SETTINGS = [setting for name, setting in _PROTOCOL_SETTINGS.items() if name not in _NUISANCE_SETTINGS]
# In the order of help texts and forms.
SETTING_GROUPS = {
    "design": (*_DESIGN_SETTINGS[:4], SAMPLE_SIZE, *_DESIGN_SETTINGS[4:]),
    "method": (PROTOCOL, ESTIMAND, *_NUISANCE_SETTINGS.values(), SEED),
    "network": (_NETWORK_SETTINGS[0], WIDTH, DEPTH, *_NETWORK_SETTINGS[1:]),
}
SETTINGS = Registry("A setting", {setting.name: setting for group in SETTING_GROUPS.values() for setting in group})
# The settings that a cell keeps, in the order of exported columns.
CELL_SETTING_NAMES = (*(name for name in SETTINGS if name not in (WIDTH.name, DEPTH.name, SEED.name)), SEED.name)


@dataclass(frozen=True)
class Cell:
    """Everything that determines a replication, except its index. `grid.build_cell` validates and constructs one."""

    design: DataGeneratingProcess
    protocol: EstimationProtocol
    estimand: Estimand
    n: int
    seed: int

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Cell:
        """Construct a cell from parsed settings. Those that are omitted or have no effect take their defaults."""
        values = _fill_defaults(settings)
        if values["width"] or values["depth"]:
            values["architecture"] = resize_architecture(values["architecture"], values["width"], values["depth"])
        inactive = find_inactive_settings(values)
        values = _fill_defaults({name: value for name, value in values.items() if name not in inactive})
        design, protocol = _build_components(values)
        protocol.check_sample_type(design.is_simple_sample, InputError)
        if (value_count := values["n"] * design.covariate_count) > MAX_SAMPLE_VALUES:
            raise InputError(
                f"n times the number of covariates can be up to {MAX_SAMPLE_VALUES:,}, not {value_count:,}."
            )
        return cls(design, protocol, ESTIMANDS[values["estimand"]], values["n"], values["seed"])

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Every setting by name, for display and export. A setting without effect is None."""
        values = self.design.get_setting_values() | self.protocol.get_setting_values()
        values |= {"protocol": self.protocol.name, "estimand": self.estimand.name, "n": self.n, "seed": self.seed}
        inactive = _find_inactive(self.design, self.protocol)
        return {name: None if name in inactive else values.get(name) for name in CELL_SETTING_NAMES}

    @cached_property
    def nondefault_settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.settings.items() if value not in (None, SETTINGS[name].default)}

    @cached_property
    def key(self) -> str:
        """The hash under which the cell's replications are stored. It changes with any edit of a user's code."""
        identities = [(code.version, code.fingerprint) for code in self.user_code]
        text = json.dumps([self.protocol.version, self.nondefault_settings, *identities], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    @property
    def user_code(self) -> list[UserCode]:
        """The snapshots behind a design or a protocol that a user wrote in Python."""
        return [code for part in (self.design, self.protocol) if (code := getattr(part, "user_code", None))]

    @property
    def is_storable(self) -> bool:
        return all(code.is_storable for code in self.user_code)

    @cached_property
    def truth(self) -> float:
        return self.design.compute_true_effect(self.estimand)

    @property
    def sample_key(self) -> tuple[DataGeneratingProcess, int, int]:
        """Cells with equal sample keys draw the same samples."""
        return self.design, self.n, self.seed

    @property
    def workload(self) -> Workload:
        return Workload(self.n, self.design.covariate_count, self.design.is_randomised, self.design.is_linear)

    def replace(self, **changes: Any) -> Cell:
        """Return this cell with other settings. Those that then have no effect are dropped."""
        parsed = {name: SETTINGS[name].parse(value) for name, value in changes.items()}
        parts = {"design": self.design, "protocol": self.protocol}
        objects = {name: part for name, part in parts.items() if isinstance(part, PythonDesign | UserProtocol)}
        return self.from_settings(self.nondefault_settings | objects | parsed)


def find_inactive_settings(settings: Mapping[str, Any]) -> dict[str, str]:
    """Return the settings that have no effect given the parsed `settings`, each with the reason."""
    return _find_inactive(*_build_components(_fill_defaults(settings)))


def _fill_defaults(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: settings.get(name, setting.default) for name, setting in SETTINGS.items()}


def _build_components(values: Mapping[str, Any]) -> tuple[DataGeneratingProcess, EstimationProtocol]:
    protocol = values["protocol"]
    if not isinstance(protocol, UserProtocol):
        protocol = PROTOCOLS[protocol].from_settings(values)
    design = values["design"] if isinstance(values["design"], PythonDesign) else Design.from_settings(values)
    return design, protocol


def _find_inactive(design: DataGeneratingProcess, protocol: EstimationProtocol) -> dict[str, str]:
    unused = _PROTOCOL_SETTINGS.keys() - protocol.get_settings().keys()
    if "architecture" in unused:
        unused |= {WIDTH.name, DEPTH.name}
    return {
        **design.find_inactive_settings(),
        **protocol.find_inactive_settings(design.is_randomised),
        **dict.fromkeys(unused, f"the protocol {protocol.name!r} does not take it"),
    }
