"""Validation of the settings that a user gives. A grid is every combination of their values."""

from collections.abc import Iterable, Mapping
from itertools import product
from math import prod
from typing import Any

from dnnate_core.designs.registry import DESIGNS
from dnnate_core.errors import InputError
from dnnate_core.protocols.paper.architectures import ARCHITECTURES
from dnnate_core.simulation.cell import SETTINGS, Cell, find_inactive_settings

MAX_CELLS = 500


def build_cell(**settings: Any) -> Cell:
    """Return the only cell of `build_grid(**settings)`."""
    (cell,) = build_grid(**settings)
    return cell


def build_grid(**settings: Any) -> list[Cell]:
    """Return every combination of the settings that are given as lists. None stands for the default.

    A setting is dropped from the cells in which it has no effect, and raises `InputError` if that is all of them.
    """
    axes = _parse_axes({name: value for name, value in settings.items() if value is not None})
    if (cell_count := prod(map(len, axes.values()))) > MAX_CELLS:
        raise InputError(f"A grid can have up to {MAX_CELLS} cells, not {cell_count:,}.")
    combinations = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    inactive = [find_inactive_settings(combination) for combination in combinations]
    if unused := [name for name in axes if all(name in reasons for reasons in inactive)]:
        raise InputError(" ".join(f"{name} has no effect here: {inactive[0][name]}." for name in unused))
    cells = list(dict.fromkeys(map(Cell.from_settings, combinations)))
    for cell in cells:
        # This evaluates a user's design on its whole population, so an invalid one is refused before any run.
        if cell.settings["design"] not in DESIGNS:
            cell.design.compute_true_effect(cell.estimand)
    return cells


def _parse_axes(settings: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Parse every value, and report all invalid settings in one error."""
    axes, messages = {}, []
    for name, value in settings.items():
        try:
            axes[name] = list(dict.fromkeys(map(SETTINGS[name].parse, _list_values(name, value))))
        except InputError as error:
            messages.append(str(error))
    if messages:
        raise InputError(" ".join(messages))
    return axes


def _list_values(name: str, argument: Any) -> list[Any]:
    if isinstance(argument, str) or not isinstance(argument, Iterable) or not (values := list(argument)):
        return [argument]
    # For an architecture, a tuple is one network's widths. So is a list of numbers too large to name architectures.
    if name == "architecture" and all(isinstance(value, int) for value in values):
        if isinstance(argument, tuple) or min(values) > len(ARCHITECTURES):
            return [argument]
        if len(set(values)) < len(values) or max(values) > len(ARCHITECTURES):
            raise InputError(
                f"architecture={values} is ambiguous: a list names distinct architectures from 1 to "
                f"{len(ARCHITECTURES)}. For one network with those widths, give the tuple {tuple(values)}."
            )
    return values
