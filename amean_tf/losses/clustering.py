"""Improved deep embedded clustering (Guo et al., 2017)."""

import tensorflow as tf


def soft_assignments(codes: tf.Tensor, centroids: tf.Tensor) -> tf.Tensor:
    """q: Student's t kernel between each code and each centroid, normalised by row."""
    kernel = 1 / (1 + tf.reduce_sum(tf.square(codes[:, None] - centroids[None]), axis=-1))
    return kernel / tf.reduce_sum(kernel, axis=1, keepdims=True)


def sharpened(assignments: tf.Tensor) -> tf.Tensor:
    """p: squares q and divides by each cluster's soft size, over the whole sample."""
    weights = tf.square(assignments) / tf.reduce_sum(assignments, axis=0)
    return weights / tf.reduce_sum(weights, axis=1, keepdims=True)


def clustering_loss(goal: tf.Tensor, assignments: tf.Tensor) -> tf.Tensor:
    """KL(p || q)."""
    terms = tf.math.xlogy(goal, goal) - tf.math.xlogy(goal, assignments)
    return tf.reduce_mean(tf.reduce_sum(terms, axis=1))


def reconstruction_loss(inputs: tf.Tensor, reconstruction: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.square(reconstruction - inputs))
