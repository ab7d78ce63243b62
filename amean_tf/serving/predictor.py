"""Predicts with a run's SavedModel, so that what is scored is what is shipped."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from amean_tf.console import progress_bar
from amean_tf.data.image_set import ImageSet
from amean_tf.data.resizing import resized_batches
from amean_tf.training.run_folder import RunFolder


class Predictor:
    def __init__(self, folder: RunFolder) -> None:
        self.class_names = folder.class_names()
        self._side = folder.config().image_size
        self._model = tf.saved_model.load(str(folder.saved_model))

    def probabilities(self, images: ImageSet) -> Iterator[np.ndarray]:
        """Yields one row an image, holding one batch in memory at a time."""
        serve = self._model.signatures["serving_default"]
        with progress_bar(images.name, len(images), "image") as bar:
            for batch in resized_batches(images.images, self._side, 128 if self._side <= 64 else 8):
                yield from serve(images=tf.constant(batch))["probabilities"].numpy()
                bar.update(len(batch))
