"""RevGrad, also called DANN (Ganin and Lempitsky, 2015). It treats the blend as one domain."""

import tensorflow as tf

from amean_tf.data.sampling import Batch
from amean_tf.losses.adversarial import domain_accuracy, domain_loss
from amean_tf.losses.classification import cross_entropy
from amean_tf.methods.adversarial import AdversarialMethod
from amean_tf.methods.base import Logs
from amean_tf.networks.network import Outputs


class RevGrad(AdversarialMethod):
    """One step on L_cls + lambda L_st, with gradient reversal between F and D."""

    def train_step(self, batch: Batch) -> Logs:
        logs = {"schedule/reversal": self.ramp()}
        with tf.GradientTape() as tape:
            source, target = self.forward_both(*self.both_inputs(batch))
            logs["loss/cls"] = cross_entropy(source.logits, batch.labels)
            logs["loss/st"] = self.domain_term(source, target, batch.labels, logs)
            loss = logs["loss/total"] = logs["loss/cls"] + self.config.lambda_st * logs["loss/st"]
        return self.finish_step([self.gradients(tape, loss, self)], logs)

    def domain_term(
        self, source: Outputs, target: Outputs, labels: tf.Tensor, logs: Logs
    ) -> tf.Tensor:
        return domain_loss(*self.source_logits(source, target, logs))

    def source_logits(self, source: Outputs, target: Outputs, logs: Logs) -> list[tf.Tensor]:
        """D's belief that each row of each half is from the source."""
        verdicts = self.discriminate(source, target, logs["schedule/reversal"])
        halves = [half.is_source for half in verdicts]
        logs["discriminator/st_accuracy"] = domain_accuracy(*halves)
        return halves
