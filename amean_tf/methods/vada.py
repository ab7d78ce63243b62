"""VADA (Shu et al., 2018): domain confusion, with the boundary kept away from the data."""

import tensorflow as tf

from amean_tf.config import Config
from amean_tf.data.sampling import Batch
from amean_tf.losses.adversarial import domain_accuracy, domain_loss
from amean_tf.methods.base import Logs, NewNetwork
from amean_tf.methods.regularised import RegularisedMethod
from amean_tf.networks.network import Network

HORIZONS_A_PHASE = 160
"""Gives the paper's decay of 0.998 at its 80,000 steps."""


class Vada(RegularisedMethod):
    """D descends L_st. F and C descend L_cls + lambda L_st(labels swapped) + beta L_ent + L_vir.

    The model that is kept is a moving average of the weights.
    """

    phases = 1

    def __init__(self, config: Config, new_network: NewNetwork) -> None:
        super().__init__(config, new_network)
        self.average = new_network()
        self.average.set_weights(self.network.get_weights())

    @property
    def kept(self) -> Network:
        return self.average

    def train_step(self, batch: Batch) -> Logs:
        logs: Logs = {}
        with tf.GradientTape(persistent=True) as tape:
            source, target, loss = self.classify(batch, logs)
            on_source, on_target = (half.is_source for half in self.discriminate(source, target))
            logs["loss/st"] = domain_loss(on_source, on_target)
            logs["loss/st_swapped"] = domain_loss(on_target, on_source)
            loss = logs["loss/total"] = loss + self.config.lambda_swapped * logs["loss/st_swapped"]
        logs["discriminator/st_accuracy"] = domain_accuracy(on_source, on_target)
        gradients = [
            self.gradients(tape, logs["loss/st"], self.discriminator),
            self.gradients(tape, loss, self.network),
        ]
        logs = self.finish_step(gradients, logs)
        self.move_average()
        return logs

    def move_average(self) -> None:
        """Batch-norm statistics are averages already, so they are copied."""
        share = min(1.0, HORIZONS_A_PHASE * self.phases / self.config.steps)
        for average, weight in zip(self.average.weights, self.network.weights, strict=True):
            average.assign(average + share * (weight - average) if weight.trainable else weight)
