"""D_st and D_mt: two heads on one trunk."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from amean_tf.networks.layers import Stack, logits_layer


class Verdicts(NamedTuple):
    is_source: Any
    """One logit a row, or one for each of several tests."""
    cluster: Any
    """k logits a row, or None without clusters."""


class Discriminator(keras.Model):
    """Takes features and class logits. Without `clusters` it has no head for them."""

    def __init__(
        self, trunk: Sequence[keras.layers.Layer], reads_logits: bool, clusters: int, tests: int
    ) -> None:
        super().__init__()
        self.trunk = Stack(*trunk)
        self.source_head = logits_layer(tests)
        self.cluster_head = logits_layer(clusters) if clusters else None
        self.reads_logits = reads_logits

    def call(self, inputs: Sequence[tf.Tensor], training: bool | None = None) -> Verdicts:
        features, logits = inputs
        joined = tf.concat([features, logits], axis=1) if self.reads_logits else features
        hidden = self.trunk(joined, training=training)
        is_source = self.source_head(hidden)
        return Verdicts(
            is_source[:, 0] if self.source_head.units == 1 else is_source,
            None if self.cluster_head is None else self.cluster_head(hidden),
        )
