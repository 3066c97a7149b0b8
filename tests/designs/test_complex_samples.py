"""The clustered, weighted and dropout designs, and plasmode designs of such samples."""

import numpy as np
import pytest

from dnnate_core.designs.design import Design
from dnnate_core.designs.plasmode import PlasmodeDesign
from dnnate_core.designs.registry import COMPLEX_SAMPLE_DESIGNS, DESIGNS
from dnnate_core.errors import InputError
from dnnate_core.inference.effective_size import compute_intraclass_correlation
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.reference_estimators import estimate_naive
from dnnate_core.random_streams import RandomStreams
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.replication import Task, run_tasks


@pytest.mark.parametrize("name", COMPLEX_SAMPLE_DESIGNS)
def test_oracle_interval_covers_and_naive_interval_fails(name):
    design = Design(name)
    samples = [design.draw(1000, RandomStreams(5, index)) for index in range(300)]

    def compute_coverage(estimates, estimand):
        return np.mean([each.low < design.compute_true_effect(estimand) < each.high for each in estimates])

    for estimand in ESTIMANDS.values():
        oracles = [estimand.compute_score(each.data, each.true_nuisance).estimate for each in samples]
        assert compute_coverage(oracles, estimand) == pytest.approx(0.95, abs=0.035)
        naive = [estimate_naive(each.data, each.true_nuisance, estimand) for each in samples]
        assert compute_coverage(naive, estimand) < 0.7


@pytest.mark.parametrize("name", DESIGNS)
def test_is_simple_sample_agrees_with_the_drawn_sample(name):
    design = Design(name)
    is_simple = design.draw(100, RandomStreams(0)).data.is_simple_sample
    assert design.is_simple_sample == is_simple == (name not in COMPLEX_SAMPLE_DESIGNS)


@pytest.mark.parametrize("name", COMPLEX_SAMPLE_DESIGNS)
def test_paper_protocol_refuses_complex_samples(name):
    with pytest.raises(InputError, match="Choose the protocol 'crossfit'"):
        build_cell(design=name, protocol="paper")


@pytest.mark.parametrize("protocol", ["ols", "lasso"])
@pytest.mark.parametrize("name", COMPLEX_SAMPLE_DESIGNS)
def test_baseline_protocols_agree_with_the_oracle(name, protocol):
    (row,) = run_tasks([Task(build_cell(design=name, protocol=protocol, n=4000, nonlinearity=0), 0)])
    assert row.measures["estimate"] == pytest.approx(row.measures["oracle"], abs=1.5 * row.measures["oracle_se"])
    assert row.measures["se"] == pytest.approx(row.measures["oracle_se"], rel=0.3)
    assert ("naive" in row.measures) == (protocol != "ols")


def draw_plasmode(name):
    sample = Design(name).draw(8000, RandomStreams(0))
    return PlasmodeDesign.from_predictions(sample.data, sample.true_nuisance, 1.0).draw(8000, RandomStreams(1))


def test_plasmode_treats_whole_clusters_and_keeps_the_correlation_of_the_noise():
    sample = draw_plasmode("clustered")
    data, residuals = sample.data, sample.true_nuisance.compute_residuals(sample.data)
    assert compute_intraclass_correlation(data.treatment, data.cluster_ids) == 1
    assert compute_intraclass_correlation(residuals, data.cluster_ids) == pytest.approx(0.3, abs=0.06)
    assert residuals.std() == pytest.approx(1, abs=0.06)


def test_plasmode_redraws_the_missing_outcomes():
    sample = draw_plasmode("dropout")
    is_high, response = sample.data.covariates[:, 0] > 0, sample.true_nuisance.predict_response(sample.data.treatment)
    for rows in (is_high, ~is_high):
        assert sample.data.is_observed[rows].mean() == pytest.approx(response[rows].mean(), abs=0.025)
