"""The base of methods that train against a discriminator."""

import tensorflow as tf

from amean_tf.config import Config
from amean_tf.losses.adversarial import reverse_gradient
from amean_tf.methods.base import Groups, Method, NewNetwork
from amean_tf.networks.discriminator import Discriminator, Verdicts
from amean_tf.networks.network import Outputs


class AdversarialMethod(Method):
    def __init__(self, config: Config, new_network: NewNetwork) -> None:
        super().__init__(config, new_network)
        self.discriminator = self.new_discriminator()
        self.discriminator(list(self.shown(self.network.example)))

    def new_discriminator(self) -> Discriminator:
        return self.network.new_discriminator()

    def shown(self, outputs: Outputs) -> Outputs:
        """What the discriminator reads."""
        return outputs

    def weight_groups(self) -> Groups:
        return {**super().weight_groups(), "discriminator": self.discriminator.trainable_weights}

    def discriminate(
        self, source: Outputs, target: Outputs, reversal: tf.Tensor | None = None
    ) -> tuple[Verdicts, Verdicts]:
        # One pass for both halves: batch norm on each alone would erase their difference.
        joined = Outputs(*(tf.concat(pair, axis=0) for pair in zip(source, target, strict=True)))
        if reversal is not None:
            joined = Outputs(*(reverse_gradient(part, reversal) for part in joined))
        verdicts = self.forward(self.discriminator, list(self.shown(joined)), "discriminator")
        count = tf.shape(source.logits)[0]
        return (
            Verdicts(*(None if head is None else head[:count] for head in verdicts)),
            Verdicts(*(None if head is None else head[count:] for head in verdicts)),
        )
