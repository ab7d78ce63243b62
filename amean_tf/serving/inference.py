"""The trained classifier as a plain Keras model, from images to probabilities."""

from typing import Any

import keras
import tensorflow as tf

from amean_tf.backbones.base import Backbone
from amean_tf.data.resizing import resize
from amean_tf.networks.layers import never_alone
from amean_tf.networks.network import Network
from amean_tf.networks.weights import assign
from amean_tf.training.run_folder import RunFolder


def stored_network(backbone: Backbone, folder: RunFolder, part: str = "network") -> Network:
    """Returns a run's network in float32, free of any strategy."""
    network = backbone.new_network(len(folder.class_names()), folder.planned())
    assign(network.weights, folder.stored(part))
    return network


class Probabilities(keras.layers.Layer):
    """Resizes, extracts, scales and classifies, exactly as in training."""

    def __init__(self, backbone: Backbone, *networks: Network) -> None:
        super().__init__()
        self.side = backbone.side
        self.frozen = backbone.frozen
        self.networks = list(networks)
        self.built = True

    def call(self, images: tf.Tensor) -> list[tf.Tensor]:
        return never_alone(self._classify, resize(images, self.side))

    def _classify(self, rows: tf.Tensor) -> list[tf.Tensor]:
        if self.frozen is not None:
            rows = self.frozen(rows, training=False)
        return [tf.nn.softmax(n(n.scale(rows), training=False).logits) for n in self.networks]

    def compute_output_spec(self, images: keras.KerasTensor) -> list[Any]:
        return [keras.KerasTensor((images.shape[0], each.classes)) for each in self.networks]


def inference_model(backbone: Backbone, *networks: Network) -> keras.Model:
    """Takes uint8 (N, height, width, 3) of any size. Several networks share the frozen part."""
    images = keras.Input((None, None, 3), dtype="uint8", name="images")
    outputs = Probabilities(backbone, *networks)(images)
    return keras.Model(images, outputs if len(networks) > 1 else outputs[0], name="amean")
