"""The random changes of --augment=strong. They run in the graph, on pixels in 0..1."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf


class Dice:
    """Draws numbers for each image of a batch, from one stateless seed."""

    def __init__(self, seed: tf.Tensor, count: tf.Tensor) -> None:
        self._seed, self._count, self._thrown = seed, count, 0

    def between(self, low: float, high: float, shape: Sequence[int] = (1, 1, 1)) -> tf.Tensor:
        self._thrown += 1
        seed = self._seed + tf.constant([self._thrown, 0], tf.int64)
        return tf.random.stateless_uniform((self._count, *shape), seed, low, high)

    def field(self, cells: int, side: int, channels: int = 3) -> tf.Tensor:
        """Smooth noise in -1..1."""
        return tf.image.resize(self.between(-1, 1, (cells, cells, channels)), (side, side))


def flip(images: tf.Tensor, dice: Dice) -> tf.Tensor:
    return tf.reverse(images, [2])


def stroke(images: tf.Tensor, dice: Dice) -> tf.Tensor:
    """Thickens or thins lines."""
    grown, shrunk = (sign * tf.nn.max_pool2d(sign * images, 3, 1, "SAME") for sign in (1, -1))
    amount = dice.between(-0.8, 0.8)
    return images + tf.abs(amount) * (tf.where(amount > 0, grown, shrunk) - images)


def clutter(images: tf.Tensor, dice: Dice) -> tf.Tensor:
    """Lets pieces of the subject, upside down, reach in from the sides as neighbours do."""
    side = images.shape[1]
    pieces = tf.roll(tf.reverse(images, [1]), side // 2, axis=2)
    pieces -= tf.reduce_mean(images[:, :, :1], axis=1, keepdims=True)
    place = tf.linspace(0.0, 1.0, side)[:, None]
    left, right = place < dice.between(0.05, 0.25), place > dice.between(0.75, 0.95)
    return images + tf.where(left | right, pieces, 0.0)


def warp(images: tf.Tensor, dice: Dice) -> tf.Tensor:
    """Rotates, shears, zooms, stretches and shifts."""
    side = images.shape[1]
    angle, shear, zoom, stretch, right, down = tf.unstack(dice.between(-1, 1, (6,)), axis=1)
    cos, sin, shear = tf.cos(0.25 * angle), tf.sin(0.25 * angle), 0.25 * shear
    tall, wide = tf.exp(0.3 * zoom), tf.exp(0.3 * zoom + 0.4 * stretch)
    centre, entries = (side - 1) / 2, []
    for x, y, shift in (
        (wide * cos, wide * (shear * cos - sin), 0.09 * right),
        (tall * sin, tall * (shear * sin + cos), 0.07 * down),
    ):
        entries += [x, y, centre * (1 - x - y) + side * shift]
    warped = tf.raw_ops.ImageProjectiveTransformV3(
        images=images,
        transforms=tf.pad(tf.stack(entries, axis=1), ((0, 0), (0, 2))),
        output_shape=(side, side),
        fill_value=0.0,
        interpolation="BILINEAR",
        fill_mode="NEAREST",
    )
    return tf.ensure_shape(warped, images.shape)


def backdrop(images: tf.Tensor, dice: Dice) -> tf.Tensor:
    """The difference from a mottled background, which can also invert any channel."""
    side = images.shape[1]
    ground = dice.between(0, 1, (1, 1, 3)) + 0.25 * dice.field(4, side)
    ground += dice.between(0, 0.25) * dice.field(10, side, 1)
    return tf.abs(tf.clip_by_value(ground, 0, 1) - images)


def blur(images: tf.Tensor, dice: Dice) -> tf.Tensor:
    side = images.shape[1]
    places = tf.range(side, dtype=tf.float32)
    width = dice.between(0.4, 1.3, (1, 1)) * math.sqrt(side / 28)
    weights = tf.nn.softmax(-0.5 * tf.square((places[:, None] - places) / width))
    for _ in range(2):
        rows = weights @ tf.reshape(images, (-1, side, side * 3))
        images = tf.transpose(tf.reshape(rows, (-1, side, side, 3)), (0, 2, 1, 3))
    return images


def noise(images: tf.Tensor, dice: Dice) -> tf.Tensor:
    """Grain, in proportion to the image's contrast."""
    side = images.shape[1]
    variance = tf.reduce_mean(tf.nn.moments(images, (1, 2), keepdims=True)[1], 3, keepdims=True)
    return images + tf.sqrt(variance) * dice.between(0, 1.3) * dice.between(-1, 1, (side, side, 1))


def exposure(images: tf.Tensor, dice: Dice) -> tf.Tensor:
    mean = tf.reduce_mean(images, (1, 2, 3), keepdims=True)
    return mean + (images - mean) * tf.exp(dice.between(-0.7, 0.3)) + dice.between(-0.2, 0.2)


def tint(images: tf.Tensor, dice: Dice) -> tf.Tensor:
    return images * dice.between(0.8, 1.2, (1, 1, 3)) + dice.between(-0.1, 0.1, (1, 1, 3))


class Change(NamedTuple):
    apply: Callable[[tf.Tensor, Dice], tf.Tensor]
    share: float
    """Of the images in a batch."""


CHANGES = {
    "flip": Change(flip, 0.5),
    "stroke": Change(stroke, 0.4),
    "clutter": Change(clutter, 0.4),
    "warp": Change(warp, 1.0),
    "backdrop": Change(backdrop, 0.25),
    "blur": Change(blur, 0.3),
    "noise": Change(noise, 0.2),
    "exposure": Change(exposure, 0.8),
    "tint": Change(tint, 0.5),
}


def augmented(
    rows: tf.Tensor, names: Sequence[str], seed: tf.Tensor, always: bool = False
) -> tf.Tensor:
    """Takes and gives pixels in 0..255. With `always`, no image is spared any change."""
    images, count = tf.cast(rows, tf.float32) / 255, tf.shape(rows)[0]
    for number, (name, change) in enumerate(CHANGES.items()):
        if name not in names:
            continue
        own_seed = tf.cast(seed, tf.int64) + tf.constant([0, number], tf.int64)
        if always or change.share == 1:
            images = change.apply(images, Dice(own_seed, count))
        else:
            wanted = tf.cast(tf.math.ceil(change.share * tf.cast(count, tf.float32)), tf.int32)
            chosen = tf.math.top_k(tf.random.stateless_uniform([count], own_seed), wanted).indices
            changed = change.apply(tf.gather(images, chosen), Dice(own_seed, wanted))
            images = tf.tensor_scatter_nd_update(images, chosen[:, None], changed)
    return 255 * tf.clip_by_value(images, 0, 1)
