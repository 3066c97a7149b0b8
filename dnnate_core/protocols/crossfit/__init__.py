"""The cross-fitted protocol: every row is scored by networks that were neither trained nor validated on it.

Importing this package imports neither TensorFlow nor SciPy; calling `fit` does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import sqrt

import numpy as np

from dnnate_core.array_types import FloatArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.effective_size import compute_design_effect
from dnnate_core.protocols.base import NuisanceProtocol, Workload
from dnnate_core.protocols.crossfit.folds import check_arm_sizes, count_repeats
from dnnate_core.protocols.nuisance_fit import NuisanceFit
from dnnate_core.random_streams import RandomStreams


def fit(
    data: CausalData,
    streams: RandomStreams,
    *,
    report_progress: Callable[[float], None] | None = None,
    core_count: int = 1,
) -> NuisanceFit:
    """Cross-fit the outcome and propensity models in this process. It does not check the overlap.

    Args:
        data: The sample. Its clusters, weights, missing outcomes and known propensity are all taken into account.
        streams: The source of the splits, the initial weights and the batches.
        report_progress: Called after each fold with the share of the folds that are complete.
        core_count: The number of cores over which threads distribute the folds. It does not affect the result.

    Returns:
        The held-out predictions and the models of each repeat of the split.

    Raises:
        FitError: An arm has fewer than `folds.MIN_ARM_SIZE` rows, or there are too few clusters.

    Example:
        >>> nuisance_fit = fit(CausalData.from_arrays(x, t, y), RandomStreams(seed=0))  # doctest: +SKIP
        >>> nuisance_fit.predict(new_x).tau  # doctest: +SKIP
    """
    check_arm_sizes(data)
    from dnnate_core.protocols.crossfit.assembly import assemble_fit  # Imports SciPy.
    from dnnate_core.protocols.crossfit.training import fit_folds  # Imports TensorFlow.

    return assemble_fit(data, fit_folds(data, streams, report_progress, core_count), compute_propensity_bounds(data))


def clip_bounds(treatment: FloatArray) -> tuple[float, float]:
    """Return the bounds to which `fit` clips the propensity.

    No row's inverse weight exceeds sqrt(m / 2) times that of a row with the average propensity, where m is the size of
    the smaller arm. So one row cannot dominate a small sample, and the bounds tend to 0 and 1 as the sample grows.

    Args:
        treatment: 1 in treated rows and 0 in control rows.

    Returns:
        The minimum and the maximum propensity.

    Example:
        >>> clip_bounds(np.repeat([0.0, 1.0], 200))
        (0.05, 0.95)
    """
    return _compute_bounds(float(treatment.mean()), len(treatment))


def compute_propensity_bounds(data: CausalData) -> tuple[float, float]:
    """Return `clip_bounds` at the effective size of `data`, which clusters and sampling weights reduce."""
    effective_size = data.row_count / compute_design_effect(data, data.treatment)
    return _compute_bounds(float(np.average(data.treatment, weights=data.weights)), effective_size)


def _compute_bounds(treated_share: float, sample_size: float) -> tuple[float, float]:
    max_weight_ratio = max(2.0, sqrt(sample_size * min(treated_share, 1 - treated_share) / 2))
    return treated_share / max_weight_ratio, 1 - (1 - treated_share) / max_weight_ratio


@dataclass(frozen=True)
class CrossfitProtocol(NuisanceProtocol):
    """The cross-fitted estimator. Its networks depend only on the size of the sample, so it has no tuning settings."""

    name = "crossfit"
    version = 1

    def fit(self, data: CausalData, streams: RandomStreams) -> NuisanceFit:
        return fit(data, streams)

    def predict_seconds(self, workload: Workload) -> float:
        repeat_seconds = 0.1 + (workload.row_count + 1500) * (workload.covariate_count + 30) * 1.5e-6
        return count_repeats(workload.row_count) * repeat_seconds
