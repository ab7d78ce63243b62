"""The data sets that --dataset names."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from amean_tf.config import Settings
from amean_tf.data.catalogue import addresses, demo, digits, photos
from amean_tf.data.image_set import ImageSet, Inputs
from amean_tf.errors import UserError, require_choice, require_path
from amean_tf.files import cache_folder

Splits = tuple[ImageSet, ImageSet]
"""A domain's training and test images. They are one object where there is no official split."""


@dataclass(frozen=True)
class Dataset:
    domains: tuple[str, ...]
    load: Callable[[Path, Sequence[str]], list[Splits]]
    """Takes --data_dir and the wanted domains, and downloads what is missing."""


CATALOGUE = {
    "demo": Dataset(tuple(demo.STYLES), demo.load),
    "digit5": Dataset(tuple(addresses.DIGITS), digits.load),
    "office31": Dataset(("amazon", "dslr", "webcam"), partial(photos.load, "office31")),
    "officehome": Dataset(
        ("art", "clipart", "product", "real_world"), partial(photos.load, "officehome")
    ),
    "pacs": Dataset(("art_painting", "cartoon", "photo", "sketch"), partial(photos.load, "pacs")),
    "domainnet": Dataset(tuple(addresses.DOMAINNET), photos.load_domainnet),
}


def load_dataset(settings: Settings) -> tuple[Inputs, dict[str, Any]]:
    """Returns the inputs, and the settings that the data set resolves."""
    name = settings.get("dataset") or "demo"
    dataset = CATALOGUE[name]
    source = settings.get("source") or dataset.domains[0]
    require_choice(f"--source of {name}", source, dataset.domains)
    others = [domain for domain in dataset.domains if domain != source]
    targets = tuple(settings.get("targets") or others)
    for target in targets:
        require_choice(f"--targets of {name}", target, others)
    if len(set(targets)) < len(targets):
        raise UserError("--targets names a domain twice.")
    data_dir = Path(
        settings.get("data_dir") or os.environ.get("AMEAN_DATA_DIR") or cache_folder() / "data"
    ).expanduser()
    if settings.get("data_dir") and name != "demo":
        # A mistyped folder must not start a download.
        require_path(data_dir)

    domains = (source, *targets)
    loaded = dataset.load(data_dir, domains)
    train, test = (
        [
            dataclasses.replace(part, name=domain)
            for part, domain in zip(parts, domains, strict=True)
        ]
        for parts in zip(*loaded, strict=True)
    )
    has_split = loaded[0][0] is not loaded[0][1]
    # DomainNet's painting has no training image of one of its 345 public classes.
    known = {label for part in test for label in part.require_labels() if name == "domainnet"}
    return Inputs(
        train[0], train[1:], test[1:], test[0] if has_split else None, known_classes=list(known)
    ), {
        "dataset": name,
        "source": source,
        "targets": targets,
        "data_dir": str(data_dir.resolve()),
    }
