"""Compute the rows that come with the package: `python -m scripts.precompute NAME --replications N`.

Existing precomputed rows are kept and extended, and the computation resumes from the store after an interruption.
"""

import argparse
import platform
from collections.abc import Callable
from importlib.metadata import version

import numpy as np

from dnnate_core.designs.registry import DESIGNS
from dnnate_core.lessons.course import LESSONS
from dnnate_core.paper.published import list_crossfit_cells, load_published
from dnnate_core.protocols.registry import get_protocol_versions
from dnnate_core.simulation import precomputed
from dnnate_core.simulation.api import run_cells
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.comparison import read_measured_seconds
from dnnate_core.simulation.grid import build_grid
from dnnate_core.simulation.runner import Runner
from dnnate_core.simulation.sweep import list_regularisation_cells

COLLECTIONS: dict[str, Callable[[], list[Cell]]] = {
    "paper": lambda: list(load_published()),
    "crossfit": list_crossfit_cells,
    "regularisation": list_regularisation_cells,
    "lessons": lambda: list_lesson_cells(has_rivals=False),
    "ols": lambda: list_rival_cells("ols"),
    "rivals": lambda: [*list_rival_cells("lasso"), *list_rival_cells("boosting")],
    "comparison": lambda: list_lesson_cells(has_rivals=True),
}


def list_lesson_cells(*, has_rivals: bool) -> list[Cell]:
    """Return the main cell of each state. Rivals are in their own collections, and so are the paper's designs."""
    lessons = [lesson for lesson in LESSONS if bool(lesson.rival_protocols) is has_rivals]
    cells = [lesson.build_cell(state) for lesson in lessons for state in lesson.states]
    return [cell for cell in cells if cell not in list_crossfit_cells()]


def list_rival_cells(protocol: str) -> list[Cell]:
    paper_cells = [cell.replace(protocol=protocol) for cell in list_crossfit_cells()]
    return [*paper_cells, *build_grid(design=[name for name in DESIGNS if name != "paper"], protocol=protocol)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=COLLECTIONS)
    parser.add_argument("--replications", type=int, help="without it, write what the store has and compute nothing")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--scheduler")
    arguments = parser.parse_args()
    cells = COLLECTIONS[arguments.name]()
    with Runner.open(arguments.workers, arguments.scheduler) as runner:
        if arguments.replications:
            run_cells(runner, cells, arguments.replications)
    stored = {cell.key: runner.store.read_rows(cell.key) for cell in cells}
    # Rows after a gap are omitted, since a summary uses the first replications.
    rows = {key: frame[frame["replication"] == np.arange(len(frame))] for key, frame in stored.items()}
    provenance = {
        "command": f"python -m scripts.precompute {arguments.name} --replications {min(map(len, rows.values()))}",
        "protocols": get_protocol_versions(),
        "libraries": {name: version(name) for name in ("dnnate", "numpy", "scikit-learn", "scipy", "tensorflow")},
        "seconds": {cell.key: read_measured_seconds(runner.store, cell) for cell in cells},
        "python": platform.python_version(),
        "machine": platform.machine(),
    }
    print(precomputed.write_collection(arguments.name, rows, provenance))


if __name__ == "__main__":
    main()
