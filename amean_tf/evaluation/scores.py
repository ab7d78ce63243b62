"""Accuracy, pooled and by domain, and how well clusters match the true domains."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from amean_tf.data.task import Labelled, ScoringData
from amean_tf.networks.network import Network


def accuracy_scores(right_by_domain: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Takes whether each prediction was right, and returns percentages."""
    if not right_by_domain:
        return {}
    by_domain = {name: 100 * float(right.mean()) for name, right in right_by_domain.items()}
    return {
        "accuracy": 100 * float(np.concatenate(list(right_by_domain.values())).mean()),
        "accuracy_ew": float(np.mean(list(by_domain.values()))),
        "accuracy_by_domain": by_domain,
        "images_by_domain": {name: len(right) for name, right in right_by_domain.items()},
    }


class Exam:
    """A network's answers on the labelled images. `most` caps the images taken from each set."""

    def __init__(self, network: Network, data: ScoringData, most: int | None = None) -> None:
        def truth_and_answers(labelled: Labelled) -> tuple[np.ndarray, np.ndarray]:
            rows = np.sort(np.random.default_rng(0).permutation(len(labelled.labels))[:most])
            return labelled.labels[rows], network.classify(labelled.rows, rows)

        self.by_domain = {name: truth_and_answers(p) for name, p in data.evaluations.items()}
        self.right = {name: np.equal(*pair) for name, pair in self.by_domain.items()}
        self.scores = accuracy_scores(self.right)
        if data.validation is not None:
            right = np.equal(*truth_and_answers(data.validation))
            self.scores["source_validation_accuracy"] = 100 * float(right.mean())


def cluster_scores(data: ScoringData, clusters: np.ndarray | None) -> dict[str, float]:
    """A negative id marks an image that has no cluster yet."""
    if clusters is None or data.target_domains is None or not (known := clusters >= 0).any():
        return {}
    nmi = normalized_mutual_info_score(data.target_domains[known], clusters[known])
    return {"cluster_nmi": float(nmi)}
