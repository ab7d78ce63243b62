"""Losses on class logits. They go through log-softmax, so saturated logits stay finite."""

import tensorflow as tf


def cross_entropy(logits: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))


def entropy(logits: tf.Tensor) -> tf.Tensor:
    log_p = tf.nn.log_softmax(logits)
    return -tf.reduce_mean(tf.reduce_sum(tf.exp(log_p) * log_p, axis=-1))


def divergence(reference: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """KL(softmax(reference) || softmax(logits)), with the reference held fixed."""
    log_p = tf.nn.log_softmax(tf.stop_gradient(reference))
    gap = log_p - tf.nn.log_softmax(logits)
    return tf.reduce_mean(tf.reduce_sum(tf.exp(log_p) * gap, axis=-1))


def accuracy(logits: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    """In percent."""
    right = tf.equal(tf.argmax(logits, axis=-1, output_type=labels.dtype), labels)
    return 100 * tf.reduce_mean(tf.cast(right, tf.float32))
