"""One replication: draw the sample, run the protocol, and measure. It is a pure function of the cell and the index."""

from collections.abc import Iterable, Iterator, Sequence
from time import perf_counter
from typing import NamedTuple

import numpy as np

from dnnate_core.designs.base import Sample
from dnnate_core.errors import ExecutionError, FitError, InputError
from dnnate_core.execution.executor import ProgressCallback
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.inference.reference_estimators import (
    estimate_difference_in_means,
    estimate_inverse_weighting,
    estimate_naive,
    estimate_plug_in,
)
from dnnate_core.protocols.base import EstimationProtocol, NuisanceProtocol, ProtocolResult
from dnnate_core.protocols.nuisance_fit import NuisanceFit
from dnnate_core.protocols.registry import get_protocol_versions
from dnnate_core.random_streams import RandomStreams
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.curvature import estimate_curvature

MIN_ARM_SIZE = 2
RMSE_COLUMNS = {"mu0": "mu0_rmse", "tau": "tau_rmse", "propensity": "e_rmse"}


class Task(NamedTuple):
    cell: Cell
    replication: int


class ReplicationRow(NamedTuple):
    """A completed replication. One that failed has no estimate, and a `failure`: a message, then any traceback."""

    measures: dict[str, float]
    failure: str | None
    seconds: float


def draw_sample(cell: Cell, index: int) -> Sample:
    try:
        return cell.design.draw(cell.n, RandomStreams(cell.seed, index))
    except InputError as error:  # A formula has an invalid value that is too rare for the check before the run.
        raise FitError(str(error)) from error


def run_protocol(cell: Cell, index: int, sample: Sample, nuisance_fit: NuisanceFit | None = None) -> ProtocolResult:
    """Run the cell's protocol on the sample of replication `index`, or raise `FitError`.

    A `nuisance_fit` of the same protocol to the same sample is used in place of a new one.
    """
    treated_count = int(sample.data.treatment.sum())
    if min(treated_count, sample.data.row_count - treated_count) < MIN_ARM_SIZE:
        raise FitError(f"An arm of the sample has fewer than {MIN_ARM_SIZE} rows.")
    cell.protocol.check_sample_type(sample.data.is_simple_sample, FitError)
    if nuisance_fit:
        result = ProtocolResult(nuisance_fit.estimate_effect(sample.data, cell.estimand), nuisance_fit)
    else:
        result = cell.protocol.run(sample.data, cell.estimand, RandomStreams(cell.seed, index))
    if not np.isfinite([result.estimate.value, result.estimate.se]).all():
        raise FitError("The estimate was not finite.")
    return result


def compute_measures(sample: Sample, result: ProtocolResult, estimand: Estimand) -> dict[str, float]:
    """Return what is stored of a replication. Measures of the nuisance fit use its first repeat.

    Each standard error is the adjusted one, so that every stored interval is the estimate +- 1.96 standard errors.
    """
    data, true_nuisance, nuisance_fit = sample.data, sample.true_nuisance, result.nuisance_fit
    measures = {"estimate": result.estimate.value, "se": result.estimate.adjusted_se}
    estimates = {"difference": estimate_difference_in_means(data)}
    if true_nuisance:
        estimates["oracle"] = estimand.compute_score(data, true_nuisance).estimate
        estimates["curvature"] = estimate_curvature(data, true_nuisance, estimand)
    if nuisance_fit:
        predictions = nuisance_fit.repeats[0]
        response = predictions.predict_response(data.treatment)
        estimates["weighting"] = estimate_inverse_weighting(data, predictions.propensity, estimand, response)
        if not data.is_simple_sample:
            estimates["naive"] = estimate_naive(data, predictions, estimand)
        measures |= {"plugin": estimate_plug_in(data, predictions, estimand)} | nuisance_fit.measures
    if nuisance_fit and true_nuisance:
        for name, column in RMSE_COLUMNS.items():
            measures[column] = float(np.sqrt(np.mean((getattr(predictions, name) - getattr(true_nuisance, name)) ** 2)))
    for name, estimate in estimates.items():
        measures |= {name: estimate.value, f"{name}_se": estimate.adjusted_se}
    return measures


def run_tasks(tasks: Iterable[Task]) -> Iterator[ReplicationRow]:
    """Yield each task's row. Consecutive tasks share an equal sample, and its fit if only their estimands differ."""
    sample_id = None
    fits: dict[EstimationProtocol, tuple[NuisanceFit | None, float]] = {}
    for cell, index in tasks:
        start = perf_counter()
        try:
            if sample_id != (cell.sample_key, index):
                sample, sample_id, fits = draw_sample(cell, index), (cell.sample_key, index), {}
            nuisance_fit, fit_seconds = fits.get(cell.protocol, (None, 0.0))
            start -= fit_seconds  # Stored times predict a run of the cell alone, so they include a shared fit.
            result = run_protocol(cell, index, sample, nuisance_fit)
            if isinstance(cell.protocol, NuisanceProtocol):
                fits = {cell.protocol: (result.nuisance_fit, perf_counter() - start)}
            measures, failure = compute_measures(sample, result, cell.estimand), None
        except FitError as error:
            measures, failure = error.measures, str(error)
        yield ReplicationRow(measures, failure, perf_counter() - start)


def run_chunk(_report: ProgressCallback, tasks: Sequence[Task], versions: dict[str, int]) -> list[ReplicationRow]:
    """Run `tasks` in a worker whose protocol versions must equal the coordinator's `versions`."""
    if versions != (worker_versions := get_protocol_versions()):
        raise ExecutionError(
            f"A worker has the protocol versions {worker_versions}, but this program has {versions}. "
            "Install the same version of dnnate on both."
        )
    return list(run_tasks(tasks))
