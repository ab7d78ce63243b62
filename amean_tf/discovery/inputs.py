"""What the meta-learner reads: each target image, joined with the network's view of it."""

from collections.abc import Sequence

import numpy as np

from amean_tf.data.resizing import resized
from amean_tf.networks.network import Network

IMAGE_SIDE = 16
# Shares of the variance for image, features and logits. Ten logits with a third of it would
# fill the code on their own, and the clusters would be classes.
SHARES = (0.5, 0.4, 0.1)


class MetaInputs:
    def __init__(self, network: Network, target: np.ndarray) -> None:
        self._network = network
        self._target = target
        self._images = resized(target, IMAGE_SIDE).reshape(len(target), -1)
        self._widths = [self._images.shape[1], *(part.shape[1] for part in network.example)]
        self.width = sum(self._widths)

    def calibrate(self, rows: np.ndarray, feedback: bool) -> np.ndarray:
        """Sets the scale of each block from these rows, and returns their vectors."""
        self._feedback = feedback
        blocks = self._blocks(rows)
        self._means = [block.mean(axis=0) for block in blocks]
        shares = SHARES if feedback else (1.0,)
        self._scales = [
            float(np.sqrt(share * self.width / max(float(block.var(axis=0).sum()), 1e-6)))
            for share, block in zip(shares, blocks, strict=True)
        ]
        return self._join(blocks)

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._join(self._blocks(rows))

    def _blocks(self, rows: np.ndarray) -> list[np.ndarray]:
        images = self._images[rows].astype(np.float32)
        return [images, *self._network.infer(self._target[rows])] if self._feedback else [images]

    def _join(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        """Without feedback its columns are zero, so that one autoencoder serves every fit."""
        scaled = np.hstack(
            [(b - m) * s for b, m, s in zip(blocks, self._means, self._scales, strict=True)]
        )
        return np.pad(scaled, ((0, 0), (0, self.width - scaled.shape[1])))
