"""Other protocols' estimates of the same effect on the same table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import batched
from math import ceil
from typing import Any

import numpy as np

from dnnate_core.data.preparation import PreparedTable
from dnnate_core.effects.fitted_effect import Interval, clip_interval
from dnnate_core.errors import FitError
from dnnate_core.execution.executor import Job, ProgressCallback
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.protocols.base import EstimationProtocol
from dnnate_core.random_streams import RandomStreams


@dataclass(frozen=True)
class CrossCheck:
    """The `interval` that the protocol named `protocol` gives, or else the cause of its `failure`."""

    protocol: str
    interval: Interval | None
    failure: str | None = None

    def to_dict(self) -> dict[str, Any]:
        values = self.interval._asdict() if self.interval else dict.fromkeys(Interval._fields)
        return {"protocol": self.protocol, **values, "failure": self.failure}


def run_cross_check(table: PreparedTable, protocol: EstimationProtocol, estimand: Estimand, seed: int) -> CrossCheck:
    """A failure is reported in the result, so that it never withholds the main estimate."""
    try:
        estimate = protocol.run(table.data, estimand, RandomStreams(seed)).estimate
    except FitError as error:
        return CrossCheck(protocol.name, None, str(error))
    if not np.isfinite([estimate.value, estimate.se]).all():
        return CrossCheck(protocol.name, None, "The estimate was not finite.")
    return CrossCheck(protocol.name, clip_interval(estimate, table))


def submit_cross_checks(
    submit: Callable[..., Job],
    table: PreparedTable,
    protocols: Sequence[EstimationProtocol],
    estimand: Estimand,
    seed: int,
    job_count: int,
) -> list[Job]:
    """Divide `protocols`, in order, among at most `job_count` jobs of `run_cross_checks`."""
    batches = batched(protocols, ceil(len(protocols) / job_count), strict=False)
    return [submit(run_cross_checks, table, batch, estimand, seed) for batch in batches]


def run_cross_checks(
    report_progress: ProgressCallback,
    table: PreparedTable,
    protocols: Sequence[EstimationProtocol],
    estimand: Estimand,
    seed: int,
) -> tuple[CrossCheck, ...]:
    """The job of a worker. Its progress is the completed fraction."""
    checks: list[CrossCheck] = []
    for protocol in protocols:
        checks.append(run_cross_check(table, protocol, estimand, seed))
        report_progress(len(checks) / len(protocols))
    return tuple(checks)
