"""The extractor F and the classifier C: the part of a method that is kept."""

from functools import cached_property
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from amean_tf.networks.discriminator import Discriminator
from amean_tf.networks.layers import never_alone


def pixel_spec(side: int) -> tf.TensorSpec:
    return tf.TensorSpec((None, side, side, 3), tf.uint8)


class Outputs(NamedTuple):
    features: Any
    logits: Any


class Network(keras.Model):
    """Takes rows that `scale` has made ready. VAT perturbs them at that point."""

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

    def vat_unit(self, inputs: tf.Tensor) -> tf.Tensor:
        """The length that VAT's radius is a multiple of."""
        return tf.constant(1.0)

    def weight_groups(self) -> dict[str, list[keras.Variable]]:
        return {"network": self.trainable_weights}

    def new_discriminator(self, k: int) -> Discriminator:
        raise NotImplementedError

    def call(self, inputs: tf.Tensor, training: bool | None = None) -> Outputs:
        features = self.extractor(inputs, training=training)
        logits = self.classifier(features, training=training)
        width = int(np.prod(features.shape[1:]))
        return Outputs(tf.reshape(features, (-1, width)), logits)

    def infer(self, rows: np.ndarray) -> Outputs:
        """Returns float32 arrays, in inference mode."""
        size = 128 if rows[0].size < 10_000 else 16
        parts = [self._infer(rows[start : start + size]) for start in range(0, len(rows), size)]
        return Outputs(*(np.concatenate(part) for part in zip(*parts, strict=True)))

    @cached_property
    def _infer(self) -> Any:
        @tf.function(input_signature=[self.row_spec], autograph=False)
        def infer(rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            features, logits = never_alone(lambda x: self(x, training=False), self.scale(rows))
            return tf.cast(features, tf.float32), logits

        return infer
