"""AMEAN (Chen et al., 2019): adapts source to target, and the target's clusters to each other."""

import tensorflow as tf

from amean_tf.data.sampling import Batch
from amean_tf.losses.adversarial import confusion_loss, domain_accuracy, domain_loss
from amean_tf.losses.classification import accuracy, cross_entropy, entropy
from amean_tf.methods.base import Logs
from amean_tf.methods.regularised import RegularisedMethod
from amean_tf.networks.discriminator import Discriminator, Verdicts


class Amean(RegularisedMethod):
    """What the two update rules share."""

    def new_discriminator(self) -> Discriminator:
        return self.network.new_discriminator(clusters=int(self.config.k))

    def gamma(self) -> tf.Tensor:
        linear = self.config.gamma_schedule == "linear"
        return self.config.gamma * (self.progress() if linear else tf.constant(1.0))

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
        logs = {"schedule/reversal": self.ramp()}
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
        return self.finish_step([self.gradients(tape, loss, self)], logs)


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
        gradients = [
            self.gradients(tape, discriminator_loss, self.discriminator),
            self.gradients(tape, loss, self.network),
        ]
        logs |= {"loss/total": loss, "loss/discriminator": discriminator_loss}
        return self.finish_step(gradients, logs | self.watch(on_source, on_target, batch))
