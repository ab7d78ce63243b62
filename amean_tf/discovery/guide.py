"""What a method that discovers domains is guided by."""

from collections.abc import Sequence

import numpy as np

from amean_tf.data.sampling import UNLABELLED
from amean_tf.files import Arrays


class Guide:
    """Holds the run's guesses for each target image, and is fitted again before each of `steps`."""

    steps: Sequence[int]

    def __init__(self, count: int) -> None:
        self.clusters = np.zeros(count, np.int32)
        self.pseudo_labels = np.full(count, UNLABELLED, np.int32)

    def fit(self, step: int) -> dict[str, float]:
        """Updates the guesses and returns logs."""
        raise NotImplementedError

    def guesses(self) -> Arrays:
        return {"clusters": self.clusters, "pseudo_labels": self.pseudo_labels}

    def adopt(self, guesses: Arrays) -> None:
        self.clusters, self.pseudo_labels = guesses["clusters"], guesses["pseudo_labels"]

    def state(self) -> Arrays:
        return self.guesses()

    def restore(self, state: Arrays) -> None:
        self.adopt(state)
