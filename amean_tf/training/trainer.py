"""Puts a method, its data and its callbacks together."""

from collections.abc import Callable, Sequence

import keras
import numpy as np

from amean_tf.backbones.base import Backbone
from amean_tf.config import Config
from amean_tf.data.sampling import Sampler
from amean_tf.data.task import TrainingData
from amean_tf.discovery.guide import Guide
from amean_tf.discovery.meta_learner import MetaLearner
from amean_tf.methods import new_method
from amean_tf.methods.amean import Amean
from amean_tf.methods.amean_plus import AmeanPlus
from amean_tf.methods.base import Method, NewNetwork
from amean_tf.networks.network import Network
from amean_tf.networks.weights import assign
from amean_tf.teaching.teacher import Teacher
from amean_tf.training.callbacks import CollapseWatch, OnFit, Progress, Refits
from amean_tf.training.checkpoints import Stateful
from amean_tf.training.loop import train
from amean_tf.training.run_folder import RunFolder
from amean_tf.training.team import Team


class Trainer:
    """Sees the training data alone: no target label or true domain reaches it."""

    def __init__(
        self,
        config: Config,
        backbone: Backbone,
        data: TrainingData,
        team: Team,
        make_method: Callable[[Config, NewNetwork], Method] = new_method,
    ) -> None:
        """`config` has been planned."""
        start = RunFolder(config.init_from).stored("network") if config.init_from else None

        def new_network() -> Network:
            network = backbone.new_network(len(data.class_names), config)
            if start:
                assign(network.weights, start)
            return network

        keras.utils.set_random_seed(config.seed)
        with team.strategy.scope():
            self.method = make_method(config, new_network)
            self.method.compile()
        self._data, self._team = data, team
        self.guide: Guide | None = None
        self.watch: CollapseWatch | None = None
        if isinstance(self.method, Amean):
            self.guide = MetaLearner(config, self.method.network, data)
        elif isinstance(self.method, AmeanPlus):
            self.guide = Teacher(self.method, data)
            self.watch = CollapseWatch([*self.guide.steps[1:], config.steps], data, team)

    @property
    def clusters(self) -> np.ndarray | None:
        return self.guide.clusters if self.guide else None

    @property
    def parts(self) -> dict[str, Stateful]:
        """What a checkpoint must hold."""
        parts = {"method": self.method, "guide": self.guide, "watch": self.watch}
        return {name: part for name, part in parts.items() if part is not None}

    def train(
        self,
        callbacks: Sequence[keras.callbacks.Callback] = (),
        on_fit: OnFit = lambda step, logs: None,
    ) -> None:
        self._renew_sampler()
        own = [
            self.guide and Refits(self.guide, self._team, on_fit, self._renew_sampler),
            self.watch,
            Progress(),
        ]
        train(self.method, lambda: self._sampler, [*filter(None, own), *callbacks])

    def _renew_sampler(self) -> None:
        guesses = self.guide.guesses() if self.guide else {}
        self._sampler = Sampler(self.method.config, self._data, **guesses)
