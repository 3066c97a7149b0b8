"""The coverage check: a simulation of the whole analysis on a plasmode design of the user's table."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import pandas as pd

from dnnate_core.analysis.checks import check_fit, check_table
from dnnate_core.analysis.refusal import RefusalError
from dnnate_core.data.causal_data import CausalData
from dnnate_core.data.preparation import PreparedTable
from dnnate_core.designs.plasmode import PlasmodeDesign
from dnnate_core.effects.fitted_effect import FittedEffect
from dnnate_core.errors import FitError
from dnnate_core.execution.executor import Job
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.protocols.base import ProtocolResult
from dnnate_core.protocols.crossfit import CrossfitProtocol
from dnnate_core.protocols.fixed_effects import fit_with_fixed_effects
from dnnate_core.protocols.nuisance_fit import NuisanceFit
from dnnate_core.random_streams import RandomStreams
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.in_memory import InMemoryRun


@dataclass(frozen=True, eq=False)
class CheckedProtocol(CrossfitProtocol):
    """`crossfit` with the checks of an analysis, for samples that have the covariates of `table`."""

    table: PreparedTable = field(kw_only=True)
    allow_extrapolation: bool = False

    def fit(self, data: CausalData, streams: RandomStreams) -> NuisanceFit:
        level_ids = self.table.encoder.extract_level_ids(self.table.covariate_frame)
        return fit_with_fixed_effects(partial(super().fit, streams=streams), data, level_ids)

    def run(self, data: CausalData, estimand: Estimand, streams: RandomStreams) -> ProtocolResult:
        table = replace(self.table, data=data)
        try:
            check_table(table)
            fit = self.fit(data, streams)
            check_fit(table, fit, estimand, self.allow_extrapolation)
        except RefusalError as error:
            raise FitError(error.message, {"refused": 1.0}) from error
        return ProtocolResult(fit.estimate_effect(data, estimand), fit)


@dataclass(frozen=True, eq=False)
class CoverageResult:
    """The completed replications of a coverage check.

    Attributes:
        rows: One row for each replication, as in a study. A row without an estimate has a `failure`.
        summary: The metrics of a study, and the number of `refused` replications, which `failed` does not count.
    """

    rows: pd.DataFrame
    summary: dict[str, float]

    @classmethod
    def from_run(cls, run: InMemoryRun) -> Self:
        result = run.get_result()
        rows, summary = result.rows, result.summary
        is_refused = rows.reindex(columns=["refused"])["refused"].notna()
        counts = {"failed": summary["failed"] - int(is_refused.sum()), "refused": int(is_refused.sum())}
        return cls(rows.assign(replication=rows["replication"] - 1, refused=is_refused), summary | counts)


def start_coverage_check(
    submit: Callable[..., Job], effect: FittedEffect, seed: int, replication_count: int, job_count: int = 1
) -> InMemoryRun:
    """Submit the replications. Their random streams start at index 1, because the analysis itself has index 0."""
    data = effect.table.data
    design = PlasmodeDesign.from_predictions(data, effect.nuisance_fit.mean_predictions, effect.interval.estimate)
    protocol = CheckedProtocol(table=effect.table, allow_extrapolation=effect.allow_extrapolation)
    cell = Cell(design=design, protocol=protocol, estimand=effect.target, n=data.row_count, seed=seed)
    return InMemoryRun(submit, cell, range(1, replication_count + 1), job_count)
