"""The training of the folds of the cross-fitted protocol. Importing this module imports TensorFlow."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from dnnate_core.data.causal_data import CausalData
from dnnate_core.networks.trainer import TrainingResult, build_dataset, train_network
from dnnate_core.protocols.crossfit import network_configs
from dnnate_core.protocols.crossfit.additive import fit_additive_model
from dnnate_core.protocols.crossfit.assembly import FoldFits, HalfFit
from dnnate_core.protocols.crossfit.balancing import BalancingModel
from dnnate_core.protocols.crossfit.covariates import CovariateEncoder, EncodedCovariates
from dnnate_core.protocols.crossfit.folds import (
    MAX_TRAINING_ROWS,
    MAX_TRAINING_VALUES,
    Fold,
    count_repeats,
    split_folds,
)
from dnnate_core.protocols.crossfit.model import CrossfitModel
from dnnate_core.protocols.crossfit.response import ResponseModel
from dnnate_core.protocols.crossfit.stacking import StackedModel, StackedPrediction, estimate_stacking_weights
from dnnate_core.protocols.crossfit.target import OutcomeScaler, Target
from dnnate_core.random_streams import RandomStreams, Stream


class StackFit(NamedTuple):
    model: StackedModel
    prediction: StackedPrediction  # Of all rows of the fold.
    dominant_result: TrainingResult  # Of the network with the largest stacking weight.


def fit_folds(
    data: CausalData,
    streams: RandomStreams,
    report_progress: Callable[[float], None] | None,
    core_count: int,
    selection: slice = slice(None),
) -> FoldFits:
    """Fit a `selection` of the folds of all repeats. A fold has its own random streams, so no other affects it."""
    encoder = CovariateEncoder.fit(data.covariates)
    covariates = encoder.transform(data.covariates)
    folds = {}
    for repeat in range(count_repeats(data.row_count)):
        split_rng = streams.create_generator(Stream.SPLIT, repeat)
        for fold_index, fold in enumerate(split_folds(data, covariates.values.shape[1], split_rng)):
            folds[repeat, fold_index] = fold
    keys = list(folds)[selection]

    def run_fold(subkeys: tuple[int, int]) -> list[HalfFit]:
        return fit_fold(data, encoder, covariates[folds[subkeys].rows], folds[subkeys], streams, subkeys)

    # XLA and NumPy release the GIL. Unlike processes, threads share the data, TensorFlow and the compiled code.
    thread_count = count_threads(len(keys), core_count, data)
    pool, fold_fits = ThreadPoolExecutor(thread_count), {}
    try:
        results = pool.map(run_fold, keys) if thread_count > 1 else map(run_fold, keys)
        for key, halves in zip(keys, results, strict=True):
            fold_fits[key] = halves
            if report_progress:
                report_progress(len(fold_fits) / len(keys))
    finally:
        pool.shutdown(cancel_futures=True)
    return fold_fits


def count_threads(fold_count: int, core_count: int, data: CausalData) -> int:
    """Five folds on two cores get three threads, so that no core is idle during the last fold."""
    round_count = max(1, fold_count // core_count)
    # Together, the concurrent folds need about as much memory as one fold of the largest size, or less.
    memory_limit = min(MAX_TRAINING_ROWS // data.row_count, MAX_TRAINING_VALUES // max(1, data.covariates.size))
    return max(1, min(ceil(fold_count / round_count), memory_limit))


def fit_fold(
    data: CausalData,
    encoder: CovariateEncoder,
    covariates: EncodedCovariates,
    fold: Fold,
    streams: RandomStreams,
    subkeys: tuple[int, int],
) -> list[HalfFit]:
    """Fit both halves of `fold`. `covariates` are those of its rows, and `subkeys` are the repeat and its index."""
    observed_fold = fold.restrict(data.is_observed)
    scaler, treatment = (
        OutcomeScaler.fit(data, fold.rows, observed_fold.training),
        Target.from_treatment(data, fold.rows),
    )
    outcome_rng = streams.create_generator(Stream.OUTCOME_NETWORK, *subkeys)
    stack_fits = {"outcome": fit_stacks(covariates, scaler.transform(data, fold.rows), observed_fold, outcome_rng)}
    if data.known_propensity is None:
        propensity_rng = streams.create_generator(Stream.PROPENSITY_NETWORK, *subkeys)
        stack_fits["propensity"] = fit_stacks(covariates, treatment, fold, propensity_rng)
    response_model = ResponseModel.fit(data, covariates, fold) if data.has_missing_outcomes else None

    halves, interacting_count = [], network_configs.count_interacting_components(len(fold.rows))
    for index, scored in enumerate(fold.scored_sets):
        fits = {task: task_fits[index] for task, task_fits in stack_fits.items()}
        outcome, propensity = fits["outcome"], fits.get("propensity")
        model = CrossfitModel(encoder, scaler, outcome.model)
        if propensity:
            log_odds = propensity.prediction.outputs[0]
            balancing = BalancingModel.fit(outcome.prediction, log_odds, treatment, fold.training, interacting_count)
            model = replace(model, propensity=propensity.model, balancing=balancing)
        predictions = model.combine_predictions(outcome.prediction, propensity.prediction if propensity else None)
        if response_model:
            predictions = predictions.with_response(*response_model.predict(outcome.prediction))
        histories = {
            task: (fit.dominant_result.best_epoch, fit.dominant_result.validation_losses) for task, fit in fits.items()
        }
        halves.append(HalfFit(fold.rows[scored], model, predictions.select_rows(scored), histories))
    return halves


def fit_stacks(covariates: EncodedCovariates, target: Target, fold: Fold, rng: np.random.Generator) -> list[StackFit]:
    """Return one fit for each validation set. It depends on the targets of only that set and the training rows."""
    row_count, column_count = covariates.values.shape
    additive_model, gated_basis = fit_additive_model(
        covariates[fold.training], target[fold.training], network_configs.GATED_COLUMN_COUNT
    )
    offset = target.compute_predictor(additive_model.predict(covariates))
    # The networks are trained on residuals of unit variance, however much the additive model explains.
    scale = 1.0 if target.is_binary else max(1e-6, float(np.std((target.values - offset)[fold.training])))
    labels = (target.values, offset) if target.is_binary else ((target.values - offset) / scale, None)
    treatment = target.values if target.centred_treatment is None else target.centred_treatment

    networks = [(network_configs.configure_gated_network(target, row_count), gated_basis.transform(covariates))]
    if target.task == "outcome":
        networks.append((network_configs.configure_wide_network(target, row_count, column_count), covariates.values))
    training_rows = np.arange(row_count)[fold.training]
    results_by_network = []
    for (network, inputs), child_rng in zip(networks, rng.spawn(len(networks)), strict=True):
        capacity = network_configs.compute_column_capacity(network, inputs.shape[1])
        dataset = build_dataset(inputs, treatment, *labels, column_capacity=capacity)
        results_by_network.append(train_network(network, dataset, training_rows, fold.validation_sets, child_rng))

    fits = []
    for rows, *results in zip(fold.validation_sets, *results_by_network, strict=True):
        outputs = np.array([result.outputs for result in results])
        predictors = scale * np.array([target.compute_predictor(each)[rows] for each in outputs])
        weights = estimate_stacking_weights(
            offset[rows], predictors, target.values[rows], target.row_weights[rows], is_binary=target.is_binary
        )
        model = StackedModel(additive_model, gated_basis, tuple(result.network for result in results), weights, scale)
        fits.append(StackFit(model, model.predict(covariates, outputs), results[weights.argmax()]))
    return fits
