"""A sample size in words."""

from dnnate_core.reporting.study_text import describe_cell
from dnnate_core.simulation.metrics import CoverageVerdict, classify_coverage, select_leading_name
from dnnate_core.simulation.power import PowerSolution


def describe_sample_size(solution: PowerSolution) -> str:
    cell = solution.result.cell
    if solution.n_high <= solution.curve["n"].iloc[0]:
        return (
            f"{solution.n:,} rows, the smallest sample that can be simulated, already detect an effect of "
            f"{cell.truth:.4g} with {solution.power:.0%} power."
        )
    return (
        f"You need about {solution.n:,} rows to detect an effect of {cell.truth:.4g} with {solution.target_power:.0%} "
        f"power (95% Monte Carlo interval {solution.n_low:,} to {solution.n_high:,})."
    )


def describe_power_method(solution: PowerSolution) -> str:
    result = solution.result
    return (
        f"The power there is {solution.power:.1%} ± {solution.power_mcse:.1%}, for a two-sided test at 5%. It comes "
        f"from {len(result.rows):,} replications with {describe_cell(result.cell)}, and is scaled to other sizes by "
        "the square-root law."
    )


def describe_invalid_test(solution: PowerSolution) -> str:
    """Return a warning if the intervals clearly undercover, and otherwise an empty text."""
    if classify_coverage(summary := solution.result.summary) is not CoverageVerdict.BELOW:
        return ""
    return (
        f"At this size only {summary[select_leading_name(summary, 'coverage')]:.0%} of the intervals cover the true "
        "effect, so the test also rejects too often when there is none, and its power is overstated."
    )
