"""All that is measured about a finished run, with target labels and without."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from amean_tf.data.task import Task
from amean_tf.evaluation.scores import Exam, cluster_scores
from amean_tf.networks.network import Network

SURVEYED_ROWS = 2000


class Findings:
    """`baseline` is the run's source-only model, if it has one."""

    def __init__(
        self, task: Task, network: Network, baseline: Network | None, clusters: np.ndarray | None
    ) -> None:
        self.task, self.network, self.baseline, self.clusters = task, network, baseline, clusters
        self.exam = Exam(network, task.scoring)
        self.baseline_exam = None if baseline is None else Exam(baseline, task.scoring)
        target = task.training.target
        self.groups = np.zeros(len(target), np.int32) if clusters is None else clusters
        """The clusters, or the whole target as one."""
        # The target is shuffled, so its first rows are a fair sample.
        self.surveyed = np.arange(min(len(target), SURVEYED_ROWS))
        self.probabilities = softmax(network.logits(target, self.surveyed), axis=1)

    def class_mix(self, group: int) -> np.ndarray:
        """The percentage of a group's surveyed images that is predicted as each class."""
        guesses = self.probabilities[self.groups[self.surveyed] == group].argmax(axis=1)
        return 100 * np.bincount(guesses, minlength=self.network.classes) / max(len(guesses), 1)

    @cached_property
    def scores(self) -> dict[str, Any]:
        scores = {**self.exam.scores, **cluster_scores(self.task.scoring, self.clusters)}
        if self.baseline is not None and self.baseline_exam is not None:
            before = self.baseline.classify(self.task.training.target, self.surveyed)
            changed = np.mean(before != self.probabilities.argmax(axis=1))
            scores["source_only"] = self.baseline_exam.scores
            scores["changed_predictions"] = 100 * float(changed)
        if self.clusters is not None:
            names = [str(name) for name in self.task.training.class_names]
            scores["clusters"] = [
                {
                    "id": int(cluster),
                    "size": int(size),
                    "class_mix": dict(zip(names, self.class_mix(cluster).round(1), strict=True)),
                }
                for cluster, size in zip(*np.unique(self.clusters, return_counts=True), strict=True)
            ]
        return scores
