"""The definition of a lesson."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from dnnate_core.lessons.takeaways import Takeaway
from dnnate_core.reporting.charts.template import ChartTemplate
from dnnate_core.settings import Setting, define_choices
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.grid import build_cell

PRECOMPUTED_REPLICATIONS = 200
DEFAULT_LIVE_REPLICATIONS = 50


@dataclass(frozen=True)
class Lesson:
    name: str  # Used in links.
    title: str
    question: str
    introduction: str
    formulas: tuple[str, ...]  # LaTeX.
    settings: Mapping[str, Any]
    state_label: str
    states: Mapping[str, Mapping[str, Any]]  # Each state's changes to `settings`.
    default_state: str
    # Both take a result for each cell of `build_cells`. With `has_replay`, the first also takes `selected_index`.
    plot_result: Callable[..., list[ChartTemplate]]
    describe_result: Callable[..., Takeaway]
    live_replications: Mapping[str, int] = field(default_factory=dict)  # By state, so that a live run takes seconds.
    has_replay: bool = False  # Whether the chart shows individual intervals, which can be clicked.
    rival_protocols: tuple[str, ...] = ()  # They are compared with the main cell on the same samples.
    precomputed_replications: int = PRECOMPUTED_REPLICATIONS

    @property
    def state_setting(self) -> Setting:
        return Setting(self.name, self.state_label, self.default_state, "", define_choices(self.states))

    def build_cell(self, state: str, seed: int = 0) -> Cell:
        return build_cell(**{**self.settings, **self.states[state]}, seed=seed)

    def build_cells(self, state: str, seed: int = 0) -> list[Cell]:
        """Return the main cell, followed by its rivals."""
        cell = self.build_cell(state, seed)
        return [cell, *(cell.replace(protocol=protocol) for protocol in self.rival_protocols)]

    def get_replication_count(self, state: str, seed: int) -> int:
        """Seed 0 is precomputed, and any other seed is a live run."""
        return self.live_replications.get(state, DEFAULT_LIVE_REPLICATIONS) if seed else self.precomputed_replications
