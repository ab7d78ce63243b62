"""Batches as a function of (seed, step), so that a resumed run draws the same ones."""

from typing import NamedTuple

import numpy as np

from amean_tf.config import Config
from amean_tf.data.augmentation import shift_and_flip
from amean_tf.data.task import TrainingData


class Batch(NamedTuple):
    """Equal numbers of source and target rows. `clusters` are discovered, never true domains."""

    source: np.ndarray
    labels: np.ndarray
    target: np.ndarray
    clusters: np.ndarray


class Sampler:
    def __init__(self, config: Config, data: TrainingData) -> None:
        self._config = config
        self._data = data
        self.set_clusters(np.zeros(len(data.target), np.int32))

    def set_clusters(self, clusters: np.ndarray) -> None:
        self._clusters = clusters.astype(np.int32)
        self._by_cluster = np.argsort(clusters, kind="stable")
        self._sizes = np.unique(clusters, return_counts=True)[1]
        self._starts = np.cumsum(self._sizes) - self._sizes

    def batch(self, step: int, shard: int = 0, shards: int = 1) -> Batch:
        """Returns one replica's share. The whole batch is the same for any number of shards."""
        random = np.random.default_rng([self._config.seed, step])
        half = self._config.batch_size // 2
        source_rows = random.integers(len(self._data.source.rows), size=half)
        if self._config.target_sampling == "balanced":
            # Whichever clusters come first in the permutation take the remainder.
            drawn = np.resize(random.permutation(len(self._sizes)), half)
            target_rows = self._by_cluster[
                self._starts[drawn] + random.integers(self._sizes[drawn])
            ]
        else:
            target_rows = random.integers(len(self._clusters), size=half)
        mine = np.split(np.arange(half), shards)[shard]
        source, labels = (part[source_rows[mine]] for part in self._data.source)
        target = self._data.target[target_rows[mine]]
        if self._config.augment == "standard":
            draws = random.random((2, half, 3))[:, mine]
            source, target = shift_and_flip(source, draws[0]), shift_and_flip(target, draws[1])
        return Batch(source, labels, target, self._clusters[target_rows[mine]])
