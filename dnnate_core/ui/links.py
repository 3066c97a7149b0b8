"""The link that opens a stored run."""

from math import prod
from typing import NamedTuple

from dnnate_core.simulation.cell import CELL_SETTING_NAMES, SETTINGS
from dnnate_core.simulation.runs import Run
from dnnate_core.simulation.sweep import DEFAULT_VALUES, MAX_POINTS

# The settings of which the Simulate page takes several values.
SIMULATE_AXES = {"protocol", "architecture"}


class PageLink(NamedTuple):
    page: str
    query: dict[str, list[str]]


def build_run_link(run: Run) -> PageLink | None:
    """Return the link to the page that shows all cells of `run`, or None if no page can."""
    if not (cells := run.rebuild_cells()):
        return None
    query = {"replications": [str(max(entry.requested_count for entry in run.entries))]}
    for name in CELL_SETTING_NAMES:
        if values := dict.fromkeys(cell.settings[name] for cell in cells if cell.settings[name] is not None):
            query[name] = list(map(SETTINGS[name].format, values))
    axes = sorted((name for name in query if len(query[name]) > 1), key=lambda name: -len(query[name]))
    if SIMULATE_AXES.issuperset(axes):
        return PageLink("pages/simulate.py", query | {"source": ["recompute" if run.fresh else "read"]})
    is_sweep = len(axes) <= 2 and all(name in DEFAULT_VALUES for name in axes)
    if not is_sweep or run.fresh or prod(len(query[name]) for name in axes) > MAX_POINTS:
        return None
    query = {f"{name}_values" if name in axes else name: values for name, values in query.items()}
    return PageLink("pages/sensitivity.py", query | {"vary": axes[:1], "by": axes[1:] or ["nothing"]})
