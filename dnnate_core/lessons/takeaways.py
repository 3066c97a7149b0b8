"""The conclusion of each state of a lesson. Every number in it is computed from the displayed result."""

from enum import Enum
from math import sqrt
from typing import NamedTuple

from dnnate_core.formatting import format_count
from dnnate_core.simulation.metrics import (
    MIN_VERDICT_REPLICATIONS,
    Summary,
    compute_acceptance_band,
    count_successes,
    summarise_rows,
)
from dnnate_core.simulation.results import CellResult

# The biases and lengths in the lessons show in fewer samples than a coverage does.
MIN_BIAS_REPLICATIONS = 10
# Intervals count as shorter below this ratio of mean lengths.
MAX_SHORTER_RATIO = 0.95


class Conclusion(Enum):
    """What a lesson's chart shows. The value is the sentence that states it."""

    TOO_FEW_SAMPLES = "There are too few samples to judge."
    NOMINAL_COUNT = "About 95 in 100 intervals cover the true effect, and no single one tells you whether it does."
    UNUSUAL_COUNT = "This count is unusually far from 95%, as it is by chance in up to one run in 20."
    NO_SELECTION = "With no selection, the plain comparison is fair, and adjusting only makes it more precise."
    SELECTION_BIAS = "Selection pulls the plain comparison away from the truth, and adjusting brings it back."
    BOTH_MODELS_FIT = "With two good models, all three methods land around the true effect."
    OUTCOME_MODEL_SPOILED = "The plug-in fails, and the doubly robust estimate is rescued by the propensity."
    PROPENSITY_SPOILED = "Inverse weighting fails, and the doubly robust estimate is rescued by the outcome model."
    BOTH_MODELS_SPOILED = "With both models spoiled all three methods fail: doubly robust needs one good model."
    STANDARD_ERROR_TOO_SMALL = "The network has learnt some noise, so its standard error comes out too small."
    OVERFITTING_UNDETECTED = "The network has learnt some noise, but these samples are too few to show the harm."
    HELD_OUT_ERRORS = "Errors on rows that a network never saw do not flatter it, so the standard error is honest."
    NO_PROBLEM = "With overlap and nothing hidden, adjusting finds the effect about as well as the oracle."
    POOR_OVERLAP = "When few treated and untreated people are alike, the estimates scatter, even the oracle's."
    HIDDEN_CONFOUNDER = "A hidden confounder shifts every estimate, and nothing in the data gives it away."
    NO_GAIN = "The networks gain nothing here: least squares is as accurate, and far quicker."
    SHORTER_INTERVALS = "Both are on target, but the networks learn the bends and give shorter intervals."
    BIAS_REMOVED = "Least squares misses the thresholds and is biased, and the networks stay on target."


class Takeaway(NamedTuple):
    conclusion: Conclusion
    evidence: str


SPOILED_CONCLUSIONS = {
    "none": Conclusion.BOTH_MODELS_FIT,
    "outcome": Conclusion.OUTCOME_MODEL_SPOILED,
    "propensity": Conclusion.PROPENSITY_SPOILED,
    "both": Conclusion.BOTH_MODELS_SPOILED,
}


def describe_intervals(result: CellResult) -> Takeaway:
    summary, count = result.summary, count_successes(result.summary)
    counted = f"{_format_hits(summary)} the true effect."
    if count < MIN_VERDICT_REPLICATIONS:
        return _describe_shortage(counted, MIN_VERDICT_REPLICATIONS)
    low, high = (round(count * float(limit)) for limit in compute_acceptance_band(count))
    is_expected = low <= round(count * summary["coverage"]) <= high
    return Takeaway(
        Conclusion.NOMINAL_COUNT if is_expected else Conclusion.UNUSUAL_COUNT,
        f"{counted} A valid method gives anything from {low} to {high} by chance. With {result.cell.n:,} rows an "
        f"interval is {summary['interval_length']:.2f} long: more rows make it shorter, not more likely to cover.",
    )


def describe_adjustment(result: CellResult) -> Takeaway:
    plain, adjusted = _summarise(result, "difference"), result.summary
    return _conclude_on_bias(
        Conclusion.SELECTION_BIAS if result.cell.settings["selection"] else Conclusion.NO_SELECTION,
        f"The difference in means is off by {plain['bias']:z.2f} on average, and {_format_hits(plain)} the truth. "
        f"The adjusted estimate is off by {adjusted['bias']:z.2f}, and {_format_hits(adjusted)}.",
        adjusted,
    )


def describe_robustness(result: CellResult) -> Takeaway:
    plugin, weighting = (_summarise(result, name)["bias"] for name in ("plugin", "weighting"))
    conclusion = SPOILED_CONCLUSIONS[result.cell.settings["spoil"]]
    evidence = (
        f"On average the plug-in is off by {plugin:z.2f}, inverse weighting by {weighting:z.2f}, and the doubly robust "
        f"estimate by {result.summary['bias']:z.2f}."
    )
    if conclusion in (Conclusion.OUTCOME_MODEL_SPOILED, Conclusion.PROPENSITY_SPOILED):
        evidence += (
            " The rescue is not complete, since no fitted model is exactly right: "
            f"{_format_hits(result.summary)} the truth."
        )
    return _conclude_on_bias(conclusion, evidence, result.summary)


def describe_overfitting(result: CellResult) -> Takeaway:
    rows, summary = result.rows, result.summary
    held_out = rows["outcome_validation_variance"].mean()
    if "outcome_training_variance" in rows:
        errors = f"{rows['outcome_training_variance'].mean():.2f} on training rows but {held_out:.2f} on new ones"
        is_too_small = summary["model_se"] < summary["empirical_se"]
        conclusion = Conclusion.STANDARD_ERROR_TOO_SMALL if is_too_small else Conclusion.OVERFITTING_UNDETECTED
    else:
        errors, conclusion = f"{held_out:.2f}, all of it measured on new rows", Conclusion.HELD_OUT_ERRORS
    evidence = (
        f"The squared prediction error is {errors}. The reported standard error is {summary['model_se']:.3f}, the "
        f"estimates really spread by {summary['empirical_se']:.3f}, and {_format_hits(summary)} the truth."
    )
    if count_successes(summary) < MIN_VERDICT_REPLICATIONS:
        return _describe_shortage(evidence, MIN_VERDICT_REPLICATIONS)
    return Takeaway(conclusion, evidence)


def describe_limits(result: CellResult) -> Takeaway:
    summary, settings = result.summary, result.cell.settings
    evidence = f"The estimate is off by {summary['bias']:z.2f} on average, and {_format_hits(summary)} the truth."
    if settings["confounder"]:
        evidence += (
            f" The oracle, which sees the hidden variable, is off by {_summarise(result, 'oracle')['bias']:z.2f}. No "
            "real method sees it, so more rows would only shrink the intervals around the wrong value."
        )
        return _conclude_on_bias(Conclusion.HIDDEN_CONFOUNDER, evidence, summary)
    # Under poor overlap one outlier dominates a standard deviation, so the spread is a range of quantiles.
    adjusted, oracle = (
        "{:z.2f} to {:z.2f}".format(*result.rows[name].quantile([0.05, 0.95])) for name in ("estimate", "oracle")
    )
    evidence += f" Nine in ten estimates lie from {adjusted}, and the oracle's from {oracle}."
    conclusion = Conclusion.POOR_OVERLAP if settings["selection"] > 1 else Conclusion.NO_PROBLEM
    return _conclude_on_bias(conclusion, evidence, summary)


def describe_rivals(networks: CellResult, least_squares: CellResult, *_: CellResult) -> Takeaway:
    flexible, linear = networks.summary, least_squares.summary
    length_ratio = flexible["interval_length"] / linear["interval_length"]
    # A bias must be both large beside an interval and clear beside its Monte Carlo error.
    if abs(linear["bias"]) > linear["model_se"] * (1 + 3 / sqrt(count_successes(linear))):
        conclusion = Conclusion.BIAS_REMOVED
    else:
        conclusion = Conclusion.SHORTER_INTERVALS if length_ratio < MAX_SHORTER_RATIO else Conclusion.NO_GAIN
    evidence = (
        f"Least squares is off by {linear['bias']:z.2f} on average, and {_format_hits(linear)} the truth. The networks "
        f"are off by {flexible['bias']:z.2f}, and {_format_hits(flexible)}. "
        f"Their intervals are {length_ratio:.2f} times as long."
    )
    return _conclude_on_bias(conclusion, evidence, min(flexible, linear, key=count_successes))


def _conclude_on_bias(conclusion: Conclusion, evidence: str, summary: Summary) -> Takeaway:
    if count_successes(summary) < MIN_BIAS_REPLICATIONS:
        return _describe_shortage(evidence, MIN_BIAS_REPLICATIONS)
    return Takeaway(conclusion, evidence)


def _describe_shortage(evidence: str, min_count: int) -> Takeaway:
    return Takeaway(Conclusion.TOO_FEW_SAMPLES, f"{evidence} A conclusion needs at least {min_count} samples.")


def _format_hits(summary: Summary) -> str:
    count = count_successes(summary)
    hit_count = round(summary["coverage"] * count)
    return f"{hit_count:,} of {format_count(count, 'interval')} {'covers' if hit_count == 1 else 'cover'}"


def _summarise(result: CellResult, estimator: str) -> Summary:
    return summarise_rows(result.rows, result.cell.truth, estimator)
