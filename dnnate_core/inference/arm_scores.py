"""The doubly robust scores of the two potential outcomes, from which the value of any policy follows."""

from dnnate_core.array_types import FloatArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.scores import NuisancePredictions, divide_nonzero


def compute_arm_scores(data: CausalData, predictions: NuisancePredictions) -> tuple[FloatArray, FloatArray]:
    """Return psi0 = m0 + (1 - T) (Y - m0) / (1 - e) and psi1 = m1 + T (Y - m1) / e."""
    residuals, propensity = predictions.compute_residuals(data), predictions.propensity
    control_scores = predictions.mu0 + divide_nonzero(1 - data.treatment, 1 - propensity) * residuals
    treated_scores = predictions.mu0 + predictions.tau + divide_nonzero(data.treatment, propensity) * residuals
    return control_scores, treated_scores
