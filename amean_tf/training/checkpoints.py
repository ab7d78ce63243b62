"""Checkpoints: all that a run needs to go on exactly as if it had not stopped."""

import shutil
import time
from pathlib import Path

import keras
import numpy as np

from amean_tf.console import say
from amean_tf.discovery.meta_learner import MetaLearner
from amean_tf.files import read_json, staged, write_json
from amean_tf.methods.base import Method
from amean_tf.training.loop import diverged
from amean_tf.training.run_folder import NETWORK_WEIGHTS, RunFolder

SECONDS_BETWEEN = 50
KEPT = 2


def ends_a_tenth(done: int, steps: int) -> bool:
    """Whether `done` steps complete a tenth of the run. The last step does."""
    return done * 10 // steps > (done - 1) * 10 // steps


class Checkpoints(keras.callbacks.Callback):
    """Also keeps the run's clocks, which go on across interruptions."""

    def __init__(
        self, folder: RunFolder, method: Method, meta_learner: MetaLearner | None, started: float
    ) -> None:
        super().__init__()
        self._folder = folder
        self._method = method
        self._meta_learner = meta_learner
        self._started = started
        self._last_saved = time.monotonic()
        self.train_seconds = 0.0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def restore(self) -> None:
        if not (saved := self._folder.checkpoints()):
            return
        self._method.load_weights(saved[-1] / "method.weights.h5")
        if self._meta_learner:
            self._meta_learner.load(saved[-1])
        clocks = read_json(saved[-1] / "clocks.json")
        self._started -= clocks["seconds"]
        self.train_seconds = clocks["train_seconds"]
        say(f"Resuming from step {int(self._method.step.numpy()):,}.")

    def on_train_batch_end(self, step: int, logs: dict[str, float]) -> None:
        self.train_seconds += logs["seconds"]
        overdue = time.monotonic() - self._last_saved > SECONDS_BETWEEN
        if overdue or ends_a_tenth(step + 1, self._method.config.steps):
            # A step's loss is computed before its update, so it can miss the divergence.
            if not all(np.isfinite(weight).all() for weight in self._method.get_weights()):
                raise diverged(step)
            with staged(self._folder.checkpoint(step + 1)) as draft:
                self._save(draft)
            for old in self._folder.checkpoints()[:-KEPT]:
                shutil.rmtree(old)
            self._last_saved = time.monotonic()

    def _save(self, folder: Path) -> None:
        folder.mkdir()
        self._method.save_weights(folder / "method.weights.h5")
        self._method.network.save_weights(folder / NETWORK_WEIGHTS)
        if self._meta_learner:
            self._meta_learner.save(folder)
        clocks = {"seconds": self.seconds, "train_seconds": self.train_seconds}
        write_json(folder / "clocks.json", clocks)
