"""The paired differences between the cells of any grid."""

from collections.abc import Sequence
from itertools import groupby

import pandas as pd

from dnnate_core.reporting.comparison import build_differences_table
from dnnate_core.reporting.study_text import describe_cell, find_varying_settings, label_cells
from dnnate_core.simulation.cell import SETTINGS, Cell
from dnnate_core.simulation.results import CellResult
from dnnate_core.simulation.sweep import Sweep, SweepPoint, format_value_label, sort_values


def differ_only_in_method(results: Sequence[CellResult]) -> bool:
    """Cells that differ along a number, such as dropout, are a sweep instead, although their samples are the same."""
    cells = [result.cell for result in results]
    return len({(cell.sample_key, cell.estimand) for cell in cells}) == 1 and not infer_sweep(cells).is_numeric


def infer_sweep(cells: Sequence[Cell]) -> Sweep:
    """Arrange distinct cells along one setting that they all have: a number if possible. The others form the series."""
    varying = find_varying_settings(cells) or ["protocol"]
    candidates = [name for name in varying if all(cell.settings[name] is not None for cell in cells)] or ["protocol"]
    axis = max(candidates, key=lambda name: (SETTINGS[name].bounds is not None, name != "seed"))
    others = [name for name in varying if name != axis]
    points = (
        SweepPoint(value, format_value_label(axis, value), describe_cell(cell, others), cell)
        for value in sort_values(axis, (cell.settings[axis] for cell in cells))
        for cell in cells
        if cell.settings[axis] == value
    )
    return Sweep(axis, tuple(points))


def build_paired_table(results: Sequence[CellResult]) -> pd.DataFrame:
    """Return each cell's metrics minus those of a reference: the first method, or the first point of its series.

    Cells with different seeds share no samples, so they are not compared.
    """
    cells = [result.cell for result in results]
    labelled = dict(zip(cells, zip(label_cells(cells), results, strict=True), strict=True))
    groups = [cells]
    if not differ_only_in_method(results):
        points = sorted(infer_sweep(cells).points, key=lambda point: (point.series, point.cell.seed))
        by_series = groupby(points, key=lambda point: (point.series, point.cell.seed))
        groups = [[point.cell for point in members] for _, members in by_series]
    tables = []
    for group in (group for group in groups if len(group) > 1):
        reference_label = labelled[group[0]][0]
        table = build_differences_table(dict(labelled[cell] for cell in group), reference_label)
        table.insert(1, "Minus", reference_label)
        tables.append(table.rename(columns={"Method": "Cell"}))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
