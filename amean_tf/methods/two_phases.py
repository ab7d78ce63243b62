"""The base of methods that change their step halfway through the run."""

from collections.abc import Callable

import tensorflow as tf

from amean_tf.data.sampling import Batch
from amean_tf.methods.base import Logs, Method


class TwoPhases(Method):
    """`train_step` gives way to `second_step`. Each phase runs through the whole schedule."""

    second_rate = 1.0
    """The second phase's share of the learning rate."""

    @property
    def switch(self) -> int:
        return (self.config.steps + 1) // 2

    def second_step(self, batch: Batch) -> Logs:
        raise NotImplementedError

    def phase(self, step: int) -> Callable[[Batch], Logs]:
        return self.train_step if step < self.switch else self.second_step

    def rate(self, group: str) -> tuple[tf.Tensor, tf.Tensor]:
        phases = tf.cast(self.step.value, tf.float32) / self.switch
        return phases % 1, tf.where(phases < 1, 1.0, self.second_rate) * super().rate(group)[1]
