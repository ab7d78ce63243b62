"""No adaptation: the baseline beside every result."""

import tensorflow as tf

from amean_tf.data.sampling import Batch
from amean_tf.losses.classification import cross_entropy
from amean_tf.methods.base import Logs, Method


def source_step(method: Method, batch: Batch) -> Logs:
    """Also the first phase of the methods that start from a source-only model."""
    inputs = method.inputs(batch.source, "source")
    with tf.GradientTape() as tape:
        source = method.forward(method.network, inputs, "source", track=True)
        loss = cross_entropy(source.logits, batch.labels)
    gradients = method.gradients(tape, loss, method.network)
    return method.finish_step([gradients], {"loss/total": loss, "loss/cls": loss})


class SourceOnly(Method):
    def train_step(self, batch: Batch) -> Logs:
        return source_step(self, batch)
