"""Whether and how the effect varies, judged by sequential validation (Wager, 2024).

The rows are divided at random into blocks, and each block is predicted by a model of the blocks before it. Ordinary
cross-fitting would make the blocks' results dependent, and the intervals too short. The last model is the one in use,
so the last block can judge it and any policy that is learnt from it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtr
from threadpoolctl import threadpool_limits

from dnnate_core.array_types import BoolArray, FloatArray, IndexArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.data.preparation import PreparedTable
from dnnate_core.effects.conditional.model import EffectModel, fit_effect_model
from dnnate_core.errors import InputError
from dnnate_core.inference.arm_scores import compute_arm_scores
from dnnate_core.inference.scores import Estimate, Score
from dnnate_core.protocols.nuisance_fit import NuisanceFit
from dnnate_core.random_streams import RandomStreams, Stream

BLOCK_COUNT = 4
SIGNIFICANCE_LEVEL = 0.05
# A model trains on at most this many rows and values, which bounds its time and memory.
MAX_TRAINING_ROWS, MAX_TRAINING_VALUES = 200_000, 10_000_000
MAX_IMPORTANCE_ROWS = 20_000
QUANTILE_COUNT, CURVE_POINT_COUNT = 4, 21


@dataclass(frozen=True, eq=False, repr=False)
class Heterogeneity:
    """A model of the conditional effect, and the evidence on it.

    Attributes:
        table: The fitted table.
        model: The model of all blocks but the last.
        control_scores: Each row's doubly robust score for the untreated outcome.
        effect_scores: Each row's doubly robust score for the effect.
        precisions: Each effect score's weight in a regression.
        block_ids: Each row's block.
        sequential_effects: Each row's prediction by the model of the blocks before its own. NaN in the first block.
        streams: The source of the blocks, and of the random numbers that break ties.
    """

    table: PreparedTable
    model: EffectModel
    control_scores: FloatArray
    effect_scores: FloatArray
    precisions: FloatArray
    block_ids: IndexArray
    sequential_effects: FloatArray
    streams: RandomStreams

    @classmethod
    def fit(cls, table: PreparedTable, nuisance_fit: NuisanceFit, seed: int) -> Self:
        data, streams, predictions = table.data, RandomStreams(seed), nuisance_fit.mean_predictions
        if not table.covariate_names:
            raise InputError("Conditional effects and policies need at least one covariate that varies.")
        control_scores, treated_scores = compute_arm_scores(data, predictions)
        scores = treated_scores - control_scores
        precisions = data.row_weights * predictions.propensity * (1 - predictions.propensity)
        rng = streams.create_generator(Stream.POLICY)
        block_ids, effects = _assign_blocks(data, rng), np.full(data.row_count, np.nan)
        max_rows = min(MAX_TRAINING_ROWS, MAX_TRAINING_VALUES // data.covariates.shape[1])
        for block in range(1, BLOCK_COUNT):
            rows = rng.permutation(np.flatnonzero(block_ids < block))[:max_rows]
            training = data.select_rows(rows)
            with threadpool_limits(1):  # Threads slow these small products severely on a busy machine.
                model = fit_effect_model(training.covariates, scores[rows], precisions[rows], training.cluster_ids)
            effects[block_ids == block] = model.predict(data.covariates[block_ids == block])
        return cls(table, model, control_scores, scores, precisions, block_ids, effects, streams)

    @property
    def is_held_out(self) -> BoolArray:
        """Whether each row played no part in fitting `model`."""
        return self.block_ids == BLOCK_COUNT - 1

    @cached_property
    def effects(self) -> FloatArray:
        """The predicted effect of each row."""
        return self.model.predict(self.table.data.covariates)

    def predict(self, covariate_frame: pd.DataFrame) -> FloatArray:
        """Return the predicted effects of other rows, from their parsed covariates."""
        return self.model.predict(self.table.encoder.transform(covariate_frame))

    @cached_property
    def p_value(self) -> float:
        """Of a one-sided test that the scores do not covary with their sequential predictions."""
        rows = self.block_ids > 0
        scores, effects = (self._centre_blocks(values) for values in (self.effect_scores, self.sequential_effects))
        score = Score(scores * effects, np.ones(len(rows)), self.precisions, self.table.data.cluster_ids)
        covariance = score.select_rows(rows).estimate
        if not covariance.se > 1e-12 * np.mean(self.effect_scores**2):  # Rounding error.
            return 1.0
        return float(stdtr(covariance.degrees_of_freedom, -covariance.value / covariance.se))

    @property
    def is_detected(self) -> bool:
        return self.p_value < SIGNIFICANCE_LEVEL

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """The mean `predicted` effect and the `realised` one, from `low` to `high`, in each quantile of prediction."""
        records, weights = [], self.table.data.row_weights
        for quantile in range(QUANTILE_COUNT):
            if (rows := np.floor(self._ranks * QUANTILE_COUNT) == quantile).any():
                realised = self._estimate_mean(self.effect_scores, rows)
                predicted = np.average(self.sequential_effects[rows], weights=weights[rows])
                records.append((quantile + 1, predicted, realised.value, realised.low, realised.high))
        return pd.DataFrame(records, columns=["quantile", "predicted", "realised", "low", "high"])

    @cached_property
    def targeting_curve(self) -> pd.DataFrame:
        """The `gain` in mean outcome from treating the top `share` by prediction, over treating as many at random."""
        rows, records = self.block_ids > 0, []
        centred_scores = self.effect_scores - self._estimate_mean(self.effect_scores, rows).value
        for share in np.linspace(0, 1, CURVE_POINT_COUNT):
            gain = self._estimate_mean(((self._ranks > 1 - share) - share) * centred_scores, rows)
            records.append((share, gain.value, gain.low, gain.high))
        return pd.DataFrame(records, columns=["share", "gain", "low", "high"])

    @cached_property
    def drivers(self) -> pd.DataFrame:
        """Each `covariate`'s `share` of the variation of the predictions, by permutation, the largest first."""
        rng, data = self.streams.create_generator(Stream.POLICY, 1), self.table.data
        rows = rng.permutation(data.row_count)[:MAX_IMPORTANCE_ROWS]
        bins, sources = self.model.binner.transform(data.covariates[rows]), np.array(self.table.feature_sources)
        variances = {}
        for name in self.table.covariate_names:
            tables, permuted = self.model.tables.select_columns(sources == name), bins.copy()
            permuted[sources == name] = np.roll(bins[sources == name], 1, axis=1)  # The rows are in random order.
            changes = tables.evaluate(permuted) - tables.evaluate(bins)
            variances[name] = np.average(changes**2, weights=data.row_weights[rows])
        shares = pd.Series(variances) / (sum(variances.values()) or 1)
        return shares.sort_values(ascending=False, kind="stable").rename_axis("covariate").reset_index(name="share")

    @cached_property
    def _ranks(self) -> FloatArray:
        """Each sequential prediction's weighted rank within its block, in (0, 1). Ties are broken at random."""
        data, ranks = self.table.data, np.full(len(self.block_ids), np.nan)
        shuffled = self.streams.create_generator(Stream.POLICY, 2).permutation(data.row_count)
        for block in range(1, BLOCK_COUNT):
            rows = shuffled[self.block_ids[shuffled] == block]
            rows = rows[np.argsort(self.sequential_effects[rows], kind="stable")]
            weights = data.row_weights[rows]
            ranks[rows] = (weights.cumsum() - weights / 2) / weights.sum()
        return ranks

    def _centre_blocks(self, values: FloatArray) -> FloatArray:
        totals, weights = (np.bincount(self.block_ids, self.precisions * each) for each in (values, 1))
        return values - (totals / weights)[self.block_ids]

    def _estimate_mean(self, values: FloatArray, rows: BoolArray) -> Estimate:
        return Score.from_data(self.table.data, values, np.ones(len(values))).select_rows(rows).estimate


def _assign_blocks(data: CausalData, rng: np.random.Generator) -> IndexArray:
    """Assign whole clusters, or single rows, to the blocks at random, stratified by their share of treated rows."""
    units = np.arange(data.row_count) if data.cluster_ids is None else np.unique_inverse(data.cluster_ids)[1]
    treated_shares = np.bincount(units, data.treatment) / np.bincount(units)
    order = np.lexsort((rng.random(len(treated_shares)), treated_shares))
    return (np.argsort(order) % BLOCK_COUNT)[units]
