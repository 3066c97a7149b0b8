"""`dnnate_core.simulate`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from dnnate_core.reporting.notebook import format_html
from dnnate_core.reporting.output import format_table
from dnnate_core.reporting.paired_differences import build_paired_table
from dnnate_core.reporting.study_latex import format_study_latex, wrap_table
from dnnate_core.reporting.study_tables import build_results_table
from dnnate_core.reporting.study_text import format_caption
from dnnate_core.simulation.api import resolve_size, run_cells
from dnnate_core.simulation.grid import build_grid
from dnnate_core.simulation.results import CellResult, build_replications_frame, build_summary_frame
from dnnate_core.simulation.runner import Runner
from dnnate_core.simulation.user_settings import load_user_settings

DIFFERENCES_CAPTION = "Paired differences on the same samples, adjusted where that applies."


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The result of `simulate`. It prints as a table, also in a notebook.

    Example:
        >>> study = simulate(protocol=["crossfit", "ols"], replications=100)
        >>> study.summary[["protocol", "rmse", "coverage"]]
        >>> study.save_chart("methods.pdf")
    """

    results: tuple[CellResult, ...]

    def __repr__(self) -> str:
        return "\n\n".join(
            block if isinstance(block, str) else format_table(block).rstrip() for block in self._list_blocks()
        )

    def _repr_html_(self) -> str:
        return format_html(*self._list_blocks())

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each cell, with its settings and performance measures. `key` joins it to `replications`."""
        return build_summary_frame(self.results)

    @cached_property
    def replications(self) -> pd.DataFrame:
        """A row for each replication.

        `failure` holds the cause of a failure, and any traceback. `source` is "precomputed" for a row that comes with
        dnnate, and otherwise "computed".
        """
        return build_replications_frame(self.results)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """The paired differences between the cells, formatted for reading. It is empty for a single cell."""
        return build_paired_table(self.results)

    @property
    def charts(self) -> dict[str, Any]:
        """The charts that the dashboard shows of these cells, by name, as Altair charts."""
        from dnnate_core.reporting.charts.study import plot_study  # Altair is slow to import.

        return {name: template.to_chart() for name, template in plot_study(self.results).items()}

    def save_chart(self, path: str | Path) -> None:
        """Write all the `charts` as one image, to a .png, .svg or .pdf file."""
        from dnnate_core.reporting.charts.export import save_charts

        save_charts(list(self.charts.values()), path)

    def to_latex(self) -> str:
        """Return the measures and the paired differences as tables with captions. They need the booktabs package."""
        latex = format_study_latex(self.results)
        if self.differences.empty:
            return latex
        return f"{latex}\n{wrap_table(self.differences, f'{DIFFERENCES_CAPTION} ± is one Monte Carlo standard error.')}"

    def _list_blocks(self) -> list[str | pd.DataFrame]:
        blocks = [format_caption([result.cell for result in self.results]), build_results_table(self.results)]
        return blocks if self.differences.empty else [*blocks, DIFFERENCES_CAPTION, self.differences]


def simulate(
    *,
    replications: int | None = None,
    precision: float | None = None,
    fresh: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> Study:
    """Run a Monte Carlo study, computing only the replications that are not stored yet.

    Args:
        replications: The number of samples for each cell. The default is 200.
        precision: In place of `replications`: run each cell until its coverage, adjusted where that applies, has this
            Monte Carlo standard error. A cell gets at least 30 replications.
        fresh: Compute the replications instead of reading the precomputed ones.
        workers: The number of worker processes. The default is one for each core.
        scheduler: The address of a Dask scheduler to compute on.
        progress: Show a progress bar on standard error.
        **settings: Those of `dnnate simulate`, such as `d=100` or `architecture=3`. A list of values makes a grid.
            `protocol` also takes a `SklearnProtocol`, or a function `(data, rng) -> (estimate, se)`.

    Returns:
        The summary of each cell, and the replications.

    Raises:
        InputError: A setting is unknown, is out of range or has no effect.
        DnnateError: The store or the workers failed.

    Example:
        >>> study = simulate(architecture=[1, 2], replications=100)
        >>> len(study.summary), len(study.replications)
        (2, 200)
    """
    cells, size = build_grid(**load_user_settings(settings)), resolve_size(replications, precision)
    with Runner.open(workers, scheduler) as runner:
        results = run_cells(runner, cells, size, fresh=fresh, progress=progress)
    return Study(tuple(results))
