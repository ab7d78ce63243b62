"""ADDA (Tzeng et al., 2017): trains on the source, then bends a copy of F to the target."""

import keras
import tensorflow as tf

from amean_tf.config import Config
from amean_tf.data.sampling import Batch
from amean_tf.losses.adversarial import domain_accuracy, domain_loss, fooling_loss
from amean_tf.methods.adversarial import AdversarialMethod
from amean_tf.methods.base import Logs, NewNetwork
from amean_tf.methods.source_only import source_step
from amean_tf.methods.two_phases import TwoPhases
from amean_tf.networks.discriminator import Discriminator
from amean_tf.networks.layers import dense_block
from amean_tf.networks.network import Outputs


class Adda(TwoPhases, AdversarialMethod):
    second_rate = 0.2

    def __init__(self, config: Config, new_network: NewNetwork) -> None:
        super().__init__(config, new_network)
        self.source_network = new_network()

    def new_discriminator(self) -> Discriminator:
        trunk = [*dense_block(500, norm=False), *dense_block(500, norm=False)]
        return Discriminator(trunk, reads_logits=False, clusters=0, tests=1)

    def shown(self, outputs: Outputs) -> Outputs:
        """The logits, as in the released code. F forgets its classes before its maps can match."""
        return Outputs(outputs.logits, outputs.logits)

    def before_step(self, step: int) -> None:
        if step != self.switch:
            return
        self.source_network.set_weights(self.network.get_weights())
        # The released code starts new optimisers here.
        for optimizer in self.optimizers.values():
            for variable in optimizer.variables:
                if variable.ndim or variable.name == "iteration":
                    variable.assign(tf.zeros(variable.shape, variable.dtype))

    def train_step(self, batch: Batch) -> Logs:
        return source_step(self, batch)

    def second_step(self, batch: Batch) -> Logs:
        """Both copies of F run in training mode, or dropout alone would give D its answer.

        Under fixed batch-norm statistics, F would fool D by moving the whole target at once,
        which soon leaves it in one class.
        """
        source_inputs, target_inputs = self.both_inputs(batch)
        source = self.encode(self.source_network.extractor, source_inputs, "source")
        with tf.GradientTape(persistent=True) as tape:
            target = self.encode(self.network.extractor, target_inputs, "target")
            halves = [half.is_source for half in self.discriminate(source, target)]
            st, fooling = domain_loss(*halves), fooling_loss(halves[1])
        gradients = [
            self.gradients(tape, st, self.discriminator),
            self.gradients(tape, fooling, self.network.extractor),
        ]
        logs = {"loss/total": fooling, "loss/st": st}
        logs["discriminator/st_accuracy"] = domain_accuracy(*halves)
        return self.finish_step(gradients, logs)

    def encode(self, extractor: keras.Model, inputs: tf.Tensor, stream: str) -> Outputs:
        """C stays as the first phase left it, statistics and all."""
        features = self.forward(extractor, inputs, stream, track=stream == "target")
        logits = self.network.classifier(features, training=False)
        return Outputs(features, logits)
