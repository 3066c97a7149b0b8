"""Adjustment for categories whose levels are too small for a network to learn.

A shrunken estimate of a level's effect leaves part of its confounding in the estimate. So the outcome model gets an
unshrunken offset: the level's fixed effect, estimated without the row itself. Each level's effect then cancels from the
score, whatever the propensity. The networks also get the treated share of the level's other rows, with which the
propensity and the effect can vary (Arkhangelsky and Imbens, "Fixed effects and the generalized Mundlak estimator").
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.data.causal_data import CausalData, OutcomeType
from dnnate_core.inference.scores import NuisancePredictions
from dnnate_core.protocols.nuisance_fit import NuisanceFit, NuisanceModel

KNOT_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
MAX_HINGE_VALUES = 20_000_000
MIN_ROWS_PER_HINGE = 30
PRIOR_ROWS = 2  # A level's treated share is shrunk as if it had this many more rows at the overall share.


@dataclass(frozen=True)
class AverageLevelModel:
    """Predicts new rows as members of an average level."""

    model: NuisanceModel
    category_count: int

    def predict(self, covariates: FloatArray) -> NuisancePredictions:
        return self.model.predict(np.pad(covariates, ((0, 0), (0, self.category_count))))


def fit_with_fixed_effects(
    fit: Callable[[CausalData], NuisanceFit], data: CausalData, level_ids: Sequence[IndexArray]
) -> NuisanceFit:
    """Run `fit` on `data`, adjusted for further categories.

    Args:
        fit: Fits the nuisance functions to a sample.
        data: The sample.
        level_ids: For each category, every row's level as a positive integer, or 0 if it needs no adjustment.
    """
    if not level_ids:
        return fit(data)
    offset = compute_level_offsets(data, level_ids)
    shares = [_compute_peer_share(data, ids) for ids in level_ids]
    covariates = np.column_stack([data.covariates, *shares]).astype(data.covariates.dtype)
    result = fit(
        replace(data, covariates=covariates, outcome=data.outcome - offset, outcome_type=OutcomeType.CONTINUOUS)
    )
    return replace(
        result,
        repeats=tuple(replace(each, mu0=each.mu0 + offset) for each in result.repeats),
        models=tuple(tuple(AverageLevelModel(model, len(shares)) for model in models) for models in result.models),
    )


def compute_level_offsets(data: CausalData, level_ids: Sequence[IndexArray]) -> FloatArray:
    """Return the sum of each row's level effects in an additive least-squares model, from its peers alone."""
    is_observed = ~np.isnan(data.outcome)
    blocks = []
    for ids in level_ids:
        sizes = np.bincount(ids, is_observed)
        has_effect = (sizes > 1) & (np.arange(len(sizes)) > 0)
        blocks.append(sparse.eye_array(len(sizes), format="csr")[ids][:, has_effect])
    all_indicators = sparse.hstack(blocks, format="csr")
    indicators, observed = all_indicators[is_observed], data.select_rows(is_observed)
    regressors, outcome = _build_regressors(observed), observed.outcome - observed.outcome.mean()

    # The normal equations are singular if categories are nested, which conjugate gradients tolerate.
    cross = sparse.csr_array(indicators.T @ regressors)
    gram = sparse.block_array([[indicators.T @ indicators, cross], [cross.T, regressors.T @ regressors]], format="csr")
    moments = np.concatenate([indicators.T @ outcome, regressors.T @ outcome])
    solution, _ = cg(gram, moments, rtol=1e-8, M=sparse.diags_array(1 / gram.diagonal().clip(1)))
    effects, slopes = np.split(solution, [indicators.shape[1]])

    offset = all_indicators @ effects
    residuals = outcome - offset[is_observed] - regressors @ slopes
    for ids in level_ids:
        totals, counts = _sum_over_peers(residuals, ids[is_observed], observed.cluster_ids)
        offset[is_observed] += totals / counts.clip(1)
    return offset - offset.mean()


def _build_regressors(data: CausalData) -> FloatArray:
    """Return the intercept, the treatment, the features and, if the sample's size allows it, hinges of the features."""
    features = data.covariates / np.where((sd := data.covariates.std(axis=0, dtype=float)) > 0, sd, np.inf)
    features -= features.mean(axis=0)
    knots = [
        (column, knot)
        for column in features.T
        for knot in np.unique(np.quantile(column, KNOT_QUANTILES, method="lower"))
        if column.min() < knot < column.max()
    ]
    if len(knots) > min(data.row_count / MIN_ROWS_PER_HINGE, MAX_HINGE_VALUES / data.row_count):
        knots = []
    hinges = [np.maximum(column - knot, 0) for column, knot in knots]
    return np.column_stack([np.ones(data.row_count), data.treatment, features, *hinges])


def _compute_peer_share(data: CausalData, ids: IndexArray) -> FloatArray:
    """Return the treated share of each row's peers, minus the overall share."""
    totals, counts = _sum_over_peers(data.treatment - data.treatment.mean(), ids, data.cluster_ids)
    return totals / (counts + PRIOR_ROWS)


def _sum_over_peers(
    values: FloatArray, ids: IndexArray, cluster_ids: IndexArray | None
) -> tuple[FloatArray, IndexArray]:
    """Return the sum and the count over each row's peers: the other rows of its level, which level 0 does not have.

    Rows of the same cluster are not peers, unless the level has no others.
    """
    level_sizes, own_totals, own_sizes = np.bincount(ids)[ids], values, np.ones(len(ids), dtype=np.intp)
    if cluster_ids is not None:
        pair_ids = np.unique(ids * (int(cluster_ids.max()) + 1) + cluster_ids, return_inverse=True)[1]
        pair_sizes = np.bincount(pair_ids)[pair_ids]
        own_totals = np.where(pair_sizes < level_sizes, np.bincount(pair_ids, values)[pair_ids], values)
        own_sizes = np.where(pair_sizes < level_sizes, pair_sizes, 1)
    return np.where(ids > 0, np.bincount(ids, values)[ids] - own_totals, 0), np.where(
        ids > 0, level_sizes - own_sizes, 0
    )
