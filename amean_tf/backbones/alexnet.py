"""Caffe's AlexNet up to fc7, which is the one that the paper uses."""

from collections.abc import Mapping, Sequence

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from amean_tf.backbones.pretrained import Pretrained
from amean_tf.downloads import Download, fetch
from amean_tf.errors import UserError
from amean_tf.files import cache_folder

WEIGHTS = Download(
    "bvlc_alexnet.npy",
    "https://www.cs.toronto.edu/~guerzhoy/tf_alexnet/bvlc_alexnet.npy",
    244_000_000,
    "1294ef51496c52f2e4879ee3b5e1da22c35d61f3240937491b4469403d5428cc",
)
CROP = 227
_MEAN_RGB = (122.679, 116.669, 104.007)


def _response_norm(maps: tf.Tensor) -> tf.Tensor:
    """Over five neighbouring channels, in Keras's own operations so that it can be saved."""
    squares = keras.ops.pad(keras.ops.square(maps), ((0, 0), (0, 0), (0, 0), (2, 2)))
    nearby = sum(squares[:, :, :, shift : shift + maps.shape[-1]] for shift in range(5))
    return maps * keras.ops.power(nearby * 2e-5 + 1, -0.75)


def load_alexnet(side: int) -> Pretrained:
    if side < CROP:
        raise UserError(f"AlexNet needs an --image_size of at least {CROP}.")
    folder = cache_folder() / "models"
    fetch([WEIGHTS], folder)
    # The file is a pickle, which is safe to open only because its checksum has just matched.
    return convert(np.load(folder / WEIGHTS.name, allow_pickle=True, encoding="latin1").item())


def convert(caffe: Mapping[str, Sequence[np.ndarray]]) -> Pretrained:
    """Takes a kernel and a bias for each layer."""

    def apply(layer: layers.Layer, inputs: tf.Tensor, *weights: np.ndarray) -> tf.Tensor:
        outputs = layer(inputs)
        layer.set_weights(weights)
        return outputs

    def convolution(name: str, maps: tf.Tensor) -> tf.Tensor:
        """Groups are separate layers: on a CPU, Keras runs grouped ones through slow XLA."""
        kernel, bias = caffe[name]
        groups = maps.shape[-1] // kernel.shape[2]
        parts = zip(np.split(kernel, groups, axis=-1), np.split(bias, groups), strict=True)
        outputs = [
            apply(layers.Conv2D(len(b), len(k), padding="same", activation="relu"), part, k, b)
            for part, (k, b) in zip(keras.ops.split(maps, groups, axis=-1), parts, strict=True)
        ]
        return keras.ops.concatenate(outputs, axis=-1)

    images = keras.Input((CROP, CROP, 3))
    kernel, bias = caffe["conv1"]
    # Caffe reads BGR. Reversing the kernel's input channels does the same for RGB.
    x = apply(layers.Conv2D(len(bias), 11, 4, activation="relu"), images, kernel[:, :, ::-1], bias)
    x = layers.MaxPooling2D(3, 2)(_response_norm(x))
    x = layers.MaxPooling2D(3, 2)(_response_norm(convolution("conv2", x)))
    for name in ("conv3", "conv4", "conv5"):
        x = convolution(name, x)
    x = layers.Flatten()(layers.MaxPooling2D(3, 2)(x))
    for name in ("fc6", "fc7"):
        x = layers.Dropout(0.5)(apply(layers.Dense(len(caffe[name][1]), "relu"), x, *caffe[name]))
    centring = layers.Rescaling(1.0, [-mean for mean in _MEAN_RGB])
    return Pretrained(CROP, [centring], [keras.Model(images, x)])
