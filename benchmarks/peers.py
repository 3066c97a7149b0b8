"""The crossfit protocol and DoubleML behind one signature, timed in processor seconds."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from doubleml import DoubleMLData, DoubleMLIRM
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.scores import Estimate
from dnnate_core.protocols import crossfit
from dnnate_core.random_streams import RandomStreams, Stream

PEERS = ("lightgbm", "perceptron")


@dataclass(frozen=True)
class TimedEstimate:
    estimate: Estimate
    seconds: float


def time_estimate(method: str, data: CausalData, streams: RandomStreams, estimand: str = "ate") -> TimedEstimate:
    return time_estimates(method, data, streams, [estimand])[0]


def time_estimates(
    method: str, data: CausalData, streams: RandomStreams, estimands: Sequence[str]
) -> list[TimedEstimate]:
    """Crossfit gives every estimand from one fit. Each carries the time of them all."""
    with threadpool_limits(1):
        start = time.process_time()
        if method == "crossfit":
            nuisance_fit = crossfit.fit(data, streams)
            estimates = [nuisance_fit.estimate_effect(data, ESTIMANDS[estimand]) for estimand in estimands]
        else:
            estimates = [_fit_doubleml(method, data, streams, estimand) for estimand in estimands]
        return [TimedEstimate(estimate, time.process_time() - start) for estimate in estimates]


def _fit_doubleml(learner: str, data: CausalData, streams: RandomStreams, estimand: str) -> Estimate:
    """Five folds, one split and the default clipping."""
    np.random.seed(streams.create_generator(Stream.SPLIT).integers(2**32))  # noqa: NPY002 - DoubleML has no other seed.
    if learner == "lightgbm":
        regressor, classifier = (model(n_jobs=1, verbose=-1) for model in (LGBMRegressor, LGBMClassifier))
    else:
        networks = (model(hidden_layer_sizes=(64, 32), early_stopping=True) for model in (MLPRegressor, MLPClassifier))
        regressor, classifier = (make_pipeline(StandardScaler(), network) for network in networks)
        regressor = TransformedTargetRegressor(regressor, transformer=StandardScaler())
    outcome = classifier if data.is_binary else regressor
    model = DoubleMLIRM(
        DoubleMLData.from_arrays(data.covariates, data.outcome, data.treatment),
        outcome,
        classifier,
        score="ATE" if estimand == "ate" else "ATTE",
    )
    with warnings.catch_warnings(action="ignore"):
        model.fit()
    return Estimate(float(model.coef[0]), float(model.se[0]))
