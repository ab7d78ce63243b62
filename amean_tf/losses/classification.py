"""Losses on class logits. They go through log-softmax, so saturated logits stay finite."""

import tensorflow as tf


def cross_entropy(logits: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))


def row_entropies(logits: tf.Tensor) -> tf.Tensor:
    log_p = tf.nn.log_softmax(logits)
    return -tf.reduce_sum(tf.exp(log_p) * log_p, axis=-1)


def entropy(logits: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(row_entropies(logits))


def certainty(logits: tf.Tensor) -> tf.Tensor:
    """Row weights 1 + exp(-H), held fixed and scaled to a mean of 1."""
    weights = 1 + tf.exp(-row_entropies(tf.stop_gradient(logits)))
    return weights / tf.reduce_mean(weights)


def class_confusion(logits: tf.Tensor) -> tf.Tensor:
    """MCC: the share of each class's predictions that goes with other classes, on average."""
    predictions = tf.nn.softmax(logits)
    pairs = tf.matmul(predictions * certainty(logits)[:, None], predictions, transpose_a=True)
    pairs /= tf.reduce_sum(pairs, axis=1, keepdims=True) + 1e-8
    return (tf.reduce_sum(pairs) - tf.linalg.trace(pairs)) / logits.shape[1]


def divergence(reference: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """KL(softmax(reference) || softmax(logits)), with the reference held fixed."""
    log_p = tf.nn.log_softmax(tf.stop_gradient(reference))
    gap = log_p - tf.nn.log_softmax(logits)
    return tf.reduce_mean(tf.reduce_sum(tf.exp(log_p) * gap, axis=-1))


def accuracy(logits: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    """In percent."""
    right = tf.equal(tf.argmax(logits, axis=-1, output_type=labels.dtype), labels)
    return 100 * tf.reduce_mean(tf.cast(right, tf.float32))
