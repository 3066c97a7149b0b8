"""`dnnate_core.solve_sample_size`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dnnate_core.errors import InputError
from dnnate_core.reporting import power_text
from dnnate_core.reporting.notebook import format_html
from dnnate_core.simulation.api import run_cells
from dnnate_core.simulation.grid import build_grid
from dnnate_core.simulation.options import POWER
from dnnate_core.simulation.power import PowerSolution, search_sample_size
from dnnate_core.simulation.runner import Runner
from dnnate_core.simulation.user_settings import load_user_settings

JSON_FIELDS = ("n", "n_low", "n_high", "power", "power_mcse")


@dataclass(frozen=True, eq=False, repr=False)
class SampleSize(PowerSolution):
    """The result of `solve_sample_size`: `n` from `n_low` to `n_high`, its `power`, and the power `curve`."""

    def __repr__(self) -> str:
        return self.sentence

    def _repr_html_(self) -> str:
        return format_html(self.sentence, power_text.describe_power_method(self), *self.warnings)

    @property
    def sentence(self) -> str:
        return power_text.describe_sample_size(self)

    @property
    def warnings(self) -> list[str]:
        return list(filter(None, [power_text.describe_invalid_test(self)]))

    @property
    def chart(self) -> Any:
        """The power curve as an Altair chart."""
        from dnnate_core.reporting.charts.power import plot_power_curve  # Altair is slow to import.

        return plot_power_curve(self)

    def save_chart(self, path: str | Path) -> None:
        """Write the power curve to a .png, .svg or .pdf file."""
        from dnnate_core.reporting.charts.export import save_charts

        save_charts([self.chart], path)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields of the command's JSON output."""
        return {name: getattr(self, name) for name in JSON_FIELDS}


def solve_sample_size(
    *,
    power: float = POWER.default,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> SampleSize:
    """Find the sample size at which a protocol detects the effect with the chosen power, in a two-sided test at 5%.

    Args:
        power: The target probability that the 95% interval excludes zero.
        workers: The number of worker processes. The default is one for each core.
        scheduler: The address of a Dask scheduler to compute on.
        progress: Show a progress bar on standard error.
        **settings: One value of any setting of `simulate` but `n`. Without `effect`, the design has its own.

    Returns:
        The sample size with its Monte Carlo interval, and the power curve.

    Raises:
        InputError: A setting is invalid, the effect is zero, or the size would exceed the limit on n.

    Example:
        >>> size = solve_sample_size(effect=0.2, design="confounded", protocol="ols")
        >>> size.n_low <= size.n <= size.n_high
        True
    """
    if settings.get("n") is not None:
        raise InputError("n is what the search finds, so it cannot be given.")
    cell, *others = build_grid(**load_user_settings(settings))
    if others:
        raise InputError("A sample size is found for one cell: give one value of each setting.")
    search = search_sample_size(cell, POWER.parse(power))
    with Runner.open(workers, scheduler) as runner:
        try:
            step = next(search)
            while True:
                step = search.send(*run_cells(runner, [step.cell], step.replication_count, progress=progress))
        except StopIteration as end:
            return SampleSize(**vars(end.value))
