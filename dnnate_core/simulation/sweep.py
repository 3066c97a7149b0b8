"""A sweep varies one or two settings of a cell. Its points are ordinary cells, on common samples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

from dnnate_core.designs.registry import BUILTIN_DESIGNS
from dnnate_core.errors import InputError
from dnnate_core.protocols.paper.architectures import ARCHITECTURES
from dnnate_core.simulation.cell import SETTINGS, Cell
from dnnate_core.simulation.grid import build_cell, build_grid
from dnnate_core.simulation.results import CellResult

# Each point may need its own compiled code, and a worker's cache of that is bounded.
MAX_POINTS = 30
# The settings that can be varied, with their default values. Links omit these values, so they never change.
DEFAULT_VALUES: dict[str, list[Any]] = {
    "dropout": [0.0, 0.1, 0.25, 0.5],
    "l1": [0.0, 0.01, 0.03, 0.1],
    "l2": [0.0, 0.1, 0.3, 1.0],
    "input_dropout": [0.0, 0.05, 0.2],
    "architecture": [1, 2, 3],
    "width": [5, 20, 80],
    "depth": [1, 2, 4, 7],
    "learning_rate": [0.001, 0.003, 0.009, 0.03],
    "batch_size": [32, 128, 512],
    "patience": [2, 10, 30],
    "clip": [0.0001, 0.01, 0.1],
    "n": [500, 2000, 10_000],
    "d": [5, 20, 50, 100],
    "noise": [0.5, 1.0, 2.0, 4.0],
    "nonlinearity": [0.0, 1.0, 3.0],
    "selection": [0.0, 1.0, 3.0, 6.0],
    "share_treated": [0.05, 0.2, 0.5],
    "confounder": [0.0, 0.1, 0.25, 0.5],
    **{name: list(setting.choices) for name, setting in SETTINGS.items() if setting.choices},
    "design": ["paper", *BUILTIN_DESIGNS],  # Those that every protocol takes.
}
REGULARISERS = ("dropout", "l1", "l2")
EXAMPLE_SETTINGS = {"propensity": "logistic"}
EXAMPLE_REPLICATIONS = 100
# The metrics that a sweep reports, in that order.
METRIC_NAMES = ("coverage", "bias", "interval_length")


@dataclass(frozen=True)
class SweepPoint:
    value: Any  # Of the first setting.
    label: str  # The text of `value`.
    series: str  # The text of the other settings' values. Empty if there are none.
    cell: Cell


@dataclass(frozen=True)
class Sweep:
    setting: str  # The name of the first setting.
    points: tuple[SweepPoint, ...]  # In ascending order of their values.
    series_label: str = ""  # The label of the second setting.

    @classmethod
    def from_axes(cls, base_settings: Mapping[str, Any], axes: Mapping[str, Sequence[Any]]) -> Self:
        axes = {name: sort_values(name, map(SETTINGS[name].parse, values)) for name, values in axes.items()}
        first, *others = axes
        combinations = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
        if len(combinations) > MAX_POINTS:
            raise InputError(f"A sweep can have up to {MAX_POINTS} points, not {len(combinations)}.")
        build_grid(**{**base_settings, **axes})  # Raises InputError for a setting that has no effect.
        points = []
        for combination in combinations:
            settings = {name: value for name, value in {**base_settings, **combination}.items() if value is not None}
            series = ", ".join(format_value_label(name, combination[name]) for name in others)
            label = format_value_label(first, settings[first])
            points.append(SweepPoint(settings[first], label, series, build_cell().replace(**settings)))
        return cls(first, tuple(points), ", ".join(SETTINGS[name].label for name in others))

    @property
    def label(self) -> str:
        return SETTINGS[self.setting].label

    @property
    def is_numeric(self) -> bool:
        return SETTINGS[self.setting].bounds is not None

    @property
    def value_labels(self) -> dict[Any, str]:
        return {point.value: point.label for point in self.points}

    @property
    def cells(self) -> list[Cell]:
        return list(dict.fromkeys(point.cell for point in self.points))

    def match_results(self, results: Iterable[CellResult]) -> list[tuple[SweepPoint, CellResult]]:
        """Pair the points with their results, omitting those that have no estimate yet."""
        by_cell = {result.cell: result for result in results if result.rows["estimate"].notna().any()}
        return [(point, by_cell[point.cell]) for point in self.points if point.cell in by_cell]


def sort_values(name: str, values: Iterable[Any]) -> list[Any]:
    """Return the distinct parsed `values` of the setting `name`: numbers ascending, and choices as declared.

    If any architecture is a list of widths, all are ordered by their number of units. Users' designs come last.
    """
    distinct, choices = list(dict.fromkeys(values)), SETTINGS[name].choices
    if choices:
        return sorted(distinct, key=lambda value: choices.index(value) if value in choices else len(choices))
    if any(isinstance(value, tuple) for value in distinct):
        return sorted(distinct, key=lambda value: sum(value if isinstance(value, tuple) else ARCHITECTURES[value]))
    return sorted(distinct)


def format_value_label(name: str, value: Any) -> str:
    """A number has no trailing zeros, and has thousands separators."""
    return f"{value:,.12g}" if SETTINGS[name].bounds else SETTINGS[name].format_label(value)


def list_regularisation_cells() -> list[Cell]:
    """Return the cells of the Sensitivity page's precomputed examples."""
    all_axes = ({name: DEFAULT_VALUES[name], "model": DEFAULT_VALUES["model"]} for name in REGULARISERS)
    return list(dict.fromkeys(cell for axes in all_axes for cell in Sweep.from_axes(EXAMPLE_SETTINGS, axes).cells))
