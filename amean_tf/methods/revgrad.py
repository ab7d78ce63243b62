"""RevGrad, also called DANN (Ganin and Lempitsky, 2015). It treats the blend as one domain."""

import tensorflow as tf

from amean_tf.data.sampling import Batch
from amean_tf.losses.adversarial import domain_accuracy, domain_loss
from amean_tf.losses.classification import cross_entropy
from amean_tf.methods.adversarial import AdversarialMethod
from amean_tf.methods.base import Logs


class RevGrad(AdversarialMethod):
    def train_step(self, batch: Batch) -> Logs:
        reversal = self.reversal()
        with tf.GradientTape() as tape:
            source, target = self.forward_both(
                *map(self.network.scale, (batch.source, batch.target))
            )
            on_source, on_target = self.discriminate(source, target, reversal)
            cls = cross_entropy(source.logits, batch.labels)
            st = domain_loss(on_source.is_source, on_target.is_source)
            loss = cls + self.config.lambda_st * st
        logs = {
            "loss/total": loss,
            "loss/cls": cls,
            "loss/st": st,
            "schedule/reversal": reversal,
            "discriminator/st_accuracy": domain_accuracy(on_source.is_source, on_target.is_source),
        }
        return self.finish_step(self.gradients(tape, loss), logs)
