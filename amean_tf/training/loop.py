"""The one training loop, for every method and strategy."""

import functools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from amean_tf.data.sampling import Batch, Sampler
from amean_tf.errors import AmeanError
from amean_tf.methods.base import Logs, Method
from amean_tf.training.feed import feed
from amean_tf.training.repeatable import ordered_sums


def step_function(method: Method) -> Callable[[int, Batch], dict[str, float]]:
    """Returns a function that takes one step on all replicas and gives their mean logs."""
    strategy = method.distribute_strategy

    @functools.cache
    def traced(phase: Callable[[Batch], Logs]) -> tuple[Any, list[str]]:
        names: list[str] = []

        def on_replica(batch: Batch) -> tf.Tensor:
            logs = phase(batch)
            names[:] = logs
            return tf.stack(list(logs.values()))

        @tf.function(autograph=False)
        def run(batch: Batch) -> tf.Tensor:
            values = strategy.run(tf.autograph.experimental.do_not_convert(on_replica), (batch,))
            return strategy.reduce("MEAN", values, axis=None)

        return run, names

    def take_step(step: int, batch: Batch) -> dict[str, float]:
        method.before_step(step)
        run, names = traced(method.phase(step))
        values = run(batch).numpy().tolist()
        return dict(zip(names, values, strict=True))

    return take_step


def train(
    method: Method, sampler: Callable[[], Sampler], callbacks: Sequence[keras.callbacks.Callback]
) -> None:
    """Trains from the method's own step to the end. Logs also hold each step's `seconds`.

    `sampler` gives the current one, which a callback may replace before any step.
    """
    take_step, fed_by = step_function(method), None
    listeners = keras.callbacks.CallbackList(list(callbacks), model=method)
    listeners.on_train_begin()
    try:
        with ordered_sums():
            for step in range(int(method.step.numpy()), method.config.steps):
                listeners.on_train_batch_begin(step)
                if fed_by is not sampler():
                    fed_by = sampler()
                    batches = feed(method.distribute_strategy, fed_by, step)
                batch, start = next(batches), time.perf_counter()
                logs = take_step(step, batch)
                if not all(map(math.isfinite, logs.values())):
                    raise diverged(step)
                listeners.on_train_batch_end(step, {**logs, "seconds": time.perf_counter() - start})
    finally:
        listeners.on_train_end()


def diverged(step: int) -> AmeanError:
    return AmeanError(
        f"Training diverged at step {step + 1}. Any earlier checkpoint is sound and is kept. "
        "Try a lower --learning_rate, in another --run_dir."
    )
