"""The accuracy and the calibration of held-out predictions."""

import numpy as np
import pandas as pd

from dnnate_core.array_types import FloatArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.scores import NuisancePredictions, Score


def compute_explained_variance(data: CausalData, predictions: NuisancePredictions) -> dict[str, float]:
    """Return the R-squared of the outcome model and of the propensity model."""
    return {
        "outcome": _compute_r2(data, data.outcome, predictions.predict_outcome(data.treatment)),
        "treatment": _compute_r2(data, data.treatment, predictions.propensity),
    }


def _compute_r2(data: CausalData, observed: FloatArray, predicted: FloatArray) -> float:
    rows = ~np.isnan(observed)
    observed, predicted, weights = observed[rows], predicted[rows], data.row_weights[rows]
    return float(
        1 - weights @ (observed - predicted) ** 2 / (weights @ (observed - np.average(observed, weights=weights)) ** 2)
    )


def compute_calibration(
    data: CausalData, observed: FloatArray, predicted: FloatArray, bin_count: int = 10
) -> pd.DataFrame:
    """Return the mean observed value and its interval in equal bins of the rows of `data` that have one."""
    records = []
    score, order = Score.from_data(data, observed, np.ones(data.row_count)), np.argsort(predicted, kind="stable")
    for rows in np.array_split(order[~np.isnan(observed[order])], bin_count):
        mean = score.select_rows(rows).estimate
        records.append((np.average(predicted[rows], weights=data.row_weights[rows]), mean.value, mean.low, mean.high))
    return pd.DataFrame(records, columns=["predicted", "observed", "low", "high"])
