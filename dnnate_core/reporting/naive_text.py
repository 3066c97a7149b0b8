"""What happens to a study's intervals when clusters, sampling weights or missing outcomes are ignored."""

from dnnate_core.simulation.metrics import compute_metrics
from dnnate_core.simulation.results import CellResult


def describe_naive_coverage(result: CellResult) -> str:
    """Return a sentence, or an empty string if the replications have no naive estimate."""
    if "naive" not in result.rows:
        return ""
    metrics = compute_metrics(result.rows, result.cell.truth, "naive")
    return (
        f"The naive interval covers {metrics['coverage'].value:.1%} of the time, with a bias of "
        f"{metrics['bias'].value:z.2f}. It uses the same predictions, but only the complete rows, as if they were "
        "independent and equally weighted."
    )
