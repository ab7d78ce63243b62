"""Hands batches to the replicas. Those from disk stream through tf.data, a few steps ahead."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
import tensorflow as tf

from amean_tf.data.sampling import Batch, Sampler

STEPS_AHEAD = 2


def local_replicas(strategy: tf.distribute.Strategy) -> list[int]:
    """The ids of this worker's replicas."""
    ids = strategy.experimental_distribute_values_from_function(
        lambda replica: replica.replica_id_in_sync_group
    )
    return [int(each) for each in strategy.experimental_local_results(ids)]


def feed(strategy: tf.distribute.Strategy, sampler: Sampler, first_step: int) -> Iterator[Batch]:
    """A worker reads its own replicas' rows and no others."""
    replicas, shards = local_replicas(strategy), strategy.num_replicas_in_sync

    def read(step: int) -> list[np.ndarray]:
        return [part for replica in replicas for part in sampler.batch(int(step), replica, shards)]

    width, steps = len(Batch._fields), itertools.count(first_step)
    # Rows in memory take less time to gather than to hand over from another thread.
    in_memory = ([tf.constant(part) for part in read(step)] for step in steps)
    for parts in _read_ahead(read, first_step) if sampler.reads_from_disk else in_memory:
        shares = {id_: Batch(*parts[n * width : (n + 1) * width]) for n, id_ in enumerate(replicas)}
        yield strategy.experimental_distribute_values_from_function(
            lambda replica, shares=shares: shares[replica.replica_id_in_sync_group]
        )


def _read_ahead(read: Callable[[int], list[np.ndarray]], first_step: int) -> tf.data.Dataset:
    types = [part.dtype for part in read(first_step)]
    in_graph = tf.autograph.experimental.do_not_convert(
        lambda step: tuple(tf.numpy_function(read, [step], types))
    )
    return tf.data.Dataset.counter(first_step).map(in_graph).prefetch(STEPS_AHEAD)
