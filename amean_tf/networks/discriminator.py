"""D_st and D_mt: two heads on one trunk."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from amean_tf.networks.layers import Stack, logits_layer


class Verdicts(NamedTuple):
    is_source: Any
    """One logit a row."""
    cluster: Any
    """k logits a row, or None without clusters."""


class Discriminator(keras.Model):
    """Takes features and class logits. With k = 0 it has the source-or-target head alone."""

    def __init__(self, trunk: Sequence[keras.layers.Layer], k: int, reads_logits: bool) -> None:
        super().__init__()
        self.trunk = Stack(*trunk)
        self.source_head = logits_layer(1)
        self.cluster_head = logits_layer(k) if k else None
        self.reads_logits = reads_logits

    def call(self, inputs: Sequence[tf.Tensor], training: bool | None = None) -> Verdicts:
        features, logits = inputs
        joined = tf.concat([features, logits], axis=1) if self.reads_logits else features
        hidden = self.trunk(joined, training=training)
        return Verdicts(
            self.source_head(hidden)[:, 0],
            None if self.cluster_head is None else self.cluster_head(hidden),
        )
