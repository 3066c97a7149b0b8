"""An estimand on a fitted table: its estimate, and the diagnostics that follow from the same fit."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from dnnate_core.data.preparation import PreparedTable
from dnnate_core.diagnostics.balance import compute_balance
from dnnate_core.diagnostics.model_fit import compute_explained_variance
from dnnate_core.inference.confounding import Sensitivity
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.inference.reference_estimators import estimate_difference_in_means
from dnnate_core.inference.scores import Estimate, NuisancePredictions
from dnnate_core.protocols.nuisance_fit import NuisanceFit


class Interval(NamedTuple):
    estimate: float
    se: float
    ci_low: float
    ci_high: float


def clip_interval(estimate: Estimate, table: PreparedTable) -> Interval:
    """Clip a difference of probabilities and its interval to [-1, 1], which does not reduce the coverage."""
    limit = np.inf if table.event_label is None else 1
    clipped = replace(estimate, value=float(np.clip(estimate.value, -limit, limit)))
    return Interval(clipped.value, clipped.se, max(clipped.low, -limit), min(clipped.high, limit))


@dataclass(frozen=True, eq=False, repr=False)
class FittedEffect:
    """The estimand `target` on `table`, given its `nuisance_fit`.

    Attributes:
        allow_extrapolation: Whether poor overlap gives a labelled estimate instead of a refusal.
        extrapolated_share: The share of the target population without comparable rows, if that option was needed.
    """

    table: PreparedTable
    nuisance_fit: NuisanceFit
    target: Estimand
    allow_extrapolation: bool = field(default=False, kw_only=True)
    extrapolated_share: float = field(default=0.0, kw_only=True)

    @cached_property
    def interval(self) -> Interval:
        return clip_interval(self.nuisance_fit.estimate_effect(self.table.data, self.target), self.table)

    @cached_property
    def unadjusted(self) -> Estimate:
        """The difference in means."""
        return estimate_difference_in_means(self.table.data)

    @cached_property
    def predictions(self) -> NuisancePredictions:
        """The predictions of the repeat with the median estimate."""
        data, median = self.table.data, self.interval.estimate
        return min(
            self.nuisance_fit.repeats, key=lambda each: abs(self.target.compute_score(data, each).value - median)
        )

    @cached_property
    def balance(self) -> pd.DataFrame:
        """Each feature's standardised difference between the arms, `before` and `after` weighting."""
        return compute_balance(self.table, self.predictions.propensity, self.target)

    @cached_property
    def held_out_fit(self) -> dict[str, float]:
        """The shares of variance of the `outcome` and the `treatment` that the held-out predictions explain."""
        return compute_explained_variance(self.table.data, self.predictions)

    @cached_property
    def sensitivity(self) -> Sensitivity:
        """Bounds on the effect under hidden confounding."""
        return Sensitivity.from_predictions(self.table.data, self.nuisance_fit.repeats, self.target)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row for each unit. The weighted mean `score` is the estimate; `shift` is its change without the row."""
        table, predictions = self.table, self.predictions
        score = self.target.compute_score(table.data, predictions)
        arm_labels = [table.control_label, table.treated_label]
        weights = table.data.row_weights
        totals = weights * score.denominator
        frame = pd.DataFrame(
            {
                "row": table.row_indices + 1,
                "arm": pd.Categorical.from_codes(table.data.treatment.astype(np.int8), arm_labels),
                "outcome": table.data.outcome,
                "propensity": predictions.propensity,
                "mu0": predictions.mu0,
                "tau": predictions.tau,
                "score": score.value + score.influence,
                "shift": -weights * score.influence * score.mean_denominator / (totals.sum() - totals),
            }
        )
        if table.data.weights is not None:
            frame["weight"] = weights / weights.mean()
        if table.data.has_missing_outcomes:
            frame["response"] = predictions.predict_response(table.data.treatment)
        return frame

    def influential(self, rows: int = 10) -> pd.DataFrame:
        """Return the `rows` rows of `scores` with the largest absolute `shift`."""
        return self.scores.loc[self.scores["shift"].abs().nlargest(rows).index].reset_index(drop=True)
