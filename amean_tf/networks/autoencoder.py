"""The meta-learner's weights: the encoder U1, the decoder U2 and k centroids (Table 1)."""

import keras
import tensorflow as tf

from amean_tf.networks.layers import Stack


def _perceptron(*widths: int) -> Stack:
    # The last layer is linear: a narrow ReLU code dies, and inputs can be negative.
    hidden = [keras.layers.Dense(width, "relu", dtype="float32") for width in widths[:-1]]
    return Stack(*hidden, keras.layers.Dense(widths[-1], dtype="float32"))


class Autoencoder(keras.Model):
    def __init__(self, width: int, k: int) -> None:
        super().__init__(dtype="float32")
        self.encoder = _perceptron(500, 1000, k)
        self.decoder = _perceptron(1000, 1000, width)
        self.centroids = self.add_weight(shape=(k, k), initializer="zeros", name="centroids")
        self(tf.zeros((1, width)))

    def call(self, inputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the codes and the reconstruction."""
        codes = self.encoder(inputs)
        return codes, self.decoder(codes)
