"""Unbiased estimates of the squared maximum mean discrepancy between two halves of equal size."""

from collections.abc import Sequence

import tensorflow as tf

BANDWIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)
PREDICTION_BANDWIDTH = 1.68


def mmd(source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    return _estimate(_five_kernels(_gram(source, target)))


def outer_mmd(source: Sequence[tf.Tensor], target: Sequence[tf.Tensor]) -> tf.Tensor:
    """Of features outer logits. Inner products of those are products of inner products."""
    return _estimate(_five_kernels(_gram(source[0], target[0]) * _gram(source[1], target[1])))


def joint_mmd(source: Sequence[tf.Tensor], target: Sequence[tf.Tensor]) -> tf.Tensor:
    """Takes features and logits, and multiplies their kernels."""
    predictions = _gram(tf.nn.softmax(source[1]), tf.nn.softmax(target[1]))
    on_predictions = tf.exp(-_squared_distances(predictions) / PREDICTION_BANDWIDTH)
    return _estimate(_five_kernels(_gram(source[0], target[0])) * on_predictions)


def _gram(source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    rows = tf.cast(tf.concat([source, target], axis=0), tf.float32)
    return tf.matmul(rows, rows, transpose_b=True)


def _squared_distances(gram: tf.Tensor) -> tf.Tensor:
    lengths = tf.linalg.diag_part(gram)
    return tf.maximum(lengths[:, None] + lengths[None] - 2 * gram, 0.0)


def _five_kernels(gram: tf.Tensor) -> tf.Tensor:
    distances = _squared_distances(gram)
    typical = tf.stop_gradient(tf.maximum(_mean_of_distinct_pairs(distances), 1e-12))
    widths = typical * tf.constant(BANDWIDTHS)[:, None, None]
    return tf.reduce_sum(tf.exp(-distances / widths), axis=0)


def _mean_of_distinct_pairs(pairs: tf.Tensor) -> tf.Tensor:
    count = tf.cast(tf.shape(pairs)[0], tf.float32)
    return (tf.reduce_sum(pairs) - tf.linalg.trace(pairs)) / (count * (count - 1))


def _estimate(kernel: tf.Tensor) -> tf.Tensor:
    """It can rightly be negative."""
    half = tf.shape(kernel)[0] // 2
    within = map(_mean_of_distinct_pairs, (kernel[:half, :half], kernel[half:, half:]))
    return sum(within) - 2 * tf.reduce_mean(kernel[:half, half:])
