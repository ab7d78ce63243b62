"""MCC (Jin et al., 2020): no alignment, only less confusion between classes on the target."""

import tensorflow as tf

from amean_tf.data.sampling import Batch
from amean_tf.losses.classification import class_confusion, cross_entropy
from amean_tf.methods.base import Logs, Method

TEMPERATURE = 2.5


class Mcc(Method):
    def train_step(self, batch: Batch) -> Logs:
        with tf.GradientTape() as tape:
            source, target = self.forward_both(*self.both_inputs(batch))
            cls = cross_entropy(source.logits, batch.labels)
            confusion = class_confusion(target.logits / TEMPERATURE)
            loss = cls + self.config.lambda_st * confusion
        logs = {"loss/total": loss, "loss/cls": cls, "loss/mcc": confusion}
        return self.finish_step([self.gradients(tape, loss, self)], logs)
