"""The protocols that the networks are compared with. None imports TensorFlow, and each imports scikit-learn to fit."""

from dataclasses import dataclass

from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.protocols.base import EstimationProtocol, NuisanceProtocol, ProtocolResult, Workload
from dnnate_core.protocols.crossfit.folds import count_repeats
from dnnate_core.protocols.least_squares import estimate_least_squares
from dnnate_core.protocols.nuisance_fit import NuisanceFit
from dnnate_core.random_streams import RandomStreams


@dataclass(frozen=True)
class LeastSquaresProtocol(EstimationProtocol):
    """Least squares with treatment interactions and a robust standard error."""

    name = "ols"
    version = 1

    def run(self, data: CausalData, estimand: Estimand, streams: RandomStreams) -> ProtocolResult:
        return ProtocolResult(estimate_least_squares(data, estimand))

    def predict_seconds(self, workload: Workload) -> float:
        return 0.002 + workload.row_count * (workload.covariate_count + 10) * 3e-8


@dataclass(frozen=True)
class LassoProtocol(NuisanceProtocol):
    """The cross-fitted score, with a lasso on splines and pairwise products of the covariates."""

    name = "lasso"
    version = 1

    def fit(self, data: CausalData, streams: RandomStreams) -> NuisanceFit:
        from dnnate_core.protocols.cross_fitting import cross_fit  # Imports SciPy.
        from dnnate_core.protocols.learners.lasso import fit_lasso  # Imports scikit-learn.

        return cross_fit(fit_lasso, data, streams)

    def predict_seconds(self, workload: Workload) -> float:
        row_count, covariate_count = workload.row_count, workload.covariate_count
        term_count = 4 * covariate_count + min(covariate_count, 20) ** 2 / 2
        return count_repeats(row_count) * (0.08 + (row_count + 2000) * term_count * 2e-7)


@dataclass(frozen=True)
class BoostingProtocol(NuisanceProtocol):
    """The cross-fitted score, with gradient-boosted trees on top of a linear model."""

    name = "boosting"
    version = 1

    def fit(self, data: CausalData, streams: RandomStreams) -> NuisanceFit:
        from dnnate_core.protocols.cross_fitting import cross_fit  # Imports SciPy.
        from dnnate_core.protocols.learners.boosting import fit_boosting  # Imports scikit-learn.

        return cross_fit(fit_boosting, data, streams)

    def predict_seconds(self, workload: Workload) -> float:
        row_count, covariate_count = workload.row_count, workload.covariate_count
        return count_repeats(row_count) * (0.2 + (row_count + 8000) * (covariate_count + 10) * 1.1e-6)


RIVAL_NAMES = (LeastSquaresProtocol.name, LassoProtocol.name, BoostingProtocol.name)
