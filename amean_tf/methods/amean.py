"""AMEAN (Chen et al., 2019): adapts source to target, and the target's clusters to each other."""

import tensorflow as tf

from amean_tf.data.sampling import Batch
from amean_tf.losses.adversarial import confusion_loss, domain_accuracy, domain_loss
from amean_tf.losses.classification import accuracy, cross_entropy, entropy
from amean_tf.methods.adversarial import AdversarialMethod
from amean_tf.methods.base import Logs
from amean_tf.networks.discriminator import Verdicts
from amean_tf.networks.network import Outputs


class Amean(AdversarialMethod):
    """What the two update rules share. A term whose weight is zero is not computed."""

    discovers_domains = True

    def gamma(self) -> tf.Tensor:
        linear = self.config.gamma_schedule == "linear"
        return self.config.gamma * (self.progress() if linear else tf.constant(1.0))

    def classify(self, batch: Batch, logs: Logs) -> tuple[Outputs, Outputs, tf.Tensor]:
        """Returns the outputs for each half, and L_cls + beta L_ent + L_vir."""
        config = self.config
        source_inputs, target_inputs = map(self.network.scale, (batch.source, batch.target))
        source, target = self.forward_both(source_inputs, target_inputs)
        loss = logs["loss/cls"] = cross_entropy(source.logits, batch.labels)
        if config.beta:
            logs["loss/ent"] = entropy(target.logits)
            loss += config.beta * logs["loss/ent"]
        if config.vat_radius:
            logs["loss/vat_source"] = self.vat(source_inputs, source.logits, "source")
            loss += logs["loss/vat_source"]
        if config.vat_radius and config.rho:
            logs["loss/vat_target"] = self.vat(target_inputs, target.logits, "target")
            loss += config.rho * logs["loss/vat_target"]
        return source, target, loss

    def watch(self, on_source: Verdicts, on_target: Verdicts, batch: Batch) -> Logs:
        return {
            "schedule/gamma": self.gamma(),
            "discriminator/st_accuracy": domain_accuracy(on_source.is_source, on_target.is_source),
            "discriminator/mt_accuracy": accuracy(on_target.cluster, batch.clusters),
        }


class JointAmean(Amean):
    """One step on L_cls + lambda L_st + gamma L_mt + beta L_ent + L_vir, through a reversal."""

    def train_step(self, batch: Batch) -> Logs:
        config = self.config
        logs = {"schedule/reversal": self.reversal()}
        with tf.GradientTape() as tape:
            source, target, loss = self.classify(batch, logs)
            on_source, on_target = self.discriminate(source, target, logs["schedule/reversal"])
            if config.lambda_st:
                logs["loss/st"] = domain_loss(on_source.is_source, on_target.is_source)
                loss += config.lambda_st * logs["loss/st"]
            if config.gamma:
                logs["loss/mt"] = cross_entropy(on_target.cluster, batch.clusters)
                loss += self.gamma() * logs["loss/mt"]
        logs |= {"loss/total": loss, **self.watch(on_source, on_target, batch)}
        return self.finish_step(self.gradients(tape, loss), logs)


class AlternatingAmean(Amean):
    """Two updates from one forward pass.

    D descends L_st + L_mt + L_conf. F and C descend
    L_cls + lambda L_st(labels swapped) + gamma L_flat + beta L_ent + L_vir.
    """

    def train_step(self, batch: Batch) -> Logs:
        config = self.config
        logs: Logs = {}
        with tf.GradientTape(persistent=True) as tape:
            source, target, loss = self.classify(batch, logs)
            on_source, on_target = self.discriminate(source, target)

            logs["loss/st"] = domain_loss(on_source.is_source, on_target.is_source)
            logs["loss/mt"] = cross_entropy(on_target.cluster, batch.clusters)
            logs["loss/conf"] = confusion_loss(on_source.cluster)
            discriminator_loss = logs["loss/st"] + logs["loss/mt"] + logs["loss/conf"]

            if config.lambda_swapped:
                logs["loss/st_swapped"] = domain_loss(on_target.is_source, on_source.is_source)
                loss += config.lambda_swapped * logs["loss/st_swapped"]
            if config.gamma:
                logs["loss/flat"] = -entropy(on_target.cluster)
                loss += self.gamma() * logs["loss/flat"]
        gradients = {
            **self.gradients(tape, discriminator_loss, "discriminator"),
            **self.gradients(tape, loss, *self.network.weight_groups()),
        }
        logs |= {"loss/total": loss, "loss/discriminator": discriminator_loss}
        return self.finish_step(gradients, logs | self.watch(on_source, on_target, batch))
