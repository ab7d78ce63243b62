"""The worker processes of one run. The chief decides and writes; the others follow."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import tensorflow as tf

from amean_tf.errors import AmeanError, UserError
from amean_tf.files import Arrays

_FAILURE = "chief's failure"
_LARGEST_VOTE = 31
_LOST_PEER = (
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
    tf.errors.FailedPreconditionError,
    tf.errors.InternalError,
    tf.errors.UnavailableError,
    tf.errors.UnknownError,
)


class Team:
    """On one machine it is a team of one, and nothing is sent."""

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self.strategy = strategy
        self.is_alone = not isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)
        self.is_chief = bool(strategy.extended.should_checkpoint)

    def from_chief(self, compute: Callable[[], Arrays | None]) -> Arrays:
        """Only the chief calls `compute`. Every worker gets its arrays, or its error."""
        if self.is_alone:
            return compute() or {}
        message = io.BytesIO()
        if self.is_chief:
            try:
                arrays = compute() or {}
            except (AmeanError, OSError) as error:
                np.savez(message, allow_pickle=False, **{_FAILURE: str(error)})
                self._broadcast(message.getvalue())
                raise
            np.savez(message, allow_pickle=False, **arrays)
        arrays = dict(np.load(io.BytesIO(self._broadcast(message.getvalue()))))
        if _FAILURE in arrays:
            raise AmeanError(f"The chief worker stopped: {arrays[_FAILURE]}")
        return arrays

    def require_same(self, description: str) -> None:
        """`description` stands for the settings and the data."""
        if self.is_alone:
            return
        chiefs = self.from_chief(lambda: {"description": np.array(description)})["description"]
        if self.any_of(bool(chiefs != description)):
            raise UserError(
                "The workers have different settings or data. Give each the same flags and images."
            )

    def any_of(self, value: int) -> int:
        """Returns a worker's value that is not zero, the same on all, or else zero."""
        if self.is_alone:
            return value
        votes = self._sum(np.eye(_LARGEST_VOTE + 1, dtype=np.float32)[int(value)], from_all=True)
        return int(np.flatnonzero(votes)[-1])

    @contextmanager
    def explaining_losses(self) -> Iterator[None]:
        try:
            yield
        except _LOST_PEER as error:
            if self.is_alone:
                raise
            raise AmeanError(
                f"Lost contact with another worker ({type(error).__name__}). "
                "Repeat the command on every worker to resume the run."
            ) from None

    def _broadcast(self, content: bytes) -> bytes:
        """Sends bytes in pairs as floats, which every collective can add to zeros exactly."""

        def send(block: bytes) -> bytes:
            pairs = np.frombuffer(block + b"\0" * (len(block) % 2), np.uint16)
            return self._sum(pairs.astype(np.float32)).astype(np.uint16).tobytes()[: len(block)]

        size = int.from_bytes(send(len(content).to_bytes(8)))
        return send(content.ljust(size, b"\0"))

    def _sum(self, values: np.ndarray, from_all: bool = False) -> np.ndarray:
        def share(replica: tf.distribute.experimental.ValueContext) -> tf.Tensor:
            return tf.constant(values * (from_all or replica.replica_id_in_sync_group == 0))

        shares = self.strategy.experimental_distribute_values_from_function(share)
        return self.strategy.reduce("SUM", shares, axis=None).numpy()
