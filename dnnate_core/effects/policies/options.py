"""The options of a policy analysis. This module imports no data library, so that `--help` stays quick."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import TYPE_CHECKING

from dnnate_core.errors import InputError
from dnnate_core.settings import Configurable, Setting, declare_setting, define_choices, define_range

if TYPE_CHECKING:
    from dnnate_core.array_types import FloatArray

MAX_AMOUNT = 1e12


class PolicyName(StrEnum):
    NONE = auto()
    ALL = auto()
    LEARNED = auto()
    TREE = auto()
    RULE = auto()


APPLIED_POLICY = Setting(
    "policy",
    "Policy",
    PolicyName.LEARNED.value,
    "The policy that decides whom to treat among new rows.",
    define_choices(name.value for name in PolicyName),
)


@dataclass(frozen=True)
class PolicyOptions(Configurable):
    """The profit of a row is `margin` times its outcome, minus `cost` if it is treated."""

    margin: float = declare_setting(
        1.0,
        "Margin",
        "What one unit of the outcome is worth. Make it negative if a lower outcome is better.",
        define_range(-MAX_AMOUNT, MAX_AMOUNT),
    )
    cost: float = declare_setting(
        0.0, "Cost", "The cost of treating one row, in the margin's currency.", define_range(-MAX_AMOUNT, MAX_AMOUNT)
    )
    budget: float | None = declare_setting(
        None, "Budget", "The largest share of the rows that may be treated.", define_range(0.0, 1.0)
    )
    depth: int = declare_setting(2, "Tree depth", "The most questions that the tree asks of a row.", define_range(1, 3))

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.margin:
            raise InputError("margin must not be 0: the outcome would then be worth nothing.")

    def compute_added_profits(self, effects: FloatArray) -> FloatArray:
        """Return what treatment adds to the profit of rows with these `effects`."""
        return self.margin * effects - self.cost
