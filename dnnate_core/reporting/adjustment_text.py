"""What the adjusted coverage is, and why a cell has none."""

from collections.abc import Sequence

from dnnate_core.simulation.adjustment import MAX_FAILED_SHARE, MIN_REPLICATIONS, AdjustmentStatus
from dnnate_core.simulation.metrics import Summary, count_successes

ADJUSTMENT_EXPLANATION = (
    "Some runs draw luckier samples than others. The oracle, which knows the true functions, measures that luck on the "
    "same samples, and the adjusted figures take it out: they estimate the same thing as the count, more precisely."
)
ADJUSTMENT_REASONS = {
    AdjustmentStatus.TOO_FEW_REPLICATIONS: f"the adjustment needs {MIN_REPLICATIONS} replications",
    AdjustmentStatus.TOO_MANY_FAILURES: f"over {MAX_FAILED_SHARE:.0%} of the replications gave no estimate",
    AdjustmentStatus.NO_ORACLE: "there is no oracle with a sampling error to compare with",
    AdjustmentStatus.UNSTABLE_ORACLE: (
        "the oracle's standard error varies too much between samples, as it does with few rows or when some rows' "
        "treatment is almost certain"
    ),
    AdjustmentStatus.MISCALIBRATED_ORACLE: "the oracle's errors do not match its own standard errors",
    AdjustmentStatus.DISAGREES_WITH_COUNT: "the two disagree by more than chance allows",
    AdjustmentStatus.NO_GAIN: "with so many replications the count is as precise",
}


def explain_adjustment(summaries: Sequence[Summary]) -> str:
    """Return what the adjusted figures are, and why the count is used in the cells that have none."""
    statuses = [summary["adjustment"] for summary in summaries if count_successes(summary)]
    sentences = [ADJUSTMENT_EXPLANATION] if AdjustmentStatus.APPLIED in statuses else []
    for status, reason in ADJUSTMENT_REASONS.items():
        if count := statuses.count(status):
            subject = "The count is used" if count == len(statuses) else f"In {count} of these cells the count is used"
            sentences.append(f"{subject} in place of an adjusted coverage, because {reason}.")
    return " ".join(sentences)
