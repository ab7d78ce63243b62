"""The extractor F and the classifier C: the part of a method that is kept."""

from functools import cached_property
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from amean_tf.networks.discriminator import Discriminator


class Outputs(NamedTuple):
    features: Any
    logits: Any


class Network(keras.Model):
    """Takes rows that `scale` has made ready. VAT perturbs them at that point."""

    inference_batch = 128

    def __init__(
        self, extractor: keras.Model, classifier: keras.Model, row_spec: tf.TensorSpec
    ) -> None:
        super().__init__()
        self.extractor = extractor
        self.classifier = classifier
        self.row_spec = row_spec
        self.example = self(self.scale(tf.ones((2, *row_spec.shape[1:]), row_spec.dtype)))

    def scale(self, rows: tf.Tensor) -> tf.Tensor:
        return tf.cast(rows, tf.float32) / 127.5 - 1

    def new_discriminator(self, k: int) -> Discriminator:
        raise NotImplementedError

    def call(self, inputs: tf.Tensor, training: bool | None = None) -> Outputs:
        features = self.extractor(inputs, training=training)
        logits = self.classifier(features, training=training)
        width = int(np.prod(features.shape[1:]))
        return Outputs(tf.reshape(features, (-1, width)), logits)

    def infer(self, rows: np.ndarray) -> Outputs:
        """Returns float32 arrays, in inference mode."""
        size = self.inference_batch
        parts = [self._infer(rows[start : start + size]) for start in range(0, len(rows), size)]
        return Outputs(*(np.concatenate(part) for part in zip(*parts, strict=True)))

    @cached_property
    def _infer(self) -> Any:
        @tf.function(input_signature=[self.row_spec], autograph=False)
        def infer(rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            features, logits = self(self.scale(rows), training=False)
            return tf.cast(features, tf.float32), logits

        return infer
