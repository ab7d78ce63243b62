"""The trained classifier as a plain Keras model, from images to probabilities."""

from typing import Any

import keras
import tensorflow as tf

from amean_tf.data.resizing import resize
from amean_tf.networks.backbones import new_network
from amean_tf.networks.network import Network
from amean_tf.training.run_folder import NETWORK_WEIGHTS, RunFolder


def stored_network(folder: RunFolder) -> Network:
    """Returns the newest checkpoint's network in float32, free of any strategy."""
    network = new_network(folder.config(), len(folder.class_names()))
    network.load_weights(folder.checkpoints()[-1] / NETWORK_WEIGHTS)
    return network


class Probabilities(keras.layers.Layer):
    """Resizes, scales and classifies, exactly as in training."""

    def __init__(self, network: Network, side: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.network = network
        self.side = side

    def call(self, images: tf.Tensor) -> tf.Tensor:
        inputs = self.network.scale(resize(images, self.side))
        return tf.nn.softmax(self.network(inputs, training=False).logits)


def inference_model(network: Network, side: int) -> keras.Model:
    """Takes uint8 (N, height, width, 3) of any size."""
    images = keras.Input((None, None, 3), dtype="uint8", name="images")
    return keras.Model(images, Probabilities(network, side)(images), name="amean")
