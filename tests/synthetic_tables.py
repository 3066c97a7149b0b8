"""Tables with a known effect, and analyses of them in which given predictions replace the fit."""

import numpy as np
import pandas as pd
from scipy.special import expit

from dnnate_core.analysis.checks import check_table
from dnnate_core.analysis.result import build_result
from dnnate_core.data.preparation import prepare_table
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.scores import NuisancePredictions
from dnnate_core.protocols.crossfit import clip_bounds
from dnnate_core.protocols.nuisance_fit import NuisanceFit


def generate_table(n=1000, seed=0, selection=1.0, intercept=0.0, effect=lambda frame: 2.0):
    """Return a confounded table, by default with an effect of 2, and its true nuisance functions."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n), "zone": rng.choice(list("NSW"), n)})
    propensity, mu0 = expit(intercept + selection * frame.a.to_numpy()), (2 * frame.a + frame.b).to_numpy()
    tau = effect(frame) + np.zeros(n)
    frame["t"] = (rng.random(n) < propensity).astype(int)
    frame["y"] = mu0 + tau * frame.t + rng.normal(size=n)
    return frame, NuisancePredictions(mu0, np.asarray(tau), propensity)


def prepare_frame(frame, **options):
    return prepare_table(frame, **{"treatment": "t", "outcome": "y", **options})


def build_fit(data, *repeats):
    return NuisanceFit(repeats, clip_bounds(data.treatment))


def analyse_frame(frame, *repeats, estimand="ate", **options):
    table = prepare_frame(frame, **options)
    return build_result(table, build_fit(table.data, *repeats), ESTIMANDS[estimand], 0, check_table(table))
