"""The game between the extractor and the discriminators."""

from collections.abc import Callable

import tensorflow as tf


def domain_loss(as_source: tf.Tensor, as_target: tf.Tensor) -> tf.Tensor:
    """L_st: binary cross-entropy, the mean of the two halves. Swap them to swap the labels."""
    return 0.5 * (fooling_loss(as_source) + fooling_loss(-as_target))


def fooling_loss(logits: tf.Tensor) -> tf.Tensor:
    """Binary cross-entropy against the label 1."""
    return tf.reduce_mean(tf.nn.softplus(-logits))


def weighted_domain_loss(
    source: tf.Tensor, target: tf.Tensor, source_weights: tf.Tensor, target_weights: tf.Tensor
) -> tf.Tensor:
    """L_st with a weight for each logit. A row's several logits are summed, not averaged."""
    terms = source_weights * tf.nn.softplus(-source) + target_weights * tf.nn.softplus(target)
    return 0.5 * tf.reduce_sum(terms) / tf.cast(tf.shape(source)[0], tf.float32)


def domain_accuracy(source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """In percent; 50 means that the discriminator cannot tell the halves apart."""
    right = tf.concat([source > 0, target <= 0], axis=0)
    return 100 * tf.reduce_mean(tf.cast(right, tf.float32))


def confusion_loss(logits: tf.Tensor) -> tf.Tensor:
    """L_conf: cross-entropy against the uniform distribution."""
    return -tf.reduce_mean(tf.nn.log_softmax(logits))


def reverse_gradient(values: tf.Tensor, strength: tf.Tensor) -> tf.Tensor:
    """The identity, whose gradient is multiplied by -strength."""

    @tf.custom_gradient
    def reversal(inputs: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        return tf.identity(inputs), lambda gradient: -tf.cast(strength, gradient.dtype) * gradient

    return reversal(values)
