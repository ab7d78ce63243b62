"""What the meta-learner reads: each target image, joined with the network's view of it."""

from collections.abc import Sequence

import numpy as np
from sklearn.preprocessing import normalize

from amean_tf.data.resizing import resized
from amean_tf.data.task import TrainingData
from amean_tf.networks.network import Network

IMAGE_SIDE = 16
# Shares of the variance for image, features and logits. Ten logits with a third of it would
# fill the code on their own, and the clusters would be classes.
SHARES = (0.5, 0.4, 0.1)


def _unit_vectors(rows: np.ndarray) -> np.ndarray:
    return normalize(rows.reshape(len(rows), -1, rows.shape[-1]).mean(axis=1, dtype=np.float32))


def _nearest_classes(data: TrainingData, vectors: np.ndarray) -> np.ndarray:
    source, labels = _unit_vectors(data.source.rows), data.source.labels
    source -= source.mean(axis=0)
    means = normalize([source[labels == label].mean(axis=0) for label in np.unique(labels)])
    return ((vectors - vectors.mean(axis=0)) @ means.T).argmax(axis=1)


class MetaInputs:
    """Cached features take the image's place.

    Those cluster by class, so each is centred within its group: the images whose nearest source
    class is the same. Pixels form one group.
    """

    def __init__(self, network: Network, data: TrainingData) -> None:
        self._network = network
        self._target = target = data.target
        if target.dtype == np.uint8:
            self._images = resized(target, IMAGE_SIDE).reshape(len(target), -1)
            self._groups = np.zeros(len(target), np.int64)
        else:
            self._images = _unit_vectors(target)
            self._groups = _nearest_classes(data, self._images)
        self._widths = [self._images.shape[1], *(part.shape[1] for part in network.example)]
        self.width = sum(self._widths)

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

    def _blocks(self, rows: np.ndarray) -> list[np.ndarray]:
        images = self._images[rows].astype(np.float32)
        return [images, *self._network.infer(self._target[rows])] if self._feedback else [images]

    def _join(self, blocks: Sequence[np.ndarray], groups: np.ndarray) -> np.ndarray:
        """Without feedback its columns are zero, so that one autoencoder serves every fit."""
        scaled = np.hstack(
            [(b - m[groups]) * s for b, m, s in zip(blocks, self._means, self._scales, strict=True)]
        )
        return np.pad(scaled, ((0, 0), (0, self.width - scaled.shape[1])))
