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
    }


def score(
    network: Network, data: ScoringData, clusters: np.ndarray | None, most: int | None = None
) -> dict[str, Any]:
    """Returns the scores that the data allows. `most` caps the images scored in each set."""

    def right(labelled: Labelled) -> np.ndarray:
        rows = np.random.default_rng(0).permutation(len(labelled.labels))[:most]
        return network.infer(labelled.rows[rows]).logits.argmax(axis=1) == labelled.labels[rows]

    scores = accuracy_scores({name: right(part) for name, part in data.evaluations.items()})
    if data.validation is not None:
        scores["source_validation_accuracy"] = 100 * float(right(data.validation).mean())
    if clusters is not None and data.target_domains is not None:
        scores["cluster_nmi"] = float(normalized_mutual_info_score(data.target_domains, clusters))
    return scores
