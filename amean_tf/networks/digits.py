"""The paper's two networks for small images (Tables 2 and 3)."""

import keras
from keras.layers import Dropout

from amean_tf.networks.discriminator import Discriminator
from amean_tf.networks.layers import ConvBlock, Stack, dense_block, logits_layer
from amean_tf.networks.network import Network, pixel_spec


class Backbone1(Network):
    """After LeNet."""

    def __init__(self, classes: int, side: int) -> None:
        extractor = Stack(
            ConvBlock(64, 5, "valid", pool=True),
            Dropout(0.5),
            ConvBlock(50, 5, "valid", pool=True),
            Dropout(0.5),
            keras.layers.Flatten(),
        )
        classifier = Stack(
            *dense_block(100), Dropout(0.5), *dense_block(100), logits_layer(classes)
        )
        super().__init__(extractor, classifier, pixel_spec(side))

    def new_discriminator(self, k: int) -> Discriminator:
        return Discriminator(dense_block(100), k, reads_logits=False)


class Backbone2(Network):
    """After VADA's network, with instance normalisation of the input."""

    def __init__(self, classes: int, side: int) -> None:
        def three_convolutions(pool: bool) -> list[ConvBlock]:
            return [ConvBlock(64, 3, "same", leak=0.1, pool=pool and n == 2) for n in range(3)]

        extractor = Stack(
            keras.layers.GroupNormalization(-1, epsilon=1e-5, center=False, scale=False),
            *three_convolutions(pool=True),
            Dropout(0.5),
            *three_convolutions(pool=True),
            Dropout(0.5),
        )
        classifier = Stack(
            *three_convolutions(pool=False),
            keras.layers.GlobalAveragePooling2D(),
            logits_layer(classes),
        )
        super().__init__(extractor, classifier, pixel_spec(side))

    def new_discriminator(self, k: int) -> Discriminator:
        return Discriminator(dense_block(100, norm=False), k, reads_logits=True)
