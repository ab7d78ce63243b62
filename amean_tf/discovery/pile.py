"""Finds the domains in a pile of images, with no source and no classifier."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from amean_tf.config import AUTO, Count
from amean_tf.data.image_set import ImageSet, joined
from amean_tf.data.resizing import resized_batches
from amean_tf.data.rows import collect
from amean_tf.data.task import content_order
from amean_tf.discovery.descriptors import style_statistics
from amean_tf.discovery.mixture import find_domains
from amean_tf.files import write_csv
from amean_tf.report.page import galleries, write_page


def discover(parts: Sequence[ImageSet], side: int, k: Count, seed: int, folder: Path) -> np.ndarray:
    """Writes clusters.csv and report.html, and returns each image's cluster."""
    pile = joined("target", parts)
    batches = (batch for part in parts for batch in resized_batches(part.images, side))
    pixels = collect(batches, len(pile))
    order, _ = content_order([pixels], np.zeros(len(pile), np.int32))
    k = k if k == AUTO else min(int(k), len(pile))
    shuffled = find_domains(style_statistics(pixels)[order], k, seed)
    clusters = shuffled[np.argsort(order)]
    write_csv(folder / "clusters.csv", ("item", "cluster"), zip(pile.items, clusters, strict=True))
    domains = galleries(pile.take(order), shuffled)
    write_page(
        folder / "report.html",
        "discover.html",
        domains=domains,
        k=clusters.max() + 1,
        size=len(pile),
    )
    return clusters
