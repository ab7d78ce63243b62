"""The trained part of a photo backbone: its unfrozen layers, a bottleneck and a linear head."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from amean_tf.config import Config
from amean_tf.networks.discriminator import Discriminator
from amean_tf.networks.layers import Stack, dense_block, dropout, logits_layer
from amean_tf.networks.network import Network


class CentralCrop(keras.layers.Layer):
    """Takes square uint8 images and gives floats in 0..255."""

    def __init__(self, side: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.side = side

    def call(self, images: tf.Tensor) -> tf.Tensor:
        return self.unrolled(images)

    def unrolled(self, images: Any, apply: object = None) -> Any:
        start = (images.shape[1] - self.side) // 2
        window = slice(start, start + self.side)
        return keras.ops.cast(images[:, window, window], self.compute_dtype)


class Pool(keras.layers.Layer):
    """Gives one vector an image: the class token, or the mean over positions."""

    def __init__(self, class_token: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.class_token = class_token

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return self.unrolled(inputs)

    def unrolled(self, inputs: Any, apply: object = None) -> Any:
        if self.class_token and len(inputs.shape) == 3:
            return inputs[:, 0]
        positions = tuple(range(1, len(inputs.shape) - 1))
        return keras.ops.mean(inputs, positions) if positions else inputs


def _empty_copy(stage: keras.layers.Layer) -> keras.layers.Layer:
    if isinstance(stage, keras.Model):
        return keras.models.clone_model(stage)
    return stage.from_config(stage.get_config())


class PhotoNetwork(Network):
    """Trains copies of the `pretrained` stages. With `crop` the rows are pixels, else features."""

    def __init__(
        self,
        row_spec: tf.TensorSpec,
        pretrained: Sequence[keras.layers.Layer],
        classes: int,
        config: Config,
        crop: int | None = None,
        early: int = 0,
    ) -> None:
        """The first `early` stages lead to the map whose style MCDA mixes."""
        copies = Stack(*map(_empty_copy, pretrained))
        # VAT perturbs pixels in -1..1, and the pretrained stages take 0..255.
        to_pixels = [keras.layers.Rescaling(127.5, 127.5), CentralCrop(crop)] if crop else []
        bottleneck = [keras.layers.UnitNormalization(), *dense_block(256)]
        extractor = Stack(*to_pixels, *copies.stages, *bottleneck)
        classifier = Stack(*dropout(config.dropout), logits_layer(classes))
        style_depth = len(to_pixels) + early if early or not crop else None
        super().__init__(extractor, classifier, row_spec, style_depth)
        for copy, original in zip(copies.stages, pretrained, strict=True):
            copy.set_weights(original.get_weights())
        # An extractor often arrives frozen. Keras passes the flag down only when it changes.
        copies.trainable = False
        copies.trainable = True
        self._pretrained_ids = frozenset(map(id, copies.trainable_weights))

    def scale(self, rows: tf.Tensor) -> tf.Tensor:
        return (
            super().scale(rows)
            if self.row_spec.dtype == tf.uint8
            else keras.ops.cast(rows, "float32")
        )

    def vat_unit(self, inputs: tf.Tensor) -> tf.Tensor:
        if self.row_spec.dtype == tf.uint8:
            return super().vat_unit(inputs)
        axes = list(range(1, len(inputs.shape)))
        return tf.sqrt(tf.reduce_sum(tf.square(inputs), axes, keepdims=True))

    def weight_groups(self) -> dict[str, list[keras.Variable]]:
        groups: dict[str, list[keras.Variable]] = {"network": []}
        for weight in self.trainable_weights:
            group = "pretrained" if id(weight) in self._pretrained_ids else "network"
            groups.setdefault(group, []).append(weight)
        return groups

    def new_discriminator(self, clusters: int = 0, tests: int = 1) -> Discriminator:
        return Discriminator([*dense_block(1024), *dense_block(1024)], False, clusters, tests)
