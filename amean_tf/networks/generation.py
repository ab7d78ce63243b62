"""The generator and the critic of Generate To Adapt. Its authors' `width` is 64."""

import keras
import tensorflow as tf

from amean_tf.networks.layers import BatchNorm, ConvBlock, Stack, logits_layer

DRAWN_SIDE = 32


class Generator(Stack):
    """Draws images in -1..1 from vectors."""

    def __init__(self, width: int, side: int) -> None:
        def doubling(filters: int) -> keras.layers.Layer:
            return keras.layers.Conv2DTranspose(filters, 4, 2, "same", use_bias=False)

        # On a 1 x 1 map, the first transposed convolution is a dense layer.
        stages = [keras.layers.Dense(32 * width, use_bias=False), keras.layers.Reshape((2, 2, -1))]
        for filters in (4 * width, 2 * width, width, 3):
            stages += [BatchNorm(), keras.layers.ReLU(), doubling(filters)]
        stages.append(keras.layers.Activation("tanh", dtype="float32"))
        if side != DRAWN_SIDE:
            stages.append(keras.layers.Resizing(side, side, dtype="float32"))
        super().__init__(*stages)


class Critic(keras.Model):
    """Gives an image one logit for being a real one, and class logits."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.trunk = Stack(
            *(ConvBlock(n * width, 3, "same", leak=0.2, pool=True) for n in (1, 2, 4)),
            ConvBlock(2 * width, 3, "same", leak=0.2),
            keras.layers.GlobalMaxPooling2D(),
        )
        self.real_head = logits_layer(1)
        self.class_head = logits_layer(classes)

    def call(self, images: tf.Tensor, training: bool | None = None) -> tuple[tf.Tensor, tf.Tensor]:
        hidden = self.trunk(images, training=training)
        return self.real_head(hidden)[:, 0], self.class_head(hidden)
