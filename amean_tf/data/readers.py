"""Picks the reader for whatever a user gives."""

import dataclasses
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from amean_tf.config import Settings
from amean_tf.data.arrays import from_arrays, looks_like_one_image, read_npz, to_labels
from amean_tf.data.decoding import has_image_suffix
from amean_tf.data.folders import read_folder
from amean_tf.data.image_set import ImageSet
from amean_tf.data.lists import read_list
from amean_tf.data.streams import from_dataset, read_tfds
from amean_tf.errors import UserError, require_path

IN_MEMORY = "<memory>"
"""Stands in flags.cfg for data that came from Python."""
_TFDS = "tfds:"
_LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".lst", ".list")


def is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def location(given: Any) -> str:
    """Returns what flags.cfg records, so that it works from any folder."""
    if not is_path(given):
        return IN_MEMORY
    return given if str(given).startswith(_TFDS) else os.path.abspath(os.path.expanduser(given))


def read(given: Any, name: str, settings: Settings) -> ImageSet:
    """`name` is for data in memory. The name "evaluation" also picks a tfds test split."""
    if is_path(given):
        return _read_path(
            str(given), "test" if name.startswith("evaluation") else "train", settings
        )
    if hasattr(given, "element_spec"):
        return from_dataset(name, given)
    images, labels = given if _is_pair(given) else (given, None)
    if isinstance(images, list | np.ndarray) and len(images) and all(map(is_path, images)):
        labels = None if labels is None else to_labels(name, labels, len(images))
        return ImageSet(name, [str(file) for file in images], list(map(Path, images)), labels)
    return from_arrays(name, images, labels)


def parts_of(given: Any) -> list[Any]:
    """Splits what stands for several sets of images."""
    if isinstance(given, Mapping):
        return list(given.values())
    if is_path(given):
        whole = not str(given) or Path(given).expanduser().exists()
        return [given] if whole else [part for part in str(given).split(",") if part]
    if not isinstance(given, list | tuple) or _is_pair(given):
        return [] if given is None else [given]
    if given and all(map(looks_like_one_image, given)):
        return [list(given)]
    return [part for each in given for part in parts_of(each)]


def read_all(given: Any, name: str, settings: Settings) -> list[ImageSet]:
    """Names each set by its key, or by the last part of its path if that is enough."""
    parts = parts_of(given)
    if isinstance(given, Mapping):
        return [
            dataclasses.replace(read(part, f"{name} {key}", settings), name=str(key))
            for key, part in given.items()
        ]
    places = Counter(location(part) for part in parts if is_path(part))
    if twice := [place for place, count in places.items() if count > 1]:
        raise UserError(f"{twice[0]} is given twice.")
    sets = [
        read(part, name if len(parts) == 1 else f"{name} {number}", settings)
        for number, part in enumerate(parts, 1)
    ]
    short = [_short_name(images.name) for images in sets]
    if len(set(short)) < len(short):
        return sets
    return [dataclasses.replace(images, name=new) for images, new in zip(sets, short, strict=True)]


def _short_name(name: str) -> str:
    path = Path(os.path.abspath(name))
    return name if name.startswith(_TFDS) else path.stem if path.is_file() else path.name


def _is_pair(given: Any) -> bool:
    """Whether it is (images, labels), and not two sets of images."""
    if not isinstance(given, tuple) or len(given) != 2:
        return False
    labels = given[1]
    if isinstance(labels, tuple):
        return all(map(np.isscalar, labels))
    return isinstance(labels, list | range | None) or len(getattr(labels, "shape", ())) in (1, 2)


def _read_path(text: str, split: str, settings: Settings) -> ImageSet:
    if text == IN_MEMORY:
        raise UserError("This run took its images from Python. Repeat it with amean_tf.adapt.")
    if not text:
        raise UserError("A path to images is empty.")
    if text.startswith(_TFDS):
        return read_tfds(text.removeprefix(_TFDS), split)
    path = Path(text).expanduser()
    require_path(path)
    if path.is_dir():
        return read_folder(path)
    if path.suffix.lower() == ".npz":
        return read_npz(path)
    if path.suffix.lower() in _LIST_SUFFIXES:
        root = os.path.expanduser(settings.get("list_root", ""))
        return read_list(path, root, settings.get("replace_prefix", ""))
    if has_image_suffix(path.name):
        return ImageSet(str(path), [str(path)], [path])
    raise UserError(
        f"{path} is not a folder, an image, an .npz or a list ({', '.join(_LIST_SUFFIXES)})."
    )
