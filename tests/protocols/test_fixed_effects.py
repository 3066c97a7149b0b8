from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.scores import NuisancePredictions
from dnnate_core.protocols.fixed_effects import compute_level_offsets, fit_with_fixed_effects
from dnnate_core.protocols.nuisance_fit import NuisanceFit
from tests.synthetic_tables import prepare_frame


def generate_stores(seed=0):
    """Return 4,000 rows with an effect of 2, confounded by 500 stores that are nested in 100 towns."""
    rng = np.random.default_rng(seed)
    ids = rng.integers(0, 500, 4000)
    shift = rng.normal(size=500)[ids]
    treatment = rng.random(4000) < expit(shift)
    outcome = 2 * shift + 2 * treatment + rng.normal(size=4000)
    names = {"store": [f"S{index}" for index in ids], "town": [f"T{index // 5}" for index in ids]}
    return pd.DataFrame({"t": treatment, "y": outcome, **names})


def fit_arm_means(data):
    control, treated = (data.outcome[data.treatment == arm].mean() for arm in (0, 1))
    values = control, treated - control, data.treatment.mean()
    return NuisanceFit((NuisancePredictions(*(np.full(data.row_count, value) for value in values)),))


@pytest.mark.parametrize("covariates", [["store"], ["store", "town"]])
def test_fixed_effects_remove_the_bias_even_with_a_constant_propensity(covariates):
    table = prepare_frame(generate_stores(), covariates=covariates)
    level_ids = table.encoder.extract_level_ids(table.covariate_frame)
    assert len(level_ids) == len(covariates)
    pooled, adjusted = (
        fit_with_fixed_effects(fit_arm_means, table.data, ids).estimate_effect(table.data, ESTIMANDS["ate"])
        for ids in ([], level_ids)
    )
    assert pooled.low > 3
    assert adjusted.value == pytest.approx(2, abs=3 * adjusted.se)


def test_level_offset_ignores_the_rows_own_outcome_and_missing_outcomes():
    table = prepare_frame(generate_stores(), covariates=["store"])
    level_ids, outcome = table.encoder.extract_level_ids(table.covariate_frame), table.data.outcome.copy()
    outcome[1::10] = np.nan
    before = compute_level_offsets(replace(table.data, outcome=outcome), level_ids)
    outcome[0] += 100
    change = compute_level_offsets(replace(table.data, outcome=outcome), level_ids) - before
    peers = np.flatnonzero(level_ids[0] == level_ids[0][0])[1:]
    assert abs(change[0]) < 0.2 and change[peers].min() > 5


def test_fixed_effects_give_valid_standard_errors_with_three_clusters_in_a_level():
    cluster_ids, z_scores = np.arange(900) // 5, []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        treatment = (rng.random(180) < 0.5)[cluster_ids].astype(float)
        outcome = 3 * rng.normal(size=60)[cluster_ids // 3] + rng.normal(size=180)[cluster_ids] + rng.normal(size=900)
        data = CausalData.from_arrays(np.empty((900, 0)), treatment, outcome, cluster_ids=cluster_ids)
        fit = fit_with_fixed_effects(fit_arm_means, data, [cluster_ids // 3 + 1])
        estimate = fit.estimate_effect(data, ESTIMANDS["ate"])
        z_scores.append(estimate.value / estimate.se)
    assert np.std(z_scores) == pytest.approx(1, abs=0.13)
