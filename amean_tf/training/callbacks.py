"""The progress bar, the refits of a guide, and the watch for a collapse."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np

from amean_tf.console import progress_bar, say
from amean_tf.data.task import TrainingData
from amean_tf.discovery.guide import Guide
from amean_tf.files import Arrays
from amean_tf.teaching.collapse import sign_of_collapse
from amean_tf.training.team import Team

OnFit = Callable[[int, dict[str, float]], None]


class Refits(keras.callbacks.Callback):
    """The chief fits the guide, and every worker takes over its guesses."""

    def __init__(self, guide: Guide, team: Team, on_fit: OnFit, then: Callable[[], None]) -> None:
        super().__init__()
        self._guide, self._team, self._on_fit, self._then = guide, team, on_fit, then

    def on_train_batch_begin(self, step: int, logs: Any = None) -> None:
        def fit() -> Arrays:
            self._on_fit(step, self._guide.fit(step))
            return self._guide.guesses()

        if step in self._guide.steps:
            self._guide.adopt(self._team.from_chief(fit))
            self._then()


class CollapseWatch(keras.callbacks.Callback):
    """Checks amean_plus once each of `steps` is done. After a collapse, it stops adapting."""

    def __init__(self, steps: Sequence[int], data: TrainingData, team: Team) -> None:
        super().__init__()
        self._steps, self._data, self._team = steps, data, team
        self.notice = ""

    def on_train_batch_end(self, step: int, logs: Any = None) -> None:
        method, done = self.model, step + 1
        if done not in self._steps or method.has_collapsed:
            return
        sign = self._team.from_chief(
            lambda: {
                "sign": np.array(sign_of_collapse(method.network, method.baseline, self._data))
            }
        )["sign"].item()
        if not sign:
            method.mark_sound(done)
            return
        method.collapsed_at.assign(done)
        sound_at = int(method.sound_at.numpy())
        refuge = f"the model of step {sound_at:,}" if sound_at else "the source-only model"
        self.notice = f"Adapting collapsed by step {done:,}: {sign}. The run fell back to {refuge}."
        say(self.notice)

    def state(self) -> Arrays:
        return {"notice": np.array(self.notice)}

    def restore(self, state: Arrays) -> None:
        self.notice = state["notice"].item()


class Progress(keras.callbacks.Callback):
    def on_train_begin(self, logs: Any = None) -> None:
        done = int(self.model.step.numpy())
        self._bar = progress_bar("Training", self.model.config.steps, "step", initial=done)

    def on_train_batch_end(self, step: int, logs: dict[str, float]) -> None:
        self._bar.set_postfix_str(f"loss {logs['loss/total']:.3f}", refresh=False)
        self._bar.update()

    def on_train_end(self, logs: Any = None) -> None:
        self._bar.close()
