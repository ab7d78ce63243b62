"""DAN (Long et al., 2015): matches the two halves' distributions in two layers, by MMD."""

import tensorflow as tf

from amean_tf.data.sampling import Batch
from amean_tf.losses.classification import cross_entropy
from amean_tf.losses.discrepancy import mmd
from amean_tf.methods.base import Logs, Method
from amean_tf.networks.network import Outputs


class Dan(Method):
    """One step on L_cls + lambda (MMD of the features + MMD of the logits)."""

    def train_step(self, batch: Batch) -> Logs:
        with tf.GradientTape() as tape:
            source, target = self.forward_both(*self.both_inputs(batch))
            cls = cross_entropy(source.logits, batch.labels)
            gap = self.discrepancy(source, target)
            loss = cls + self.config.lambda_st * gap
        logs = {"loss/total": loss, "loss/cls": cls, "loss/mmd": gap}
        return self.finish_step([self.gradients(tape, loss, self)], logs)

    def discrepancy(self, source: Outputs, target: Outputs) -> tf.Tensor:
        return mmd(source.features, target.features) + mmd(source.logits, target.logits)
