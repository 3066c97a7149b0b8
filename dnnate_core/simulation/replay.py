"""The recomputation of one replication, with what the store omits: its sample, its training and its scores."""

from dataclasses import dataclass, field

import numpy as np

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.execution.executor import ProgressCallback
from dnnate_core.inference.scores import Estimate
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.replication import draw_sample, run_protocol

MAX_PLOTTED_ROWS = 600


@dataclass(frozen=True)
class Replay:
    """A recomputed replication. A protocol without a nuisance fit has no predictions, losses or scores.

    Attributes:
        estimate: The protocol's estimate.
        columns: For the sample's first rows: `covariate` (the first), `treatment` and `outcome`; and `mu0`, `tau` and
            `propensity`, each also with the prefix `true_` if the design knows it.
        validation_losses: The validation loss by epoch, for each network.
        score_histogram: The counts and edges of a histogram of all rows' scores, whose mean is the estimate.
    """

    estimate: Estimate
    columns: dict[str, FloatArray]
    validation_losses: dict[str, FloatArray] = field(default_factory=dict)
    score_histogram: tuple[IndexArray, FloatArray] | None = None


def replay_replication(_report: ProgressCallback, cell: Cell, index: int) -> Replay:
    sample = draw_sample(cell, index)
    data, result = sample.data, run_protocol(cell, index, sample)
    columns = {"covariate": data.covariates[:, 0], "treatment": data.treatment, "outcome": data.outcome}
    if sample.true_nuisance:
        columns |= {f"true_{name}": values for name, values in vars(sample.true_nuisance).items()}
    losses, histogram = {}, None
    if nuisance_fit := result.nuisance_fit:
        columns |= vars(nuisance_fit.repeats[0])
        score = cell.estimand.compute_score(data, nuisance_fit.repeats[0])
        losses, histogram = nuisance_fit.validation_losses, np.histogram(score.value + score.influence, bins=40)
    columns = {name: values[:MAX_PLOTTED_ROWS] for name, values in columns.items()}
    return Replay(result.estimate, columns, losses, histogram)
