"""The contract that every registered design, protocol and estimand satisfies."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import dnnate_core
from dnnate_core.designs.design import Design
from dnnate_core.designs.registry import DESIGNS
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.protocols.registry import PROTOCOLS
from dnnate_core.random_streams import RandomStreams
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.replication import Task, draw_sample, run_tasks


@pytest.mark.parametrize("name", DESIGNS)
def test_design_contract(name):
    design = build_cell(design=name, protocol="crossfit").design
    sample = design.draw(50_000, RandomStreams(0))
    assert sample.data.covariates.shape == (50_000, design.covariate_count)
    assert set(sample.data.treatment) == {0, 1}

    first, copy, other = (
        each.draw(500, RandomStreams(0, index)).data.outcome
        for each, index in ((design, 0), (pickle.loads(pickle.dumps(design)), 0), (design, 1))
    )
    assert first.tobytes() == copy.tobytes() != other.tobytes()

    for estimand in ESTIMANDS.values():
        oracle = estimand.compute_score(sample.data, sample.true_nuisance).estimate
        assert oracle.value == pytest.approx(design.compute_true_effect(estimand), abs=4 * oracle.se)


@pytest.mark.parametrize("name", PROTOCOLS)
def test_protocol_contract(name):
    cell = build_cell(protocol=name, design="strong", n=4000)
    assert cell.protocol.name == name
    assert pickle.loads(pickle.dumps(cell)) == cell
    assert cell.protocol.predict_seconds(cell.workload) > 0

    tasks = [Task(cell.replace(estimand=estimand), 0) for estimand in ESTIMANDS]
    rows = list(run_tasks(tasks))
    for task, row in zip(tasks, rows, strict=True):
        estimate, se, difference = (row.measures[column] for column in ("estimate", "se", "difference"))
        assert abs(estimate - task.cell.truth) < 0.5 * abs(difference - task.cell.truth)
        assert 0.7 < se / row.measures["oracle_se"] < 2

    data = draw_sample(cell, 0).data
    result = cell.protocol.run(data, cell.estimand, RandomStreams(0))
    assert result.estimate.value == rows[0].measures["estimate"]
    if nuisance_fit := result.nuisance_fit:
        fitted, predicted = nuisance_fit.repeats[0], pickle.loads(pickle.dumps(nuisance_fit)).predict(data.covariates)
        low, high = nuisance_fit.propensity_bounds
        assert low <= fitted.propensity.min() <= fitted.propensity.max() <= high
        assert np.corrcoef(fitted.mu0, predicted.mu0)[0, 1] > 0.95
        assert set(nuisance_fit.fold_ids[0]) == set(range(len(nuisance_fit.models[0])))


@pytest.mark.parametrize("name", ESTIMANDS)
def test_estimand_contract(name):
    estimand, design = ESTIMANDS[name], Design("confounded")
    sample = design.draw(200_000, RandomStreams(0))
    data, true_nuisance, propensity = sample.data, sample.true_nuisance, sample.true_nuisance.propensity
    assert estimand.name == name

    # The score is unbiased under a wrong outcome model.
    wrong_outcome = replace(true_nuisance, mu0=true_nuisance.mu0 / 2, tau=0 * true_nuisance.tau)
    estimate = estimand.compute_score(data, wrong_outcome).estimate
    assert estimate.value == pytest.approx(design.truth(name), abs=3 * estimate.se)

    # The defining property of the Riesz representer: E[alpha g(T, X)] is the estimand's functional of g.
    representer = estimand.compute_riesz_representer(data, propensity)
    terms = representer * (data.covariates[:, 1] + data.treatment * true_nuisance.tau)
    assert terms.mean() == pytest.approx(design.truth(name), abs=4 * terms.std() / np.sqrt(data.row_count))
    assert estimand.compute_riesz_moment(data, propensity).value == pytest.approx(np.mean(representer**2), rel=0.05)

    weights, confounder = estimand.compute_balancing_weights(data.treatment, propensity), data.covariates[:, 0]
    target_mean = np.average(confounder, weights=estimand.compute_target_weights(propensity))
    for arm in (0, 1):
        assert np.average(confounder, weights=weights * (data.treatment == arm)) == pytest.approx(
            target_mean, abs=0.006
        )


@pytest.mark.parametrize("registry", [DESIGNS, PROTOCOLS, ESTIMANDS], ids=lambda registry: registry.kind)
def test_registry_rejects_an_unknown_name(registry):
    with pytest.raises(dnnate_core.InputError, match=f"{registry.kind} must be one of .*not 'unknown'"):
        registry["unknown"]


def test_package_lists_its_public_names():
    assert {"estimate", "simulate", "InputError", "DnnateError", "__version__"} <= set(dir(dnnate_core))
    assert all(getattr(dnnate_core, name) for name in dir(dnnate_core))
