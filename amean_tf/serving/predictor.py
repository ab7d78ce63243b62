"""Predicts with a run's SavedModel, so that what is scored is what is shipped."""

import dataclasses
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from amean_tf.console import progress_bar
from amean_tf.data.image_set import ImageSet
from amean_tf.data.resizing import resized_batches
from amean_tf.training.run_folder import RunFolder
from amean_tf.training.strategy import mixed_precision


class Predictor:
    """Holds a few batches of images in memory at a time."""

    def __init__(self, folder: RunFolder, precision: str = "") -> None:
        """`precision` is for a frozen backbone, and by default the run's, as in its scores."""
        folder.require_model()
        self.class_names = folder.class_names()
        config = folder.config()
        precision = precision if config.caches_features else "float32"
        self._config = dataclasses.replace(config, precision=precision or config.precision)
        self._model = tf.saved_model.load(str(folder.saved_model))

    def probabilities(self, images: ImageSet) -> Iterator[np.ndarray]:
        """Yields one row an image."""
        for answers in self._answers(images, "serving_default"):
            yield from answers["probabilities"].numpy()

    def classes(self, images: ImageSet) -> list[np.ndarray]:
        """Returns the model's class ids, and then the source-only model's if the run has one."""
        compares = "side_by_side" in self._model.signatures
        keys = ["probabilities", *["source_only"] * compares]
        answers = self._answers(images, "side_by_side" if compares else "serving_default")
        return list(np.hstack([[np.argmax(batch[k], axis=1) for k in keys] for batch in answers]))

    def _answers(self, images: ImageSet, signature: str) -> Iterator[dict[str, tf.Tensor]]:
        serve, side = self._model.signatures[signature], self._config.image_size
        with progress_bar(images.name, len(images), "image") as bar:
            for batch in resized_batches(images.images, side, 128 if side <= 64 else 8):
                with mixed_precision(self._config):
                    answers = serve(images=tf.constant(batch))
                yield answers
                bar.update(len(batch))
