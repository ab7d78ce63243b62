"""Tells a collapsed model from a sound one without target labels."""

import numpy as np
from scipy.special import softmax

from amean_tf.data.task import TrainingData
from amean_tf.networks.network import Network

CHECKED_ROWS = 500
MOST_OVERTURNED = 0.5
"""As a share of what a model that knew nothing would overturn."""
LEAST_SOURCE_SHARE = 0.75


def sign_of_collapse(adapted: Network, source_only: Network, data: TrainingData) -> str:
    """Returns what is wrong with the adapted network, or nothing.

    An uneven class mix is no sign, because the target's may really be so.
    """
    rows, labels = (part[:CHECKED_ROWS] for part in data.source)
    ours, theirs = (
        np.mean(network.infer(rows).logits.argmax(axis=1) == labels)
        for network in (adapted, source_only)
    )
    if ours < LEAST_SOURCE_SHARE * theirs - _allowance(len(labels)):
        return f"it got {ours:.0%} of the source right, against {theirs:.0%} without adapting"

    rows = data.target[:CHECKED_ROWS]
    if overturns(softmax(source_only.infer(rows).logits, axis=1), adapted.infer(rows).logits):
        return "it overturned too many of the source-only model's surest predictions"
    return ""


def overturns(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether the surest quarter of the probabilities `before` has lost its classes too often."""
    surest = np.argsort(-before.max(axis=1), kind="stable")[: (len(before) + 3) // 4]
    changed = np.mean(after[surest].argmax(axis=1) != before[surest].argmax(axis=1))
    by_chance = 1 - 1 / before.shape[1]
    return bool(changed > MOST_OVERTURNED * by_chance + _allowance(len(surest)))


def _allowance(count: int) -> float:
    """The largest standard error of a share."""
    return 0.5 / np.sqrt(count)
