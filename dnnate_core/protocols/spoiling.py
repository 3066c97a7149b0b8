"""Deliberate misspecification of a nuisance model, to demonstrate double robustness."""

from dataclasses import replace

import numpy as np

from dnnate_core.data.causal_data import CausalData
from dnnate_core.protocols.nuisance_fit import NuisanceFit

# By the value of the setting `spoil`.
SPOILED_TASKS = {"none": (), "outcome": ("outcome",), "propensity": ("propensity",), "both": ("outcome", "propensity")}


def spoil_fit(nuisance_fit: NuisanceFit, data: CausalData, tasks: tuple[str, ...]) -> NuisanceFit:
    """Replace the predictions of `tasks` with constants that ignore the covariates, and drop those tasks' measures."""
    if not tasks:
        return nuisance_fit
    control_mean, treated_mean = (np.nanmean(data.outcome[data.treatment == arm]) for arm in (0, 1))
    constants = {
        "outcome": {"mu0": control_mean, "tau": treated_mean - control_mean},
        "propensity": {"propensity": data.treatment.mean()},
    }
    changes = {name: np.full(data.row_count, value) for task in tasks for name, value in constants[task].items()}
    return NuisanceFit(
        tuple(replace(predictions, **changes) for predictions in nuisance_fit.repeats),
        nuisance_fit.propensity_bounds,
        measures={name: value for name, value in nuisance_fit.measures.items() if not name.startswith(tasks)},
        validation_losses={task: loss for task, loss in nuisance_fit.validation_losses.items() if task not in tasks},
    )
