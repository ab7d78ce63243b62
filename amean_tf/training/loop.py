"""The one training loop, for every method and strategy."""

import math
import time
from collections.abc import Callable, Sequence

import keras
import tensorflow as tf

from amean_tf.data.sampling import Batch, Sampler
from amean_tf.errors import AmeanError
from amean_tf.methods.base import Logs, Method


def step_function(method: Method, sampler: Sampler) -> Callable[[int], dict[str, float]]:
    """Returns a function that takes one step on all replicas and gives their mean logs."""
    strategy = method.distribute_strategy

    @tf.function(autograph=False)
    def run(batch: Batch) -> Logs:
        logs = strategy.run(tf.autograph.experimental.do_not_convert(method.train_step), (batch,))
        return {name: strategy.reduce("MEAN", value, axis=None) for name, value in logs.items()}

    def take_step(step: int) -> dict[str, float]:
        def shard(replica: tf.distribute.experimental.ValueContext) -> Batch:
            rows = sampler.batch(
                step, replica.replica_id_in_sync_group, replica.num_replicas_in_sync
            )
            return Batch(*map(tf.constant, rows))

        logs = run(strategy.experimental_distribute_values_from_function(shard))
        return {name: float(value) for name, value in logs.items()}

    return take_step


def train(method: Method, sampler: Sampler, callbacks: Sequence[keras.callbacks.Callback]) -> None:
    """Trains from the method's own step to the end. Logs also hold each step's `seconds`."""
    take_step = step_function(method, sampler)
    listeners = keras.callbacks.CallbackList(list(callbacks), model=method)
    listeners.on_train_begin()
    try:
        for step in range(int(method.step.numpy()), method.config.steps):
            listeners.on_train_batch_begin(step)
            start = time.perf_counter()
            logs = take_step(step)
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
