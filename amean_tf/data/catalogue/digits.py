"""Digit-five: turns each domain's published files into <domain>_<split>.npz."""

import dataclasses
import gzip
import io
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from amean_tf.console import say
from amean_tf.data.arrays import read_npz
from amean_tf.data.catalogue import addresses
from amean_tf.data.decoding import decode
from amean_tf.data.image_set import ImageSet, numbered
from amean_tf.data.lists import read_list
from amean_tf.downloads import fetch
from amean_tf.files import staged

DRAWN = {"train": 25_000, "test": 9_000}
Arrays = tuple[np.ndarray, np.ndarray]


def load(data_dir: Path, domains: Sequence[str]) -> list[tuple[ImageSet, ImageSet]]:
    folder = data_dir / "digit5"
    unprepared = [d for d in domains if not all(_prepared(folder, d, s).exists() for s in DRAWN)]
    published = [domain for domain in unprepared if not _other_copy(folder, domain)]
    fetch([download for domain in published for download in addresses.DIGITS[domain]], folder)
    for domain in unprepared:
        _prepare(folder, domain)
    return [(_read(folder, domain, "train"), _read(folder, domain, "test")) for domain in domains]


def _prepared(folder: Path, domain: str, split: str) -> Path:
    return folder / f"{domain}_{split}.npz"


def _drawn(count: int, split: str) -> np.ndarray:
    """The paper's number of rows. The seed is fixed, so every run has the same task."""
    return np.sort(np.random.default_rng(0).permutation(count)[: DRAWN[split]])


def _read(folder: Path, domain: str, split: str) -> ImageSet:
    path = _prepared(folder, domain, split)
    whole = read_npz(path)
    whole = dataclasses.replace(whole, items=numbered(path.name, len(whole)))
    return whole.take(_drawn(len(whole), split)) if len(whole) > DRAWN[split] else whole


def _prepare(folder: Path, domain: str) -> None:
    reader, files = _other_copy(folder, domain) or (
        _READERS[domain],
        [folder / download.name for download in addresses.DIGITS[domain]],
    )
    say(f"Preparing {domain} from {', '.join(file.name for file in files)}")
    half = len(files) // 2
    for split, split_files in (("train", files[:half]), ("test", files[half:])):
        if not (path := _prepared(folder, domain, split)).exists():
            images, labels = reader(*split_files)
            rows = _drawn(len(labels), split)
            with staged(path) as draft:
                np.savez_compressed(draft, images=images[rows], labels=labels[rows].astype(int))


def _other_copy(folder: Path, domain: str) -> tuple[Callable[..., Arrays], list[Path]] | None:
    """Finds MNIST-M as its authors released it, or the Parquet mirror of USPS.

    Every set on the Hub has those Parquet names, so they count only in a folder named usps.
    """
    reader, pattern = {
        "mnistm": (_mnistm_folder, "**/mnist_m_{}_labels.txt"),
        "usps": (_parquet, "usps/**/{}-00000-of-00001.parquet"),
    }.get(domain, (None, ""))
    if reader is None:
        return None
    files = [file for split in DRAWN for file in sorted(folder.glob(pattern.format(split)))[:1]]
    return (reader, files) if len(files) == len(DRAWN) else None


def _idx(images: Path, labels: Path) -> Arrays:
    pixels = np.frombuffer(gzip.decompress(images.read_bytes()), np.uint8, offset=16)
    digits = np.frombuffer(gzip.decompress(labels.read_bytes()), np.uint8, offset=8)
    return pixels.reshape(-1, 28, 28, 1), digits


def _matlab(path: Path) -> Arrays:
    from scipy.io import loadmat

    content = loadmat(path)
    # SVHN writes the digit 0 as 10.
    return np.moveaxis(content["X"], -1, 0), content["y"][:, 0] % 10


def _libsvm(path: Path) -> Arrays:
    from sklearn.datasets import load_svmlight_file

    values, labels = load_svmlight_file(str(path), n_features=256, zero_based=False)
    pixels = np.rint((values.toarray() + 1) * 127.5).astype(np.uint8)
    return pixels.reshape(-1, 16, 16, 1), labels - 1


def _parquet(path: Path) -> Arrays:
    import pyarrow.parquet

    table = pyarrow.parquet.read_table(path).to_pydict()
    images = [Image.open(io.BytesIO(image["bytes"])).convert("RGB") for image in table["image"]]
    return np.stack([np.asarray(image) for image in images]), np.array(table["label"])


def _mnistm_folder(labels: Path) -> Arrays:
    listed = read_list(labels, str(labels).removesuffix("_labels.txt"))
    return np.stack([decode(Path(item)) for item in listed.items]), np.array(listed.labels, int)


_READERS: dict[str, Callable[..., Arrays]] = {
    "mnist": _idx,
    "mnistm": _parquet,
    "svhn": _matlab,
    "synth": _matlab,
    "usps": _libsvm,
}
