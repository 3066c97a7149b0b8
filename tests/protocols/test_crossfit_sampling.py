"""Cross-fitting with clusters, sampling weights, missing outcomes and a known propensity."""

from dataclasses import replace

import numpy as np
import pytest

from dnnate_core.data.causal_data import CausalData
from dnnate_core.designs.design import Design
from dnnate_core.errors import FitError
from dnnate_core.inference.effective_size import compute_design_effect
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.protocols import crossfit
from dnnate_core.protocols.crossfit.folds import split_folds
from dnnate_core.random_streams import RandomStreams

STREAMS = RandomStreams(0)


def compute_rmse(actual, expected):
    return np.sqrt(np.mean((actual - expected) ** 2))


@pytest.mark.parametrize("seed", range(5))
def test_split_folds_never_divides_a_cluster(seed):
    data, scored_rows = Design("clustered").draw(400, RandomStreams(seed)).data, []
    for fold in split_folds(data, 5, np.random.default_rng(seed)):
        assert set(data.treatment[fold.rows[fold.training]]) == {0, 1}
        for validation, scored in zip(fold.validation_sets, fold.scored_sets, strict=True):
            fitted_rows = np.r_[fold.rows[fold.training], fold.rows[validation]]
            assert len(validation)
            assert not set(data.cluster_ids[fold.rows[scored]]) & set(data.cluster_ids[fitted_rows])
            scored_rows.extend(fold.rows[scored])
    assert sorted(scored_rows) == list(range(400))


def test_fit_refuses_too_few_clusters():
    with pytest.raises(FitError, match="clusters"):
        crossfit.fit(Design("clustered").draw(160, STREAMS).data, STREAMS)


def test_design_effect_is_the_cluster_size_or_kishs_ratio():
    treatment = np.arange(400) // 10 % 2.0
    data = CausalData.from_arrays(np.empty((400, 0)), treatment, treatment)
    assert compute_design_effect(replace(data, cluster_ids=np.arange(400) // 10), treatment) == pytest.approx(10)
    assert compute_design_effect(replace(data, weights=1 + 2 * treatment), treatment) == pytest.approx(5 / 4)


@pytest.mark.parametrize("name", ["clustered", "dropout"])
def test_estimate_is_close_to_oracle(name):
    sample = Design(name).draw(4000, STREAMS)
    data, fit = sample.data, crossfit.fit(sample.data, STREAMS)
    for estimand in ESTIMANDS.values():
        actual, oracle = (
            fit.estimate_effect(data, estimand),
            estimand.compute_score(data, sample.true_nuisance).estimate,
        )
        assert abs(actual.value - oracle.value) < oracle.se
        assert actual.se == pytest.approx(oracle.se, rel=0.2)
    responses = (each.predict_response(data.treatment) for each in (fit.repeats[0], sample.true_nuisance))
    assert compute_rmse(*responses) < 0.06


def test_weights_correct_a_sample_that_was_selected_by_its_outcome():
    population, rng = Design("confounded").draw(9000, STREAMS), np.random.default_rng(0)
    residuals = population.true_nuisance.compute_residuals(population.data)
    inclusion = np.where((population.data.treatment == 1) & (residuals > 0), 1.0, 0.3)
    rows = np.flatnonzero(rng.random(9000) < inclusion)
    data = replace(population.data.select_rows(rows), weights=1 / inclusion[rows])
    fit = crossfit.fit(data, STREAMS)
    weighted, unweighted = (fit.estimate_effect(each, ESTIMANDS["ate"]) for each in (data, replace(data, weights=None)))
    assert abs(weighted.value - 1) < 3 * weighted.se
    assert unweighted.value - 1 > 6 * unweighted.se
    assert compute_rmse(fit.repeats[0].propensity, population.true_nuisance.propensity[rows]) < 0.06


def test_known_propensity_trains_no_propensity_network():
    sample = Design("confounded").draw(4000, STREAMS)
    fit = crossfit.fit(replace(sample.data, known_propensity=sample.true_nuisance.propensity), STREAMS)
    assert list(fit.validation_losses) == ["outcome"]
    assert np.array_equal(fit.repeats[0].propensity, sample.true_nuisance.propensity)
    assert compute_rmse(fit.predict(sample.data.covariates).mu0, sample.true_nuisance.mu0) < 0.2
