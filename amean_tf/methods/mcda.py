"""MCDA (Xu et al., 2023): one domain test a class, on source maps given the target's style."""

import tensorflow as tf

from amean_tf.losses.adversarial import weighted_domain_loss
from amean_tf.losses.classification import row_entropies
from amean_tf.methods.base import Logs
from amean_tf.methods.revgrad import RevGrad
from amean_tf.networks.discriminator import Discriminator
from amean_tf.networks.network import Outputs

CERTAIN_NATS = 0.05


def mix_style(source: tf.Tensor, target: tf.Tensor, own_share: tf.Tensor) -> tf.Tensor:
    """Moves each source map's channel means and variances towards those of one target map."""
    maps = tf.cast(source, tf.float32)
    mean, variance = tf.nn.moments(maps, (1, 2), keepdims=True)
    other = tf.nn.moments(tf.stop_gradient(tf.cast(target, tf.float32)), (1, 2), keepdims=True)
    new_mean, new_variance = (
        own_share * ours + (1 - own_share) * theirs
        for ours, theirs in zip((mean, variance), other, strict=True)
    )
    scale = tf.sqrt((new_variance + 1e-5) / (variance + 1e-5))
    return tf.cast((maps - mean) * scale + new_mean, source.dtype)


def class_weights(logits: tf.Tensor) -> tf.Tensor:
    """The predictions, made one-hot where they are nearly so."""
    hard = tf.one_hot(tf.argmax(logits, axis=1), logits.shape[1])
    certain = row_entropies(logits)[:, None] < CERTAIN_NATS
    return tf.stop_gradient(tf.where(certain, hard, tf.nn.softmax(logits)))


class Mcda(RevGrad):
    def new_discriminator(self) -> Discriminator:
        return self.network.new_discriminator(tests=self.network.classes)

    def facts(self) -> dict[str, object]:
        return {"mixed_style": self.network.has_early_map()}

    def forward_both(self, source: tf.Tensor, target: tf.Tensor) -> tuple[Outputs, Outputs]:
        """A network without an early map calls neither function, and so mixes nothing."""
        styles = []

        def note(maps: tf.Tensor) -> tf.Tensor:
            styles.append(maps)
            return maps

        def mix(maps: tf.Tensor) -> tf.Tensor:
            shape = (tf.shape(maps)[0], 1, 1, 1)
            own_share = tf.random.stateless_uniform(shape, self.noise_seed("style"))
            return mix_style(maps, styles[-1], own_share)

        on_target = self.forward(self.network, target, "target", track=True, restyle=note)
        return self.forward(self.network, source, "source", restyle=mix), on_target

    def domain_term(
        self, source: Outputs, target: Outputs, labels: tf.Tensor, logs: Logs
    ) -> tf.Tensor:
        on_source, on_target = self.source_logits(source, target, logs)
        return weighted_domain_loss(
            on_source,
            on_target,
            tf.one_hot(labels, self.network.classes),
            class_weights(target.logits),
        )
