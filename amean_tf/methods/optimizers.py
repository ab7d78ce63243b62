"""Optimisers, with schedules that stretch to the length of the run."""

import keras
import tensorflow as tf

from amean_tf.config import Config


class InverseDecay(keras.optimizers.schedules.LearningRateSchedule):
    """rate (1 + 0.001 t)^-0.75 over the paper's 40,000 steps, stretched to `steps`."""

    def __init__(self, rate: float, steps: int) -> None:
        self.rate = rate
        self.steps = steps

    def __call__(self, step: tf.Tensor) -> tf.Tensor:
        return self.rate * (1 + 40 * tf.cast(step, tf.float32) / self.steps) ** -0.75

    def get_config(self) -> dict[str, float]:
        return {"rate": self.rate, "steps": self.steps}


def new_optimizer(config: Config, group: str) -> keras.optimizers.Optimizer:
    rate = config.learning_rate * (config.pretrained_rate if group == "pretrained" else 1)
    schedule = {
        "constant": rate,
        "cosine": keras.optimizers.schedules.CosineDecay(rate, config.steps),
        "inverse": InverseDecay(rate, config.steps),
    }[config.decay]
    if config.optimizer == "sgd":
        return keras.optimizers.SGD(schedule, momentum=config.momentum)
    return keras.optimizers.Adam(schedule, beta_1=config.momentum)
