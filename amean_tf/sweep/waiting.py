"""`amean run`, which imports TensorFlow at once and then waits for a byte on its input."""

import os
import signal
import sys
from threading import Event, Thread

from amean_tf.cli.main import main
from amean_tf.runtime import import_tensorflow


def _follow_the_sweep(turn: Event) -> None:
    while os.read(0, 1):
        turn.set()
    # The input ends when the sweep does, even by SIGKILL. A run then saves its step and stops.
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    turn = Event()
    Thread(target=_follow_the_sweep, args=(turn,), daemon=True).start()
    import_tensorflow()
    turn.wait()
    sys.exit(main(["run", *sys.argv[1:]]))
