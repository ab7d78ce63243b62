"""Checkpoints: all that a run needs to go on exactly as if it had not stopped."""

import signal
import threading
import time
from collections.abc import Mapping
from types import FrameType
from typing import Any, Protocol

import keras
import numpy as np

from amean_tf.console import say
from amean_tf.files import Arrays, DamagedFile, prefixed, read_arrays, under, write_arrays
from amean_tf.training.loop import diverged
from amean_tf.training.run_folder import RunFolder
from amean_tf.training.team import Team

SECONDS_BETWEEN = 45
KEPT = 2
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Stateful(Protocol):
    def state(self) -> Arrays: ...

    def restore(self, state: Arrays) -> None: ...


def ends_a_tenth(done: int, steps: int) -> bool:
    """Whether `done` steps complete a tenth of the run. The last step does."""
    return done * 10 // steps > (done - 1) * 10 // steps


class Checkpoints(keras.callbacks.Callback):
    """Must be the last callback. It also keeps the clocks, which go on across interruptions."""

    def __init__(
        self, folder: RunFolder, team: Team, parts: Mapping[str, Stateful], started: float
    ) -> None:
        super().__init__()
        self._folder = folder
        self._team = team
        self._parts = parts
        self._started = started
        self._last_saved = time.monotonic()
        self._handlers: dict[int, Any] = {}
        self._stop_signal = 0
        self.train_seconds = 0.0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def restore(self) -> None:
        """The other workers get the checkpoint from the chief, so they need no shared disk."""
        if not (saved := self._team.from_chief(self._newest_whole)):
            return
        for name, part in self._parts.items():
            part.restore(under(name, saved))
        self._started -= float(saved["seconds"])
        self.train_seconds = float(saved["train_seconds"])
        say(f"Resuming from step {int(saved['step']):,}.")

    def _newest_whole(self) -> Arrays | None:
        for path in reversed(self._folder.checkpoints()):
            try:
                return read_arrays(path)
            except DamagedFile:
                path.rename(path.with_suffix(".damaged"))
                earlier = "the one before" if self._folder.checkpoints() else "step 0"
                say(f"The checkpoint {path} is damaged. Going back to {earlier}.")
        return None

    def on_train_begin(self, logs: Any = None) -> None:
        if threading.current_thread() is threading.main_thread():
            self._handlers = {n: signal.signal(n, self._stop_soon) for n in _STOP_SIGNALS}

    def on_train_end(self, logs: Any = None) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def _stop_soon(self, number: int, frame: FrameType | None) -> None:
        """A step is saved whole or not at all. A second signal does not wait."""
        self._stop_signal = number
        self.on_train_end()

    def on_train_batch_end(self, step: int, logs: dict[str, float]) -> None:
        self.train_seconds += logs["seconds"]
        # All workers stop after the same step, whichever of them got the signal.
        stop = self._team.any_of(self._stop_signal)
        overdue = time.monotonic() - self._last_saved > SECONDS_BETWEEN
        due = stop or overdue or ends_a_tenth(step + 1, self.model.config.steps)
        if due and self._team.is_chief:
            self._save(step + 1)
            if stop:
                say(f"Saved step {step + 1:,}. The same command resumes the run.")
        if stop:
            raise KeyboardInterrupt if stop == signal.SIGINT else SystemExit(128 + stop)

    def _save(self, done: int) -> None:
        state: Arrays = {}
        for name, part in self._parts.items():
            state |= prefixed(name, part.state())
        # A step's loss is computed before its update, so it can miss the divergence.
        if not all(np.isfinite(array).all() for array in state.values() if array.dtype.kind == "f"):
            raise diverged(done - 1)
        clocks = {"step": done, "seconds": self.seconds, "train_seconds": self.train_seconds}
        write_arrays(
            self._folder.checkpoint(done), state | {n: np.array(v) for n, v in clocks.items()}
        )
        for old in self._folder.checkpoints()[:-KEPT]:
            old.unlink()
        self._last_saved = time.monotonic()
