"""Predicts with a run's SavedModel, so that what is scored is what is shipped."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from amean_tf.console import progress_bar
from amean_tf.data.image_set import ImageSet
from amean_tf.data.resizing import resized_batches
from amean_tf.errors import require_path
from amean_tf.training.run_folder import RunFolder


class Predictor:
    """Holds one batch of images in memory at a time."""

    def __init__(self, folder: RunFolder) -> None:
        require_path(folder.saved_model)
        self.class_names = folder.class_names()
        self._side = folder.config().image_size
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
        serve = self._model.signatures[signature]
        with progress_bar(images.name, len(images), "image") as bar:
            for batch in resized_batches(images.images, self._side, 128 if self._side <= 64 else 8):
                yield serve(images=tf.constant(batch))
                bar.update(len(batch))
