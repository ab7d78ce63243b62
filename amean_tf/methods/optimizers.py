"""Optimisers, with schedules that stretch to the length of the run."""

import math
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from amean_tf.config import Config

_DECAYS: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
    "constant": tf.ones_like,
    "cosine": lambda progress: 0.5 * (1 + tf.cos(math.pi * progress)),
    # The paper's (1 + 0.001 t)^-0.75 over its 40,000 steps.
    "inverse": lambda progress: (1 + 40 * progress) ** -0.75,
}


def new_optimizer(
    config: Config, place_and_share: Callable[[], tuple[tf.Tensor, Any]]
) -> keras.optimizers.Optimizer:
    """The rate follows the method's step: an optimiser that sits out a phase counts fewer."""

    def rate() -> tf.Tensor:
        progress, share = place_and_share()
        return config.learning_rate * share * _DECAYS[config.decay](progress)

    if config.optimizer == "sgd":
        return keras.optimizers.SGD(rate, momentum=config.momentum)
    return keras.optimizers.Adam(rate, beta_1=config.momentum)
