"""Independent random streams for each purpose, so that any two cells are compared on common random numbers."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """Stream numbers. Stored results depend on them: append new ones, and never renumber."""

    COVARIATES = 0
    TREATMENT = 1
    NOISE = 2
    CONFOUNDER = 3
    SPLIT = 4
    OUTCOME_NETWORK = 5
    PROPENSITY_NETWORK = 6
    CLUSTERS = 20
    RESPONSE = 21
    POLICY = 22


@dataclass(frozen=True)
class RandomStreams:
    """The random streams of the replication `index` under `seed`."""

    seed: int
    index: int = 0

    def create_generator(self, stream: Stream = Stream.COVARIATES, *subkeys: int) -> np.random.Generator:
        """Return a generator at the start of `stream`. `subkeys` distinguish its restarts, repeats or folds."""
        spawn_key = (self.index, int(stream), *subkeys)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=spawn_key))
