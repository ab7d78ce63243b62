"""The extractor F and the classifier C: the part of a method that is kept."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from amean_tf.data.rows import Rows, chunks_of
from amean_tf.networks.discriminator import Discriminator
from amean_tf.networks.edges import edges
from amean_tf.networks.layers import Stack, never_alone
from amean_tf.parallel import pieces


def pixel_spec(side: int) -> tf.TensorSpec:
    return tf.TensorSpec((None, side, side, 3), tf.uint8)


def scaled_pixels(images: Any, as_edges: bool) -> Any:
    centred = keras.ops.cast(images, "float32") / 127.5 - 1
    return edges(centred) if as_edges else centred


class Outputs(NamedTuple):
    features: Any
    logits: Any


class Network(keras.Model):
    """Takes rows that `scale` has made ready. VAT perturbs them at that point."""

    def __init__(
        self,
        extractor: Stack,
        classifier: Stack,
        row_spec: tf.TensorSpec,
        style_depth: int | None = None,
        sees_edges: bool = False,
    ) -> None:
        """`style_depth` stages of the extractor lead to its early map, if it has one."""
        super().__init__()
        self.extractor = extractor
        # Its stages are called one by one, which builds them but not the whole.
        extractor.built = True
        self.classifier = classifier
        self.row_spec = row_spec
        self.style_depth = style_depth
        self.sees_edges = sees_edges
        self.example = self(self._example_inputs())
        self.classes = self.example.logits.shape[1]

    def _example_inputs(self) -> tf.Tensor:
        return self.scale(tf.ones((2, *self.row_spec.shape[1:]), self.row_spec.dtype))

    def has_early_map(self) -> bool:
        """Pooled features and a transformer's tokens are no map, so they cannot be restyled."""
        seen = []

        def note(maps: tf.Tensor) -> tf.Tensor:
            seen.append(maps)
            return maps

        self(self._example_inputs(), training=False, restyle=note)
        return bool(seen)

    def scale(self, rows: tf.Tensor) -> tf.Tensor:
        return scaled_pixels(rows, self.sees_edges)

    def vat_unit(self, inputs: tf.Tensor) -> tf.Tensor:
        """The length that VAT's radius is a multiple of."""
        return tf.constant(1.0)

    def weight_groups(self) -> dict[str, list[keras.Variable]]:
        return {"network": self.trainable_weights}

    def new_discriminator(self, clusters: int = 0, tests: int = 1) -> Discriminator:
        raise NotImplementedError

    def call(
        self,
        inputs: tf.Tensor,
        training: bool | None = None,
        restyle: Callable[[tf.Tensor], tf.Tensor] | None = None,
    ) -> Outputs:
        features = inputs
        for depth, stage in enumerate(self.extractor.stages):
            if restyle and depth == self.style_depth and len(features.shape) == 4:
                features = restyle(features)
            features = stage(features, training=training)
        logits = self.classifier(features, training=training)
        width = int(np.prod(features.shape[1:]))
        return Outputs(tf.reshape(features, (-1, width)), logits)

    def infer(self, rows: Rows) -> Outputs:
        """Returns float32 arrays, in inference mode."""
        size = 128 if np.prod(rows.shape[1:]) < 10_000 else 16
        parts = [*map(self._infer, pieces(rows, size))]
        return Outputs(*(np.concatenate(part) for part in zip(*parts, strict=True)))

    def logits(self, rows: Rows, places: np.ndarray) -> np.ndarray:
        return np.concatenate([self.infer(chunk).logits for chunk in chunks_of(rows, places)])

    def classify(self, rows: Rows, places: np.ndarray) -> np.ndarray:
        chunks = chunks_of(rows, places)
        return np.concatenate([self.infer(chunk).logits.argmax(axis=1) for chunk in chunks])

    @cached_property
    def _infer(self) -> Any:
        @tf.function(input_signature=[self.row_spec], autograph=False)
        def infer(rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            features, logits = never_alone(lambda x: self(self.scale(x), training=False), rows)
            return tf.cast(features, tf.float32), logits

        return infer
