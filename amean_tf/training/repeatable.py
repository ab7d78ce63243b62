"""Makes training on a CPU repeat to the last bit."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from unittest import mock

import tensorflow as tf
from tensorflow.python.ops import gen_math_ops


def _add_in_turn(inputs: Sequence[tf.Tensor], name: str | None = None) -> tf.Tensor:
    return functools.reduce(tf.add, inputs)


@contextmanager
def ordered_sums() -> Iterator[None]:
    """Keeps AddN out of the graphs that are traced and run inside.

    Its kernel starts from whichever input no other thread still holds, so a sum of three
    gradients rounds differently from run to run. Gradient tapes emit it, with no switch, and the
    arithmetic optimiser would put it back.
    """
    before = tf.config.optimizer.get_experimental_options().get("arithmetic_optimization")
    tf.config.optimizer.set_experimental_options({"arithmetic_optimization": False})
    try:
        with mock.patch.object(gen_math_ops, "add_n", _add_in_turn):
            yield
    finally:
        tf.config.optimizer.set_experimental_options({"arithmetic_optimization": before})
