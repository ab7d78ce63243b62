"""Virtual adversarial training (Miyato et al., 2018)."""

from collections.abc import Callable

import tensorflow as tf

from amean_tf.losses.classification import divergence

Classifier = Callable[[tf.Tensor], tf.Tensor]


def unit_rows(values: tf.Tensor) -> tf.Tensor:
    """Gives each row length 1. A row of zeros stays so."""
    axes = list(range(1, len(values.shape)))
    # A confident model's gradient is so small that its square would underflow.
    values = tf.math.divide_no_nan(values, tf.reduce_max(tf.abs(values), axes, keepdims=True))
    return tf.math.l2_normalize(values, axes)


def adversarial_direction(
    classify: Classifier, inputs: tf.Tensor, logits: tf.Tensor, probe: tf.Tensor
) -> tf.Tensor:
    """One power iteration from `probe`, towards the direction that changes the output most."""
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(probe)
        change = divergence(logits, classify(inputs + probe))
    return tf.stop_gradient(unit_rows(tape.gradient(change, probe)))


def vat_loss(
    classify: Classifier, inputs: tf.Tensor, logits: tf.Tensor, probe: tf.Tensor, radius: tf.Tensor
) -> tf.Tensor:
    """`classify` must repeat the dropout masks that gave `logits`, or noise drowns the effect."""
    direction = adversarial_direction(classify, inputs, logits, probe)
    return divergence(logits, classify(inputs + radius * direction))
