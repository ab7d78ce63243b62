"""The one resize, shared by training, prediction and the exported model."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tensorflow as tf

from amean_tf.data.decoding import decode
from amean_tf.data.image_set import Images


def resize(images: tf.Tensor, side: int) -> tf.Tensor:
    """Stretches uint8 images to a square. Images of that size come back unchanged."""
    resized = tf.image.resize(images, (side, side), antialias=True)
    return tf.saturate_cast(tf.round(resized), tf.uint8)


def resized_batches(images: Images, side: int, batch_size: int = 256) -> Iterator[np.ndarray]:
    def load(image: Path | np.ndarray) -> np.ndarray:
        pixels = decode(image) if isinstance(image, Path) else image
        return pixels if pixels.shape[-3:-1] == (side, side) else resize(pixels, side).numpy()

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for start in range(0, len(images), batch_size):
            batch = images[start : start + batch_size]
            yield (
                load(batch) if isinstance(batch, np.ndarray) else np.stack([*pool.map(load, batch)])
            )


def resized(images: Images, side: int) -> np.ndarray:
    return np.concatenate(list(resized_batches(images, side)))
