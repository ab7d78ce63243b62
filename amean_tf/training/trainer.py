"""Puts a method, its data and its callbacks together."""

from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf

from amean_tf.backbones.base import Backbone
from amean_tf.config import Config
from amean_tf.data.sampling import Sampler
from amean_tf.data.task import TrainingData
from amean_tf.discovery.meta_learner import MetaLearner
from amean_tf.methods import new_method
from amean_tf.training.callbacks import Progress, Refits
from amean_tf.training.loop import train
from amean_tf.training.run_folder import RunFolder


class Trainer:
    """Sees the training data alone: no target label or true domain reaches it."""

    def __init__(
        self,
        config: Config,
        backbone: Backbone,
        data: TrainingData,
        strategy: tf.distribute.Strategy,
    ) -> None:
        keras.utils.set_random_seed(config.seed)
        with strategy.scope():
            self.network = backbone.new_network(len(data.class_names))
            if config.init_from:
                self.network.load_weights(RunFolder(config.init_from).network_weights())
            self.method = new_method(config, self.network)
            self.method.compile()
        self.sampler = Sampler(config, data)
        self.meta_learner = (
            MetaLearner(config, self.network, data) if self.method.discovers_domains else None
        )

    @property
    def clusters(self) -> np.ndarray | None:
        return self.meta_learner.clusters if self.meta_learner else None

    def train(
        self,
        callbacks: Sequence[keras.callbacks.Callback] = (),
        on_fit: Callable[[int, dict[str, float]], None] = lambda step, logs: None,
    ) -> None:
        refits = [Refits(self.meta_learner, self.sampler, on_fit)] if self.meta_learner else []
        train(self.method, self.sampler, [*refits, Progress(), *callbacks])
