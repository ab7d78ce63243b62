"""Replaces each `auto` that must be settled before a network is built."""

from typing import Any

import numpy as np

from amean_tf.config import AUTO, EDGES, Config
from amean_tf.console import say
from amean_tf.data.task import TrainingData
from amean_tf.discovery.descriptors import Descriptors
from amean_tf.training.probe import harmless
from amean_tf.training.run_folder import RunFolder

_CONSTANT_UNDER_EDGES = ("exposure", "tint")


def make_plan(config: Config, data: TrainingData) -> dict[str, Any]:
    """Returns the settings to train with, where they differ in kind from those asked for."""
    plan: dict[str, Any] = {}
    if config.method == "amean" and config.k == AUTO:
        found = Descriptors(data).domains(np.arange(len(data.target)), None, AUTO, config.seed)
        plan["k"] = int(found.max()) + 1
        say(f"Found {plan['k']} domain{'s' * (plan['k'] > 1)} in the target.")

    names = config.augmentations if config.augment in (AUTO, "strong") else ()
    # Earlier weights fit the view that they were trained on, so that is not a choice.
    inherits_edges = bool(config.init_from) and RunFolder(config.init_from).planned().sees_edges
    candidates = names = tuple(name for name in names if name != EDGES or not config.init_from)
    if config.augment == AUTO and candidates:
        names = harmless(data.source, candidates, inherits_edges)
        if harmful := [name for name in candidates if name not in names]:
            say(f"Not using {', '.join(harmful)}: the source's classes might not survive that.")
    names = (EDGES,) * inherits_edges + names
    if EDGES in names:
        names = tuple(name for name in names if name not in _CONSTANT_UNDER_EDGES)
    if config.augment == "standard":
        return {**plan, "augmentations": list(names)}
    return {**plan, "augment": "strong" if names else "none", "augmentations": list(names)}
