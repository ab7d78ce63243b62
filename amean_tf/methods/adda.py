"""ADDA (Tzeng et al., 2017): trains on the source, then bends a copy of F to the target."""

from collections.abc import Callable

import tensorflow as tf

from amean_tf.config import Config
from amean_tf.data.sampling import Batch
from amean_tf.losses.adversarial import domain_accuracy, domain_loss, fooling_loss
from amean_tf.methods.adversarial import AdversarialMethod
from amean_tf.methods.base import Logs, NewNetwork
from amean_tf.methods.source_only import source_step

SECOND_PHASE_RATE = 0.2


class Adda(AdversarialMethod):
    """Each phase takes half the steps, and runs through the whole schedule."""

    def __init__(self, config: Config, new_network: NewNetwork) -> None:
        super().__init__(config, new_network)
        self.source_network = new_network()
        self.switch = (config.steps + 1) // 2

    def phase(self, step: int) -> Callable[[Batch], Logs]:
        return self.pretrain_step if step < self.switch else self.train_step

    def before_step(self, step: int) -> None:
        if step == self.switch:
            self.source_network.set_weights(self.network.get_weights())
            self.forget_momentum()

    def rate(self, group: str) -> tuple[tf.Tensor, tf.Tensor]:
        phases = tf.cast(self.step.value, tf.float32) / self.switch
        share = tf.where(phases < 1, 1.0, SECOND_PHASE_RATE)
        return phases % 1, share * super().rate(group)[1]

    def pretrain_step(self, batch: Batch) -> Logs:
        return source_step(self, batch)

    def train_step(self, batch: Batch) -> Logs:
        source_inputs, target_inputs = self.both_inputs(batch)
        source = self.source_network(source_inputs, training=False)
        with tf.GradientTape(persistent=True) as tape:
            # In training mode, dropout on one side alone would give D its answer.
            target = self.network(target_inputs, training=False)
            halves = [half.is_source for half in self.discriminate(source, target)]
            st, fooling = domain_loss(*halves), fooling_loss(halves[1])
        gradients = [
            self.gradients(tape, st, self.discriminator),
            self.gradients(tape, fooling, self.network.extractor),
        ]
        logs = {"loss/total": fooling, "loss/st": st}
        logs["discriminator/st_accuracy"] = domain_accuracy(*halves)
        return self.finish_step(gradients, logs)
