"""AMEAN+: learns from pseudo-labels that a teacher makes for each discovered domain."""

from collections.abc import Callable

import tensorflow as tf

from amean_tf.config import Config
from amean_tf.data.sampling import Batch
from amean_tf.losses.classification import cross_entropy
from amean_tf.methods.base import Gradients, Groups, Logs, Method, NewNetwork
from amean_tf.methods.source_only import source_step
from amean_tf.networks.network import Network, Outputs

WARM_UP = 0.2


class AmeanPlus(Method):
    """Trains on the source alone until `branch`. A copy then goes on so, as the baseline."""

    def __init__(self, config: Config, new_network: NewNetwork) -> None:
        super().__init__(config, new_network)
        self.source_only = new_network()
        self.last_sound = new_network()
        self.branch = int(WARM_UP * config.steps)
        self.sound_at, self.collapsed_at = (
            self.add_weight(shape=(), initializer="zeros", dtype="int64", trainable=False)
            for _ in range(2)
        )

    @property
    def has_collapsed(self) -> bool:
        return bool(self.collapsed_at.numpy())

    @property
    def baseline(self) -> Network:
        return self.source_only

    @property
    def kept(self) -> Network:
        if not self.has_collapsed:
            return self.network
        return self.last_sound if self.sound_at.numpy() else self.source_only

    def weight_groups(self) -> Groups:
        copies = self.source_only.weight_groups()
        return super().weight_groups() | {f"baseline {g}": copies[g] for g in copies}

    def mark_sound(self, step: int) -> None:
        self.last_sound.set_weights(self.network.get_weights())
        self.sound_at.assign(step)

    def phase(self, step: int) -> Callable[[Batch], Logs]:
        if step < self.branch:
            return self.warm_up_step
        return self.baseline_step if self.has_collapsed else self.train_step

    def before_step(self, step: int) -> None:
        if step == self.branch:
            self.source_only.set_weights(self.network.get_weights())
            for group in self.network.weight_groups():
                state = [variable.numpy() for variable in self.optimizers[group].variables]
                self.optimizers[f"baseline {group}"].set_weights(state)

    def warm_up_step(self, batch: Batch) -> Logs:
        return source_step(self, batch)

    def baseline_step(self, batch: Batch) -> Logs:
        loss, gradients = self.train_baseline(self.inputs(batch.source, "source"), batch.labels)
        return self.finish_step([gradients], {"loss/total": loss, "loss/source_only": loss})

    def train_step(self, batch: Batch) -> Logs:
        source, target = self.both_inputs(batch)
        # The source is one domain among several and is already learnt, so half its rows do.
        count = tf.shape(source)[0] // 2
        logs: Logs = {}
        with tf.GradientTape() as tape:
            both = tf.concat([source[:count], target], axis=0)
            features, logits = self.forward(self.network, both, "both", track=True)
            halves = (Outputs(features[s], logits[s]) for s in (slice(count), slice(count, None)))
            loss = logs["loss/total"] = self.adapted_loss(next(halves), next(halves), batch, logs)
        logs["loss/source_only"], for_baseline = self.train_baseline(source, batch.labels)
        return self.finish_step([self.gradients(tape, loss, self.network), for_baseline], logs)

    def adapted_loss(self, source: Outputs, target: Outputs, batch: Batch, logs: Logs) -> tf.Tensor:
        """Cross-entropy, with the same weight for every row."""
        logs["loss/cls"] = cross_entropy(source.logits, batch.labels[: tf.shape(source.logits)[0]])
        logs["loss/pseudo"] = cross_entropy(target.logits, batch.pseudo_labels)
        return (logs["loss/cls"] + 2 * logs["loss/pseudo"]) / 3

    def train_baseline(self, inputs: tf.Tensor, labels: tf.Tensor) -> tuple[tf.Tensor, Gradients]:
        with tf.GradientTape() as tape:
            logits = self.forward(self.source_only, inputs, "source", track=True).logits
            loss = cross_entropy(logits, labels)
        return loss, self.gradients(tape, loss, self.source_only)
