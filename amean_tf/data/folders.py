"""Folders of images: one a class, or flat, or nested in any way."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from amean_tf.data.decoding import has_image_suffix
from amean_tf.data.image_set import ImageSet
from amean_tf.errors import UserError, listing

_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")
_SPLITS = ("train", "training", "val", "valid", "validation", "test")


class _NoClasses(Exception):
    pass


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def read_folder(folder: Path) -> ImageSet:
    files = list(_image_files(folder, frozenset()))
    if not files:
        raise UserError(f"{folder} holds no images.")
    items = [str(file) for file in files]
    try:
        return ImageSet(str(folder), items, files, _classes(folder, files))
    except _NoClasses as reason:
        return ImageSet(str(folder), items, files, why_unlabelled=str(reason))


def _image_files(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    """Follows links, but not round a loop."""
    if (real := folder.resolve()) in ancestors:
        return
    if ancestors and all((folder / name).exists() for name in ("flags.cfg", "data.json")):
        # A run folder among the images holds a picture of its own.
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if is_clutter(entry.name):
            continue
        if entry.is_dir():
            yield from _image_files(Path(entry), ancestors | {real})
        elif has_image_suffix(entry.name):
            yield Path(entry)


def _classes(folder: Path, files: Sequence[Path]) -> list[str]:
    """The classes are the folders at the first level where the paths part."""
    places = [file.parts[len(folder.parts) : -1] for file in files]
    distinct = set(places)
    if distinct == {()}:
        raise _NoClasses("Put its images in one folder a class.")
    shared = takewhile(lambda names: len(set(names)) == 1, zip(*distinct, strict=False))
    level = len(list(shared)) - (len(distinct) == 1)
    if loose := [file for file, place in zip(files, places, strict=True) if len(place) <= level]:
        raise _NoClasses(f"Move or remove the images outside its class folders: {listing(loose)}.")

    inner = {place[level : level + 2] for place in distinct if place[level + 1 :]}
    repeated = sorted(
        name for name, count in Counter(name for _, name in inner).items() if count > 1
    )
    in_splits = sorted({name for outer, name in inner if outer.lower() in _SPLITS})
    all_nested = all(place[level + 1 :] for place in distinct)
    if len(deeper := in_splits or (repeated if all_nested else [])) > 1:
        above = sorted({place[level] for place in distinct})
        raise _NoClasses(
            f"Its classes could be {listing(above, 3)}, or the folders in them, "
            f"{listing(deeper, 3)}. Give the folder that holds the class folders, or a CSV."
        )
    return [composed(place[level]) for place in places]


def composed(name: str) -> str:
    """macOS stores an accent apart from its letter; the class is the same."""
    return unicodedata.normalize("NFC", name)
