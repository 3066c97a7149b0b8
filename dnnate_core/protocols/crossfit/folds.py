"""The split of a sample into folds, and the limits on their sizes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dnnate_core.array_types import BoolArray, IndexArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.errors import FitError

FOLD_COUNT = 5
# With fewer rows in an arm, some half of a fold would contain none.
MIN_ARM_SIZE = 2 * FOLD_COUNT
MIN_ARM_CLUSTERS = 3  # With fewer, a training set could hold one cluster of an arm, or none.
# These limits on a training set bound the memory of a fit. Every row is still scored.
MAX_TRAINING_ROWS, MAX_TRAINING_VALUES = 200_000, 30_000_000


def check_arm_sizes(data: CausalData) -> None:
    """Raise `FitError` if too few rows or clusters have an outcome to fill the folds."""
    observed = data.select_observed()
    for arm, name in ((1, "treated"), (0, "control")):
        counts = {"rows": (int(np.sum(observed.treatment == arm)), MIN_ARM_SIZE)}
        if observed.cluster_ids is not None:
            counts["clusters"] = len(np.unique(observed.cluster_ids[observed.treatment == arm])), MIN_ARM_CLUSTERS
        for noun, (count, minimum) in counts.items():
            if count < minimum:
                raise FitError(
                    f"The {name} arm is too small: cross-fitting needs {minimum} {noun} in it, and it has {count}."
                )
    if observed.cluster_ids is not None and (count := len(np.unique(observed.cluster_ids))) < 2 * FOLD_COUNT:
        raise FitError(f"Cross-fitting needs {2 * FOLD_COUNT} clusters, and the sample has {count}.")


def count_repeats(row_count: int) -> int:
    """Return how many times the split is drawn. A single split has a high variance in a small sample."""
    return 5 if row_count < 1000 else 3 if row_count < 4000 else 1


@dataclass(frozen=True)
class Fold:
    """Each half of the held-out rows is the validation set of the model that scores the other half.

    So validation takes no training rows. `training`, `validation_sets` and `scored_sets` index into `rows`.
    """

    rows: IndexArray  # Indices in the sample: the training rows, then the held-out rows.
    training: slice | IndexArray
    validation_sets: tuple[IndexArray, ...]
    scored_sets: tuple[IndexArray, ...]  # For each validation set, the other half.

    def restrict(self, is_eligible: BoolArray) -> Fold:
        """Return this fold with only the rows of the sample's mask `is_eligible` in training and validation."""
        if (mask := is_eligible[self.rows]).all():
            return self
        training, *validation_sets = (
            rows[mask[rows]] for rows in (np.arange(len(mask))[self.training], *self.validation_sets)
        )
        return replace(self, training=training, validation_sets=tuple(validation_sets))


def split_folds(data: CausalData, column_count: int, rng: np.random.Generator) -> Iterator[Fold]:
    """Yield FOLD_COUNT folds, stratified by arm and by whether the outcome is observed. No cluster is divided."""
    shuffled_indices, half_ids = (
        _assign_rows(data, rng) if data.cluster_ids is None else _assign_clusters(data, data.cluster_ids, rng)
    )
    max_rows = min(MAX_TRAINING_ROWS, MAX_TRAINING_VALUES // column_count)
    for fold_id in range(FOLD_COUNT):
        training = rng.permutation(shuffled_indices[half_ids % FOLD_COUNT != fold_id])[:max_rows]
        first, second = (rng.permutation(shuffled_indices[half_ids == i]) for i in (fold_id, fold_id + FOLD_COUNT))
        halves = np.split(len(training) + np.arange(len(first) + len(second)), [len(first)])
        validation_sets = tuple(half[: max_rows // 8] for half in halves)
        rows = np.concatenate([training, first, second])
        yield Fold(rows, slice(len(training)), validation_sets, tuple(halves[::-1]))


def _assign_rows(data: CausalData, rng: np.random.Generator) -> tuple[IndexArray, IndexArray]:
    """Return the indices of the rows in a random order, and the half of a fold that each belongs to."""
    strata = data.treatment + 2 * ~data.is_observed
    indices = np.concatenate([rng.permutation(np.flatnonzero(strata == stratum)) for stratum in np.unique(strata)])
    return indices, np.arange(data.row_count) % (2 * FOLD_COUNT)


def _assign_clusters(
    data: CausalData, cluster_ids: IndexArray, rng: np.random.Generator
) -> tuple[IndexArray, IndexArray]:
    """Like `_assign_rows`. Clusters are ordered by arm and roughly by size, so that the folds are alike."""
    _, cluster_indices, sizes = np.unique(cluster_ids, return_inverse=True, return_counts=True)
    has_controls, has_treated = (
        np.bincount(cluster_indices, data.is_observed & (data.treatment == arm)) > 0 for arm in (0, 1)
    )
    # Controls only, both arms, treated only, no outcomes: the clusters of each arm are consecutive.
    strata = np.select([has_controls & has_treated, has_controls, has_treated], [1, 0, 2], 3)
    order = np.lexsort((sizes * rng.lognormal(0, 0.5, len(sizes)), strata))
    return np.arange(data.row_count), np.argsort(order)[cluster_indices] % (2 * FOLD_COUNT)
