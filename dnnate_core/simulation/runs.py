"""Runs as the store lists them. Listing and exporting a run needs neither its design nor its protocol."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from math import nan
from typing import Any, NoReturn, Self

from dnnate_core.designs.base import DataGeneratingProcess
from dnnate_core.errors import InputError
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.protocols.base import EstimationProtocol
from dnnate_core.simulation.cell import CELL_SETTING_NAMES, ESTIMAND, Cell
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.storage.schema import CellRecord


def _refuse_computation(*_: Any, **__: Any) -> NoReturn:
    raise InputError("This stored cell can be read, but not computed: its design or its protocol is not available.")


class _UnavailableDesign(DataGeneratingProcess):
    draw = compute_true_effect = _refuse_computation
    covariate_count = property(_refuse_computation)


class _UnavailableProtocol(EstimationProtocol):
    run = predict_seconds = _refuse_computation


@dataclass(frozen=True, eq=False)
class StoredCell(Cell):
    """A cell whose key, settings and true effect come from its `record`. It can be reported, but not computed."""

    record: CellRecord

    @classmethod
    def from_record(cls, record: CellRecord) -> Self:
        settings = record.settings
        estimand = ESTIMANDS.get(settings.get("estimand", ""), ESTIMANDS[ESTIMAND.default])
        parts = _UnavailableDesign(), _UnavailableProtocol(), estimand
        return cls(*parts, n=settings.get("n", 0), seed=settings.get("seed", 0), record=record)

    @cached_property
    def key(self) -> str:
        return self.record.key

    @cached_property
    def settings(self) -> dict[str, Any]:
        return dict.fromkeys(CELL_SETTING_NAMES) | _restore_tuples(self.record.settings)

    @cached_property
    def nondefault_settings(self) -> dict[str, Any]:
        return _restore_tuples(self.record.nondefault_settings)

    @cached_property
    def truth(self) -> float:
        return nan if self.record.truth is None else self.record.truth

    @cached_property
    def rebuilt(self) -> Cell | None:
        """The computable cell with this key. None if the settings are no longer valid, or give another key."""
        try:
            cell = build_cell().replace(**self.nondefault_settings)
        except InputError:
            return None
        return cell if cell.key == self.key else None


@dataclass(frozen=True)
class RunEntry:
    """One cell of a run. `completed_count` includes `failed_count` and `precomputed_count`."""

    cell: StoredCell
    requested_count: int
    completed_count: int
    failed_count: int
    precomputed_count: int


@dataclass(frozen=True)
class Run:
    """One owner's request. A repeated request for the same cells updates the run instead of adding one."""

    id: str
    owner: str
    fresh: bool
    requested_at: datetime
    entries: tuple[RunEntry, ...]

    @property
    def cells(self) -> list[StoredCell]:
        return [entry.cell for entry in self.entries]

    @property
    def requested_count(self) -> int:
        return sum(entry.requested_count for entry in self.entries)

    @property
    def completed_count(self) -> int:
        return sum(entry.completed_count for entry in self.entries)

    @property
    def failed_count(self) -> int:
        return sum(entry.failed_count for entry in self.entries)

    def rebuild_cells(self) -> list[Cell] | None:
        """Return the computable cells, or None if any of them cannot be rebuilt."""
        cells = [entry.cell.rebuilt for entry in self.entries]
        return list(filter(None, cells)) if all(cells) else None


def select_largest_entries(entries: Iterable[tuple[Run, RunEntry]]) -> list[tuple[Run, RunEntry]]:
    """Omit each entry whose rows are all in another: one of the same cell and source, with at least its count."""
    largest: dict[tuple[str, bool], tuple[Run, RunEntry]] = {}
    for run, entry in entries:
        source = entry.cell.key, entry.precomputed_count > 0
        if source not in largest or entry.requested_count > largest[source][1].requested_count:
            largest[source] = run, entry
    return list(largest.values())


def _restore_tuples(settings: dict[str, Any]) -> dict[str, Any]:
    """JSON stores a tuple of widths as a list."""
    return {name: tuple(value) if isinstance(value, list) else value for name, value in settings.items()}
