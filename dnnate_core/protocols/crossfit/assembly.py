"""The assembly of the folds' fits into the fit of a sample. It needs no TensorFlow."""

from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.scores import NuisancePredictions
from dnnate_core.protocols.crossfit.model import CrossfitModel
from dnnate_core.protocols.nuisance_fit import NuisanceFit


class HalfFit(NamedTuple):
    """The model that scores one half of a fold."""

    rows: IndexArray  # Of that half, in the sample.
    model: CrossfitModel
    predictions: NuisancePredictions  # Of `rows`. The propensity is not clipped.
    histories: dict[str, tuple[int, FloatArray]]  # By task: the best epoch and the validation losses.


type FoldFits = dict[tuple[int, int], list[HalfFit]]  # By the repeat and the fold's index in it.


def assemble_fit(data: CausalData, fold_fits: FoldFits, propensity_bounds: tuple[float, float]) -> NuisanceFit:
    """Combine the fits of all folds, in whatever order they were computed."""
    halves_by_repeat = [
        [half for key in keys for half in fold_fits[key]] for _, keys in groupby(sorted(fold_fits), itemgetter(0))
    ]
    repeats, fold_ids = [], []
    for halves in halves_by_repeat:
        order, first = np.argsort(np.concatenate([half.rows for half in halves])), halves[0].predictions
        arrays = {
            name: np.concatenate([vars(half.predictions)[name] for half in halves])[order] for name in vars(first)
        }
        known = data.known_propensity
        arrays["propensity"] = arrays["propensity"].clip(*propensity_bounds) if known is None else known
        repeats.append(replace(first, **arrays))
        fold_ids.append(np.repeat(np.arange(len(halves)), [len(half.rows) for half in halves])[order])

    measures, losses = {}, {}
    squared_residuals: dict[str, list] = {
        "outcome": [each.compute_residuals(data) ** 2 * each.predict_response(data.treatment) for each in repeats],
        "propensity": [(data.treatment - each.propensity) ** 2 for each in repeats],
    }
    histories = [half.histories for halves in halves_by_repeat for half in halves]
    for task in histories[0]:
        best_epochs, curves = zip(*(history[task] for history in histories), strict=True)
        measures[f"{task}_epoch"], losses[task] = float(np.mean(best_epochs)), curves[0]
        measures[f"{task}_validation_variance"] = float(np.mean(squared_residuals[task]))
    models = tuple(tuple(half.model for half in halves) for halves in halves_by_repeat)
    return NuisanceFit(tuple(repeats), propensity_bounds, tuple(fold_ids), models, measures, losses)
