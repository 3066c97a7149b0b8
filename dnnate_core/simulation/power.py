"""The sample size at which the two-sided 5% test of no effect has a chosen power.

The search starts from the oracle's variance, and simulates the protocol at that size. Errors and standard errors shrink
as 1 / sqrt(n), so those replications also give the power at nearby sizes: multiplying n by k^2 is equivalent to
multiplying the mean estimate by k. The search ends when the solution is close to the size that was simulated.
"""

from collections.abc import Generator
from dataclasses import dataclass
from math import ceil, log, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from dnnate_core.errors import InputError
from dnnate_core.inference.reference_estimators import estimate_difference_in_means
from dnnate_core.inference.scores import CRITICAL_VALUE
from dnnate_core.random_streams import RandomStreams
from dnnate_core.simulation.adjustment import compute_adjustment
from dnnate_core.simulation.cell import SAMPLE_SIZE, Cell
from dnnate_core.simulation.metrics import (
    Metric,
    compute_hits,
    compute_wilson_interval,
    count_successes,
    extract_estimates,
    select_leading_name,
)
from dnnate_core.simulation.results import CellResult

# The count doubles while the power's Monte Carlo error is above the limit.
INITIAL_REPLICATIONS, MAX_REPLICATIONS, MAX_POWER_MCSE = 40, 320, 0.025
# Another size is simulated if the solution differs from this one by more than this factor and its Monte Carlo error.
MAX_SIZE_RATIO = 1.15
MAX_STEP_COUNT = 10
# The curve spans these multiples of the simulated size.
CURVE_RATIOS = np.geomspace(1 / 8, 8, 61)
PILOT_ROWS, PILOT_VALUES = 50_000, 2_000_000


class PowerStep(NamedTuple):
    """The replications that the search needs next."""

    cell: Cell
    replication_count: int


@dataclass(frozen=True, eq=False, repr=False)
class PowerSolution:
    """The result of the search.

    Attributes:
        n: The smallest sample size with the target power.
        n_low: The lower limit of the 95% Monte Carlo interval of `n`.
        n_high: Its upper limit.
        power: The estimated power at `n`.
        power_mcse: Its Monte Carlo standard error.
        target_power: The power that was asked for.
        curve: The `power` against `n`, with its 95% Monte Carlo interval from `low` to `high`.
        result: The last replications, on which the other attributes rest.
    """

    n: int
    n_low: int
    n_high: int
    power: float
    power_mcse: float
    target_power: float
    curve: pd.DataFrame
    result: CellResult


def search_sample_size(cell: Cell, target_power: float) -> Generator[PowerStep, CellResult, PowerSolution]:
    """Yield each step, receive its result, and return the solution. The sample size of `cell` is ignored.

    Raises:
        InputError: The true effect is zero, the solution exceeds the limit on n, or most replications fail.
    """
    n, replication_count = _round_size(_approximate_size(cell, target_power)), INITIAL_REPLICATIONS
    for _ in range(MAX_STEP_COUNT):
        solution = _solve_from_result((yield PowerStep(cell.replace(n=n), replication_count)), target_power)
        if abs(log(solution.n / n)) > log(MAX_SIZE_RATIO) and not solution.n_low <= n <= solution.n_high:
            n = _round_size(solution.n)
        elif solution.power_mcse > MAX_POWER_MCSE and replication_count < MAX_REPLICATIONS:
            replication_count *= 2
        else:
            return solution
    raise InputError(
        f"The search for a power of {target_power:g} did not converge at n = {n:,}: the power does not follow "
        "the usual square-root law here. Simulate several values of n with this effect instead."
    )


def estimate_power(result: CellResult, n: float) -> Metric:
    """Return the power at the size `n`, with the oracle's sampling noise integrated out where that applies."""
    cell, rows, summary = result.cell, result.rows, result.summary
    mean_estimate = cell.truth + summary[select_leading_name(summary, "bias")]
    estimates = rows["estimate"] + (sqrt(n / cell.n) - 1) * mean_estimate
    # The power is the complement of the coverage of zero, which is the coverage of the truth once that is added.
    adjustment = compute_adjustment(
        rows.assign(estimate=estimates + cell.truth), cell.truth, may_collapse=cell.protocol.may_collapse
    )
    if coverage := adjustment.metrics.get("coverage"):
        return Metric(1 - coverage.value, coverage.mcse)
    rejections = 1 - compute_hits(*extract_estimates(rows.assign(estimate=estimates)), 0.0)
    low, high = compute_wilson_interval(float(rejections.mean()), len(rejections))
    return Metric(float(rejections.mean()), float(high - low) / (2 * CRITICAL_VALUE))


def approximate_power_curve(n: int, power: float) -> pd.DataFrame:
    """Return the `power` against `n` of an unbiased normal estimate that has this `power` at this size `n`."""
    normal = NormalDist()
    shifts = (CRITICAL_VALUE + normal.inv_cdf(power)) * np.sqrt(CURVE_RATIOS)
    return pd.DataFrame({"n": n * CURVE_RATIOS, "power": [normal.cdf(shift - CRITICAL_VALUE) for shift in shifts]})


def _approximate_size(cell: Cell, target_power: float) -> float:
    """Return the size that the oracle needs, or the difference in means if the design has no oracle."""
    if not cell.truth:
        raise InputError("effect must not be 0 for a sample size. `simulate --effect 0` gives the size of the test.")
    row_count = min(PILOT_ROWS, PILOT_VALUES // max(1, cell.design.covariate_count))
    sample = cell.design.draw(row_count, RandomStreams(cell.seed))
    if sample.true_nuisance:
        se = cell.estimand.compute_score(sample.data, sample.true_nuisance).estimate.se
    else:
        se = estimate_difference_in_means(sample.data).se
    return row_count * (se * (CRITICAL_VALUE + NormalDist().inv_cdf(target_power)) / cell.truth) ** 2


def _round_size(n: float) -> int:
    """Two significant digits let similar searches share their replications."""
    assert SAMPLE_SIZE.bounds
    minimum, maximum = SAMPLE_SIZE.bounds
    if not n <= maximum:
        raise InputError(
            f"This power needs about {n:,.0f} rows, and n can be up to {maximum:,}. Choose a larger effect."
        )
    return max(minimum, int(float(f"{n:.2g}")))


def _solve_from_result(result: CellResult, target_power: float) -> PowerSolution:
    if count_successes(result.summary) < 0.9 * len(result.rows):
        raise InputError(
            f"At n = {result.cell.n:,}, {result.summary['failed']} of {len(result.rows)} replications failed, so the "
            f"power is undefined. {next(iter(result.failure_counts))}"
        )
    assert SAMPLE_SIZE.bounds
    sizes = np.unique((result.cell.n * CURVE_RATIOS).clip(SAMPLE_SIZE.bounds[0]))
    powers, errors = np.transpose([estimate_power(result, n) for n in sizes])
    low, high = ((powers + sign * CRITICAL_VALUE * errors).clip(0, 1) for sign in (-1, 1))
    n, n_low, n_high = (
        ceil(np.interp(target_power, np.maximum.accumulate(values), sizes)) for values in (powers, high, low)
    )
    curve = pd.DataFrame({"n": sizes, "power": powers, "low": low, "high": high})
    return PowerSolution(n, n_low, n_high, *estimate_power(result, n), target_power, curve, result)
