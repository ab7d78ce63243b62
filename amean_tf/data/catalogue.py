"""The data sets that --dataset names."""

import dataclasses
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amean_tf.config import Settings
from amean_tf.data.arrays import read_npz
from amean_tf.data.demo import STYLES, demo_domain
from amean_tf.data.image_set import ImageSet, Inputs
from amean_tf.errors import UserError, require_choice, require_path
from amean_tf.files import cache_folder


@dataclass(frozen=True)
class Dataset:
    domains: tuple[str, ...]
    load: Callable[[Path, str, str], ImageSet]
    """Takes the data set's folder, a domain, and "train" or "test"."""


def _digit5(folder: Path, domain: str, split: str) -> ImageSet:
    path = folder / f"{domain}_{split}.npz"
    require_path(path)
    return read_npz(path)


CATALOGUE = {
    "demo": Dataset(tuple(STYLES), lambda _, domain, split: demo_domain(domain, split)),
    "digit5": Dataset(("mnist", "mnistm", "svhn", "synth", "usps"), _digit5),
}


def load_dataset(settings: Settings) -> tuple[Inputs, dict[str, Any]]:
    """Returns the inputs, and the settings that the data set resolves."""
    name = settings.get("dataset", "demo")
    dataset = CATALOGUE[name]
    source = settings.get("source") or dataset.domains[0]
    require_choice("--source", source, dataset.domains)
    others = [domain for domain in dataset.domains if domain != source]
    targets = tuple(settings.get("targets") or others)
    for target in targets:
        require_choice("--targets", target, others)
    if len(set(targets)) < len(targets):
        raise UserError("--targets names a domain twice.")
    data_dir = Path(
        settings.get("data_dir") or os.environ.get("AMEAN_DATA_DIR") or cache_folder() / "data"
    ).expanduser()

    def load(domain: str, split: str) -> ImageSet:
        return dataclasses.replace(dataset.load(data_dir / name, domain, split), name=domain)

    inputs = Inputs(
        load(source, "train"),
        [load(target, "train") for target in targets],
        [load(target, "test") for target in targets],
        load(source, "test"),
    )
    return inputs, {
        "dataset": name,
        "source": source,
        "targets": targets,
        "data_dir": str(data_dir.resolve()),
        "k": settings.get("k", len(targets)),
    }
