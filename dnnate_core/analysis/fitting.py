"""The jobs that fit the nuisance functions to a table. Workers import this module, so it must not import pandas."""

from collections import ChainMap
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from dnnate_core.analysis.prestart import prestart_fit_workers
from dnnate_core.array_types import IndexArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.execution.executor import Job, ProgressCallback
from dnnate_core.execution.local import LocalExecutor, count_idle_workers, count_usable_cores
from dnnate_core.execution.waiting import collect_results
from dnnate_core.protocols import crossfit
from dnnate_core.protocols.crossfit.assembly import FoldFits, assemble_fit
from dnnate_core.protocols.crossfit.folds import check_arm_sizes, count_repeats
from dnnate_core.protocols.fixed_effects import fit_with_fixed_effects
from dnnate_core.protocols.nuisance_fit import NuisanceFit
from dnnate_core.random_streams import RandomStreams

if TYPE_CHECKING:
    from dnnate_core.data.preparation import PreparedTable

# Each worker of a check holds its own copy of the table, so a large table gets fewer workers.
MAX_VALUES_IN_WORKERS = 60_000_000
# A further process would save less time on a small table than its memory is worth.
MAX_FIT_PROCESSES = 4


def count_concurrent_jobs(table: PreparedTable, core_count: int) -> int:
    """Return the number of jobs among which to divide a coverage check or the cross-checks of `table`."""
    return max(1, min(core_count, MAX_VALUES_IN_WORKERS // max(1, table.data.covariates.size)))


def fit_table(executor: LocalExecutor, table: PreparedTable, seed: int, show_progress: bool) -> NuisanceFit:
    """Fit `table` on the cores of `executor`, and wait for the result. Their number does not affect it.

    A small table, whose split is repeated, spends most of its time holding the GIL, so its folds need processes. They
    take as long to start as such a fit does, so only idle ones are used, and the rest are started for the next fit.
    """
    data = table.data
    is_divisible = count_repeats(data.row_count) > 1 and not table.encoder.extract_level_ids(table.covariate_frame)
    max_process_count = min(executor.slot_count, MAX_FIT_PROCESSES) if is_divisible else 1
    if (process_count := min(max_process_count, count_idle_workers())) > 1:
        check_arm_sizes(data)
        selections = (slice(offset, None, process_count) for offset in range(process_count))
        jobs = [executor.submit(_run_folds, data, RandomStreams(seed), selection) for selection in selections]
        fold_fits = dict(ChainMap(*collect_results(jobs, "Fitting", show_progress)))
        fit = assemble_fit(data, fold_fits, crossfit.compute_propensity_bounds(data))
    else:
        job = submit_fit(executor.submit, table, seed, executor.slot_count)
        (fit,) = collect_results([job], "Fitting", show_progress)
    prestart_fit_workers(max_process_count)
    return fit


def submit_fit(submit: Callable[..., Job], table: PreparedTable, seed: int, core_count: int | None = None) -> Job:
    """Submit a job whose result is a `NuisanceFit`, and whose progress is the completed fraction.

    The job distributes its folds over `core_count` cores, or over all of them.
    """
    level_ids = table.encoder.extract_level_ids(table.covariate_frame)
    return submit(_run_fit, table.data, level_ids, RandomStreams(seed), core_count or count_usable_cores())


def _run_fit(
    report_progress: ProgressCallback,
    data: CausalData,
    level_ids: list[IndexArray],
    streams: RandomStreams,
    core_count: int,
) -> NuisanceFit:
    fit = partial(crossfit.fit, streams=streams, report_progress=report_progress, core_count=core_count)
    return fit_with_fixed_effects(fit, data, level_ids)


def _run_folds(
    report_progress: ProgressCallback, data: CausalData, streams: RandomStreams, selection: slice
) -> FoldFits:
    from dnnate_core.protocols.crossfit.training import fit_folds  # Imports TensorFlow.

    return fit_folds(data, streams, report_progress, core_count=1, selection=selection)
