"""The base of methods that train against a discriminator."""

import keras
import tensorflow as tf

from amean_tf.config import Config
from amean_tf.losses.adversarial import reverse_gradient
from amean_tf.methods.base import Method
from amean_tf.networks.discriminator import Verdicts
from amean_tf.networks.network import Network, Outputs


class AdversarialMethod(Method):
    def __init__(self, config: Config, network: Network) -> None:
        super().__init__(config, network)
        self.discriminator = network.new_discriminator(config.k if self.discovers_domains else 0)
        self.discriminator(list(network.example))

    def weight_groups(self) -> dict[str, list[keras.Variable]]:
        return {**super().weight_groups(), "discriminator": self.discriminator.trainable_weights}

    def reversal(self) -> tf.Tensor:
        ramp = tf.minimum(self.progress() / self.config.reversal_ramp, 1.0)
        return 2 / (1 + tf.exp(-10 * ramp)) - 1

    def discriminate(
        self, source: Outputs, target: Outputs, reversal: tf.Tensor | None = None
    ) -> tuple[Verdicts, Verdicts]:
        # One pass for both halves: batch norm on each alone would erase their difference.
        joined = [tf.concat(halves, axis=0) for halves in zip(source, target, strict=True)]
        if reversal is not None:
            joined = [reverse_gradient(part, reversal) for part in joined]
        verdicts = self.forward(self.discriminator, joined, "discriminator")
        count = tf.shape(source.logits)[0]
        return (
            Verdicts(*(None if head is None else head[:count] for head in verdicts)),
            Verdicts(*(None if head is None else head[count:] for head in verdicts)),
        )
