"""DIRT-T (Shu et al., 2018): VADA, then small steps on the target alone, held by a teacher."""

import math

import tensorflow as tf

from amean_tf.config import Config
from amean_tf.data.sampling import Batch
from amean_tf.losses.classification import divergence
from amean_tf.methods.base import Logs, NewNetwork
from amean_tf.methods.two_phases import TwoPhases
from amean_tf.methods.vada import Vada

TEACHERS = 16
TEACHER_WEIGHT = 0.01


class DirtT(TwoPhases, Vada):
    """Half the steps are VADA's. The rest descend beta L_ent + rho VAT + 0.01 KL(teacher || p).

    Adam keeps its moments, as in the released code, so the second phase's small gradients make
    small steps at first. A new Adam would take full steps, and wreck a briefly trained network.
    """

    phases = 2

    def __init__(self, config: Config, new_network: NewNetwork) -> None:
        super().__init__(config, new_network)
        self.teacher = new_network()

    def before_step(self, step: int) -> None:
        if step >= self.switch and (step - self.switch) % math.ceil(self.switch / TEACHERS) == 0:
            self.teacher.set_weights(self.average.get_weights())

    def second_step(self, batch: Batch) -> Logs:
        inputs = self.inputs(batch.target, "target")
        taught = self.teacher(inputs, training=False).logits
        with tf.GradientTape() as tape:
            logits = self.forward(self.network, inputs, "target", track=True).logits
            logs = {"loss/teacher": divergence(taught, logits)}
            loss = self.target_penalty(inputs, logits, logs) + TEACHER_WEIGHT * logs["loss/teacher"]
        gradients = self.gradients(tape, loss, self.network)
        logs = self.finish_step([gradients], {**logs, "loss/total": loss})
        self.move_average()
        return logs
