"""`dnnate_core.estimate`."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from dnnate_core.analysis.checks import check_sampling, check_table
from dnnate_core.analysis.covariate_choice import resolve_covariates
from dnnate_core.analysis.coverage import CoverageResult, start_coverage_check
from dnnate_core.analysis.cross_checks import parse_cross_checks
from dnnate_core.analysis.fitting import count_concurrent_jobs, fit_table
from dnnate_core.analysis.prestart import prestart_fit_workers
from dnnate_core.analysis.result import Analysis, build_result
from dnnate_core.analysis.settings import CHECK_COVERAGE, QUANTILES, SEED
from dnnate_core.data.options import ReadOptions
from dnnate_core.data.preparation import prepare_table
from dnnate_core.data.reading import read_table
from dnnate_core.data.typed_formats import ArrowTable
from dnnate_core.effects.cross_checks import submit_cross_checks
from dnnate_core.effects.groups import find_grouping_column
from dnnate_core.execution.local import LocalExecutor
from dnnate_core.execution.waiting import collect_results
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.simulation.cell import ESTIMAND
from dnnate_core.simulation.options import WORKERS


def estimate(
    frame: pd.DataFrame | ArrowTable | str | Path,
    *,
    treatment: Hashable,
    outcome: Hashable,
    covariates: Iterable[Hashable] | None = None,
    all_covariates: bool = False,
    exclude: Iterable[Hashable] | None = None,
    treated: object = None,
    control: object = None,
    cluster: Hashable = None,
    weights: Hashable = None,
    propensity: Hashable = None,
    drop_duplicates: bool = False,
    estimand: str = ESTIMAND.default,
    allow_extrapolation: bool = False,
    seed: int = SEED.default,
    by: Hashable | list[Hashable] | None = None,
    quantiles: int = QUANTILES.default,
    cross_check: Any = None,
    check_coverage: int | None = None,
    workers: int | None = None,
    progress: bool = True,
    **read_options: Any,
) -> Analysis:
    """Estimate the effect of a two-level treatment on an outcome, with cross-fitted neural networks.

    Args:
        frame: A pandas, Polars or Arrow table with one row for each unit, or the path of its file.
        treatment: The column that records the treatment.
        outcome: A column of numbers, or of two levels.
        covariates: The columns that were fixed before the treatment. There is no default; `[]` adjusts for nothing.
        all_covariates: Whether to use every other column instead of `covariates`.
        exclude: Columns to leave out of the covariates.
        treated: The treated level, if the labels are ambiguous.
        control: The level to compare it with.
        cluster: The column whose levels were sampled or treated as wholes. False declares the rows independent.
        weights: The column of sampling weights, for the population's effect. False asks for the effect in these rows.
        propensity: In an experiment, the known probability of treatment, or the column that holds it.
        drop_duplicates: Whether to leave out each row that equals an earlier row.
        estimand: "ate", "att" or "overlap".
        allow_extrapolation: Whether poor overlap gives a labelled estimate instead of a refusal.
        seed: Determines the folds and the initial weights.
        by: A covariate by whose levels or quantiles to estimate group effects, or a list of them.
        quantiles: The number of groups for a numeric `by`.
        cross_check: Protocols that also estimate the effect, besides least squares: "lasso", "boosting", a
            `SklearnProtocol`, a function `(data, rng) -> (estimate, se)`, or a list of them.
        check_coverage: The number of replications of a coverage check.
        workers: The number of cores to use. By default, all of them.
        progress: Whether to show a progress bar on a terminal.
        **read_options: How to read the table, as in `ReadOptions`: `sheet`, `header_row`, `skip_rows`, `hidden_rows`,
            `encoding`, `separator`, `decimal`, `date_order`, `time_format`, `missing`, `categorical`, `numeric`
            and `event`.

    Returns:
        The estimate, its interval and its diagnostics.

    Raises:
        InputError: An argument or the table is invalid.
        RefusalError: No covariates were chosen, or the table cannot support the estimate. Its findings have remedies.

    Example:
        >>> result = estimate("customers.csv", treatment="contact", outcome="spend", covariates=["age", "region"])
        >>> print(result.summary())
    """
    target, seed, quantiles = ESTIMANDS[ESTIMAND.parse(estimand)], SEED.parse(seed), QUANTILES.parse(quantiles)
    replication_count = None if check_coverage is None else CHECK_COVERAGE.parse(check_coverage)
    protocols = parse_cross_checks(cross_check)
    executor = LocalExecutor(None if workers is None else WORKERS.parse(workers))
    prestart_fit_workers()
    roles = {"treatment": treatment, "outcome": outcome, "treated": treated, "control": control}
    roles |= {"cluster": cluster, "weights": weights, "propensity": propensity}
    file_name = str(frame) if isinstance(frame, str | Path) else Analysis.file_name
    frame = read_table(frame, options=ReadOptions(**read_options), required_columns=(treatment, outcome))
    covariates = resolve_covariates(frame, roles, covariates, all_covariates, exclude)
    table = prepare_table(frame, covariates=covariates, drop_duplicates=drop_duplicates, **roles)
    by_names = [
        find_grouping_column(table, name) for name in (by if isinstance(by, list) else [by]) if name is not None
    ]
    check_sampling(frame, table)
    findings = check_table(table)

    fit = fit_table(executor, table, seed, progress)
    analysis = replace(build_result(table, fit, target, seed, findings, allow_extrapolation), file_name=file_name)
    analysis = replace(analysis, groupings=tuple(analysis.by(name, quantiles) for name in by_names))
    job_count = count_concurrent_jobs(table, executor.slot_count)
    if protocols:
        jobs = submit_cross_checks(executor.submit, table, protocols, target, seed, job_count)
        checks = chain(analysis.cross_checks, *collect_results(jobs, "Cross-checking", progress))
        analysis = replace(analysis, cross_checks=tuple(checks))
    if replication_count:
        run = start_coverage_check(executor.submit, analysis, seed, replication_count, job_count)
        collect_results(run.jobs, "Checking coverage", progress, lambda: run.completed_count / replication_count)
        analysis = replace(analysis, coverage=CoverageResult.from_run(run))
    return analysis
