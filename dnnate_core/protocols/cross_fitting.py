"""Cross-fitting of any learner, on the folds and with the propensity clipping of the protocol `crossfit`."""

from dataclasses import dataclass, replace

import numpy as np

from dnnate_core.array_types import BoolArray, FloatArray, IndexArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.scores import NuisancePredictions
from dnnate_core.protocols.crossfit import compute_propensity_bounds
from dnnate_core.protocols.crossfit.folds import FOLD_COUNT, check_arm_sizes, count_repeats, split_folds
from dnnate_core.protocols.crossfit.response import compute_response_floor
from dnnate_core.protocols.learners.base import ConstantPredictor, Learner, Predictor, TrainingSet
from dnnate_core.protocols.nuisance_fit import NuisanceFit
from dnnate_core.random_streams import RandomStreams, Stream


@dataclass(frozen=True)
class FoldModel:
    """The models of one fold. The outcome is `outcome_offset` + `outcome_scale` x an arm's prediction."""

    control: Predictor
    treated: Predictor
    propensity: Predictor
    outcome_offset: float
    outcome_scale: float
    responses: tuple[Predictor, ...]  # For each arm, the probability that the outcome is observed.

    def predict(self, covariates: FloatArray) -> NuisancePredictions:
        control, treated = (self.outcome_scale * arm.predict(covariates) for arm in (self.control, self.treated))
        return NuisancePredictions(
            self.outcome_offset + control, treated - control, self.propensity.predict(covariates)
        )


def cross_fit(learner: Learner, data: CausalData, streams: RandomStreams) -> NuisanceFit:
    """Predict each fold from the others, with a propensity model, and outcome and response models for each arm."""
    check_arm_sizes(data)
    bounds = compute_propensity_bounds(data) if data.known_propensity is None else (0.0, 1.0)
    splits = [_fit_split(learner, data, streams, repeat) for repeat in range(count_repeats(data.row_count))]
    repeats, fold_ids, models = zip(*splits, strict=True)
    repeats = tuple(replace(predictions, propensity=predictions.propensity.clip(*bounds)) for predictions in repeats)
    residuals = {
        "outcome": [data.outcome - predictions.predict_outcome(data.treatment) for predictions in repeats],
        "propensity": [data.treatment - predictions.propensity for predictions in repeats],
    }
    measures = {f"{task}_validation_variance": float(np.nanmean(np.square(residuals[task]))) for task in residuals}
    return NuisanceFit(repeats, bounds, fold_ids, models, measures)


def _fit_split(
    learner: Learner, data: CausalData, streams: RandomStreams, repeat: int
) -> tuple[NuisancePredictions, IndexArray, tuple[FoldModel, ...]]:
    rng = streams.create_generator(Stream.SPLIT, repeat)
    folds = list(split_folds(data, max(1, data.covariates.shape[1]), rng))
    fold_ids = np.empty(data.row_count, np.intp)
    for index, fold in enumerate(folds):
        fold_ids[fold.rows[np.concatenate(fold.scored_sets)]] = index

    mu0, tau, propensity = np.empty((3, data.row_count))
    models, responses = [], np.empty((2, data.row_count))
    for index, fold in enumerate(folds):
        rows, held_out = np.sort(fold.rows[fold.training]), fold_ids == index
        seed = int(streams.create_generator(Stream.OUTCOME_NETWORK, repeat, index).integers(2**31))
        model = _fit_fold(learner, data, rows, (fold_ids - index) % FOLD_COUNT, seed)
        predictions = model.predict(data.covariates[held_out])
        mu0[held_out], tau[held_out], propensity[held_out] = predictions.mu0, predictions.tau, predictions.propensity
        for arm, response in enumerate(model.responses):
            responses[arm, held_out] = response.predict(data.covariates[held_out]).clip(
                compute_response_floor(data, arm)
            )
        models.append(model)
    if data.known_propensity is not None:
        propensity[:] = data.known_propensity
    predictions = NuisancePredictions(mu0, tau, propensity)
    if data.has_missing_outcomes:
        predictions = predictions.with_response(*responses)
    return predictions, fold_ids, tuple(models)


def _fit_fold(learner: Learner, data: CausalData, training: IndexArray, fold_ranks: IndexArray, seed: int) -> FoldModel:
    """Fit the rows `training`. Each learner is tuned on the fold with the lowest of the `fold_ranks` of its rows."""

    def fit_target(target: FloatArray, rows: IndexArray, is_binary: bool) -> Predictor:
        weights = None if data.weights is None else data.weights[rows] / data.weights[rows].mean()
        is_validation: BoolArray = fold_ranks[rows] == fold_ranks[rows].min()
        if not data.covariates.shape[1] or not np.ptp(target[rows]) or is_validation.all():
            return ConstantPredictor(float(np.average(target[rows], weights=weights)))
        return learner(TrainingSet(data.covariates[rows], target[rows], is_binary, weights, is_validation, seed))

    offset, scale = 0.0, 1.0
    if data.is_binary:
        offset, scale = float(np.nanmin(data.outcome)), float(np.nanmax(data.outcome) - np.nanmin(data.outcome))
    outcome = (data.outcome - offset) / scale
    observed = training[~np.isnan(outcome[training])]
    control, treated = (
        fit_target(outcome, observed[data.treatment[observed] == arm], data.is_binary) for arm in (0, 1)
    )
    if data.known_propensity is None:
        propensity = fit_target(data.treatment, training, is_binary=True)
    else:
        propensity = ConstantPredictor(float(data.known_propensity.mean()))
    response = data.is_observed.astype(np.float64)
    responses = tuple(fit_target(response, training[data.treatment[training] == arm], True) for arm in (0, 1))
    return FoldModel(control, treated, propensity, offset, scale, responses)
