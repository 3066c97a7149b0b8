"""The fits of the paper's protocol. Importing this module imports TensorFlow."""

from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import expit

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.scores import NuisancePredictions
from dnnate_core.networks.config import NetworkConfig
from dnnate_core.networks.trainer import TrainingResult, build_dataset, train_network
from dnnate_core.protocols.nuisance_fit import NuisanceFit
from dnnate_core.protocols.paper.architectures import TRAINING_SHARE
from dnnate_core.protocols.paper.model import PaperModel
from dnnate_core.random_streams import RandomStreams, Stream

MAX_RESTARTS = 3


def split_rows(treatment: FloatArray, streams: RandomStreams) -> tuple[IndexArray, IndexArray]:
    """Return the training rows and the validation rows, stratified by `treatment`."""
    rng = streams.create_generator(Stream.SPLIT)
    arms = [rng.permutation(np.flatnonzero(treatment == arm)) for arm in (0, 1)]
    training, validation = zip(*(np.split(rows, [int(TRAINING_SHARE * len(rows))]) for rows in arms), strict=True)
    return np.sort(np.concatenate(training)), np.sort(np.concatenate(validation))


class _SampleTrainer:
    """The tensors, the split and the propensity networks that all fits to one sample share."""

    def __init__(self, data: CausalData, streams: RandomStreams) -> None:
        self.dataset, self.streams = build_dataset(data.covariates, data.treatment, data.outcome), streams
        self.training_rows, self.validation_rows = split_rows(data.treatment, streams)
        self._propensity_results: dict[NetworkConfig, TrainingResult] = {}

    def train_network(self, network: NetworkConfig, stream: Stream, restart: int = 0) -> TrainingResult:
        rng = self.streams.create_generator(stream, restart)
        return train_network(network, self.dataset, self.training_rows, [self.validation_rows], rng)[0]

    def train_propensity_network(self, network: NetworkConfig) -> TrainingResult:
        if network not in self._propensity_results:
            self._propensity_results[network] = self.train_network(network, Stream.PROPENSITY_NETWORK)
        return self._propensity_results[network]


_trainers: WeakKeyDictionary[CausalData, _SampleTrainer] = WeakKeyDictionary()


def fit_networks(
    data: CausalData,
    streams: RandomStreams,
    outcome_network: NetworkConfig,
    propensity_network: NetworkConfig | None,
    clip: float,
) -> NuisanceFit:
    """Train the networks and predict every row. Without a `propensity_network`, the propensity is the treated share."""
    trainer = _trainers.get(data)
    if trainer is None or trainer.streams != streams:
        trainer = _trainers[data] = _SampleTrainer(data, streams)
    for restart_count in range(MAX_RESTARTS + 1):
        outcome = trainer.train_network(outcome_network, Stream.OUTCOME_NETWORK, restart_count)
        is_dead = _is_constant(outcome.outputs)
        # A regularised network collapses because of its penalty, not because of its initial weights.
        if not is_dead or outcome_network.is_regularised:
            break
    results, treated_share = {"outcome": outcome}, float(data.treatment.mean())
    propensity = np.full(data.row_count, treated_share)
    if propensity_network:
        results["propensity"] = trainer.train_propensity_network(propensity_network)
        propensity = expit(results["propensity"].outputs[0])
    tau, mu0 = outcome.outputs
    predictions = NuisancePredictions(mu0, tau, propensity.clip(clip, 1 - clip))

    measures: dict[str, float] = {"restarts": restart_count, "dead": int(is_dead)}
    measures |= {f"{task}_epoch": result.best_epoch for task, result in results.items()}
    residuals = {"outcome": predictions.compute_residuals(data), "propensity": data.treatment - propensity}
    for task, values in residuals.items():
        measures[f"{task}_training_variance"] = float(np.mean(values[trainer.training_rows] ** 2))
        measures[f"{task}_validation_variance"] = float(np.mean(values[trainer.validation_rows] ** 2))
    model = PaperModel(outcome.network, results["propensity"].network if propensity_network else treated_share)
    losses = {task: result.validation_losses for task, result in results.items()}
    return NuisanceFit(
        (predictions,), (clip, 1 - clip), (np.zeros(data.row_count, int),), ((model,),), measures, losses
    )


def _is_constant(outputs: FloatArray) -> bool:
    """Test the middle 98% of the rows, since a dead network can still respond to an outlier."""
    low, high = np.quantile(outputs, (0.01, 0.99), axis=1)
    return bool(np.all(high - low <= 1e-6 * np.maximum(1, np.abs(high))))
