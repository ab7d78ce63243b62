"""The trained classifier as a plain Keras model, from images to probabilities."""

import keras
import tensorflow as tf

from amean_tf.backbones.base import Backbone
from amean_tf.data.resizing import resize
from amean_tf.networks.layers import never_alone
from amean_tf.networks.network import Network
from amean_tf.training.run_folder import RunFolder


def stored_network(backbone: Backbone, folder: RunFolder) -> Network:
    """Returns the newest checkpoint's network in float32, free of any strategy."""
    network = backbone.new_network(len(folder.class_names()))
    network.load_weights(folder.network_weights())
    return network


class Probabilities(keras.layers.Layer):
    """Resizes, extracts, scales and classifies, exactly as in training."""

    def __init__(self, backbone: Backbone, network: Network) -> None:
        super().__init__()
        self.side = backbone.side
        self.frozen = backbone.frozen
        self.network = network
        self.built = True

    def call(self, images: tf.Tensor) -> tf.Tensor:
        return never_alone(self._classify, resize(images, self.side))

    def _classify(self, rows: tf.Tensor) -> tf.Tensor:
        if self.frozen is not None:
            rows = self.frozen(rows, training=False)
        return tf.nn.softmax(self.network(self.network.scale(rows), training=False).logits)

    def compute_output_spec(self, images: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor((images.shape[0], self.network.example.logits.shape[1]))


def inference_model(backbone: Backbone, network: Network) -> keras.Model:
    """Takes uint8 (N, height, width, 3) of any size."""
    images = keras.Input((None, None, 3), dtype="uint8", name="images")
    return keras.Model(images, Probabilities(backbone, network)(images), name="amean")
