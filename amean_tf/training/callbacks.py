"""The progress bar, and the refits of the meta-learner."""

from collections.abc import Callable
from typing import Any

import keras

from amean_tf.config import Config
from amean_tf.console import progress_bar
from amean_tf.data.sampling import Sampler
from amean_tf.discovery.meta_learner import MetaLearner

LEAST_STEPS_BETWEEN_FITS = 500


def refit_interval(config: Config) -> int:
    """The paper's M."""
    return max(LEAST_STEPS_BETWEEN_FITS, config.steps // config.refits)


class Refits(keras.callbacks.Callback):
    """Fits the meta-learner every M steps, and hands its clusters to the sampler."""

    def __init__(
        self,
        meta_learner: MetaLearner,
        sampler: Sampler,
        on_fit: Callable[[int, dict[str, float]], None],
    ) -> None:
        super().__init__()
        self._meta_learner = meta_learner
        self._sampler = sampler
        self._on_fit = on_fit

    def on_train_begin(self, logs: Any = None) -> None:
        self._sampler.set_clusters(self._meta_learner.clusters)

    def on_train_batch_begin(self, step: int, logs: Any = None) -> None:
        config = self.model.config
        interval = refit_interval(config)
        if step % interval == 0 and step // interval < config.refits:
            fit_logs = self._meta_learner.fit(step)
            self._sampler.set_clusters(self._meta_learner.clusters)
            self._on_fit(step, fit_logs)


class Progress(keras.callbacks.Callback):
    def on_train_begin(self, logs: Any = None) -> None:
        done = int(self.model.step.numpy())
        self._bar = progress_bar("Training", self.model.config.steps, "step", initial=done)

    def on_train_batch_end(self, step: int, logs: dict[str, float]) -> None:
        self._bar.set_postfix_str(f"loss {logs['loss/total']:.3f}", refresh=False)
        self._bar.update()

    def on_train_end(self, logs: Any = None) -> None:
        self._bar.close()
