"""The classifier's loss that AMEAN takes over from VADA."""

import tensorflow as tf

from amean_tf.data.sampling import Batch
from amean_tf.losses.classification import cross_entropy, entropy
from amean_tf.methods.adversarial import AdversarialMethod
from amean_tf.methods.base import Logs
from amean_tf.networks.network import Outputs


class RegularisedMethod(AdversarialMethod):
    """A term whose weight is zero is not computed."""

    def classify(self, batch: Batch, logs: Logs) -> tuple[Outputs, Outputs, tf.Tensor]:
        """Returns the outputs for each half, and L_cls + beta L_ent + L_vir."""
        source_inputs, target_inputs = self.both_inputs(batch)
        source, target = self.forward_both(source_inputs, target_inputs)
        loss = logs["loss/cls"] = cross_entropy(source.logits, batch.labels)
        if self.config.vat_radius:
            logs["loss/vat_source"] = self.vat(source_inputs, source.logits, "source")
            loss += logs["loss/vat_source"]
        return source, target, loss + self.target_penalty(target_inputs, target.logits, logs)

    def target_penalty(self, inputs: tf.Tensor, logits: tf.Tensor, logs: Logs) -> tf.Tensor:
        """beta L_ent + rho VAT: the decision boundary should keep away from the target."""
        config, loss = self.config, tf.constant(0.0)
        if config.beta:
            logs["loss/ent"] = entropy(logits)
            loss += config.beta * logs["loss/ent"]
        if config.vat_radius and config.rho:
            logs["loss/vat_target"] = self.vat(inputs, logits, "target")
            loss += config.rho * logs["loss/vat_target"]
        return loss
