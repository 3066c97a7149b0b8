"""Replications whose true coverage is known."""

import numpy as np
import pandas as pd
from scipy import stats

Z = stats.norm.ppf(0.975)


def draw_rows(seed, count, *, slope=1.0, curvature=0.0, noise=0.3, bias=0.1, se=1.0, truth=0.0):
    """Rows whose error is normal with a known mean and variance."""
    oracle, control, remainder = np.random.default_rng(seed).standard_normal((3, count))
    estimate = truth + bias + slope * oracle + curvature * control + noise * remainder
    columns = {"estimate": estimate, "se": se, "oracle": truth + oracle, "oracle_se": 1.0, "difference": estimate + 2}
    return pd.DataFrame({"replication": range(count), **columns, "curvature": control, "curvature_se": 1.0})


def compute_true_coverage(slope=1.0, curvature=0.0, noise=0.3, bias=0.1, se=1.0):
    errors = stats.norm(bias, np.linalg.norm([slope, curvature, noise]))
    return errors.cdf(Z * se) - errors.cdf(-Z * se)
