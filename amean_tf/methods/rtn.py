"""RTN (Long et al., 2016): the source's classifier is the target's plus a small residual."""

import keras
import tensorflow as tf

from amean_tf.config import Config
from amean_tf.data.sampling import Batch
from amean_tf.losses.classification import cross_entropy, entropy
from amean_tf.losses.discrepancy import outer_mmd
from amean_tf.methods.base import Groups, Logs, Method, NewNetwork
from amean_tf.networks.layers import Stack


class Rtn(Method):
    """One step on L_cls(z + r(z)) + ramp beta L_ent + lambda MMD(f outer z). Prediction uses z."""

    def __init__(self, config: Config, new_network: NewNetwork) -> None:
        super().__init__(config, new_network)

        def dense(activation: str | None) -> keras.layers.Layer:
            small = keras.initializers.RandomNormal(stddev=0.01)
            return keras.layers.Dense(
                self.network.classes, activation, kernel_initializer=small, dtype="float32"
            )

        self.residual = Stack(dense("relu"), dense(None), dtype="float32")
        self.residual(self.network.example.logits)

    def weight_groups(self) -> Groups:
        return {**super().weight_groups(), "residual": self.residual.trainable_weights}

    def train_step(self, batch: Batch) -> Logs:
        config = self.config
        with tf.GradientTape() as tape:
            source, target = self.forward_both(*self.both_inputs(batch))
            cls = cross_entropy(source.logits + self.residual(source.logits), batch.labels)
            ent, gap = entropy(target.logits), outer_mmd(source, target)
            loss = cls + self.ramp() * config.beta * ent + config.lambda_st * gap
        logs = {"loss/total": loss, "loss/cls": cls, "loss/ent": ent, "loss/mmd": gap}
        return self.finish_step([self.gradients(tape, loss, self)], logs)
