"""What the meta-learner reads: each target image, joined with the network's view of it."""

from collections.abc import Sequence

import numpy as np

from amean_tf.data.resizing import resized
from amean_tf.data.rows import chunks_of
from amean_tf.data.task import TrainingData
from amean_tf.discovery.descriptors import nearest_classes, unit_vectors
from amean_tf.networks.network import Network

IMAGE_SIDE = 16
# Shares of the variance for image, features and logits. Ten logits with a third of it would
# fill the code on their own, and the clusters would be classes.
SHARES = (0.5, 0.4, 0.1)


class MetaInputs:
    """Cached features take the image's place.

    Those cluster by class, so each is centred within its group: the images whose nearest source
    class is the same. Pixels form one group.
    """

    def __init__(self, network: Network, data: TrainingData) -> None:
        self._network = network
        self._target = target = data.target
        self._are_pixels = target.dtype == np.uint8
        self._groups = np.zeros(len(target), int) if self._are_pixels else nearest_classes(data)
        blocks = [self._images(np.arange(1)), *network.example]
        self.width = sum(block.shape[1] for block in blocks)

    def calibrate(self, rows: np.ndarray, feedback: bool) -> np.ndarray:
        """Sets the centre and scale of each block from these rows, and returns their vectors."""
        self._feedback = feedback
        blocks, groups = self._blocks(rows), self._groups[rows]
        self._means, self._scales = [], []
        for share, block in zip(SHARES if feedback else (1.0,), blocks, strict=True):
            means = np.tile(block.mean(axis=0), (self._groups.max() + 1, 1))
            for group in np.unique(groups):
                means[group] = block[groups == group].mean(axis=0)
            variance = float(np.square(block - means[groups]).mean(axis=0).sum())
            self._means.append(means)
            self._scales.append(float(np.sqrt(share * self.width / max(variance, 1e-6))))
        return self._join(blocks, groups)

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._join(self._blocks(rows), self._groups[rows])

    def _images(self, rows: np.ndarray) -> np.ndarray:
        if not self._are_pixels:
            return unit_vectors(self._target, rows)
        small = [resized(chunk, IMAGE_SIDE) for chunk in chunks_of(self._target, rows)]
        return np.concatenate(small).reshape(len(rows), -1).astype(np.float32)

    def _blocks(self, rows: np.ndarray) -> list[np.ndarray]:
        if not self._feedback:
            return [self._images(rows)]
        outputs = [self._network.infer(chunk) for chunk in chunks_of(self._target, rows)]
        return [self._images(rows), *map(np.concatenate, zip(*outputs, strict=True))]

    def _join(self, blocks: Sequence[np.ndarray], groups: np.ndarray) -> np.ndarray:
        """Without feedback its columns are zero, so that one autoencoder serves every fit."""
        scaled = np.hstack(
            [(b - m[groups]) * s for b, m, s in zip(blocks, self._means, self._scales, strict=True)]
        )
        return np.pad(scaled, ((0, 0), (0, self.width - scaled.shape[1])))
