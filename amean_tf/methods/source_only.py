"""No adaptation: the baseline beside every result."""

import tensorflow as tf

from amean_tf.data.sampling import Batch
from amean_tf.losses.classification import cross_entropy
from amean_tf.methods.base import Logs, Method


class SourceOnly(Method):
    def train_step(self, batch: Batch) -> Logs:
        with tf.GradientTape() as tape:
            inputs = self.network.scale(batch.source)
            source = self.forward(self.network, inputs, "source", track=True)
            loss = cross_entropy(source.logits, batch.labels)
        return self.finish_step(self.gradients(tape, loss), {"loss/total": loss, "loss/cls": loss})
