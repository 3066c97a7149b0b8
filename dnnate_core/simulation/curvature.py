"""The second control of the adjusted coverage: the error that a linear outcome model would add to the oracle's."""

from dataclasses import replace

import numpy as np

from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.inference.scores import Estimate, NuisancePredictions


def estimate_curvature(data: CausalData, true_nuisance: NuisancePredictions, estimand: Estimand) -> Estimate:
    """Return the change in the oracle's estimate when `mu0` and `tau` are replaced by their best linear fits.

    The propensity stays true, so by double robustness the change has mean zero. It does not depend on the outcome's
    noise, so it is uncorrelated with the oracle's error. With many covariates a network learns little more than the
    linear part, and this is most of what separates its estimate from the oracle's.
    """
    covariates = data.covariates - data.covariates.mean(axis=0)
    functions = np.column_stack([true_nuisance.mu0, true_nuisance.tau])
    # The normal equations are several times faster than a decomposition of the rows, and any fit gives a valid control.
    slopes = np.linalg.lstsq(covariates.T @ covariates, covariates.T @ functions)[0]
    mu0, tau = (functions.mean(axis=0) + covariates @ slopes).T
    oracle = estimand.compute_score(data, true_nuisance)
    linear = estimand.compute_score(data, replace(true_nuisance, mu0=mu0, tau=tau))
    influence = linear.influence - oracle.influence
    return Estimate.from_influence(linear.value - oracle.value, influence, data.weights, data.cluster_ids)
