"""tf.data datasets, and the builders of tensorflow-datasets."""

import dataclasses
from typing import Any

import numpy as np

from amean_tf.data.arrays import from_arrays
from amean_tf.data.image_set import ImageSet
from amean_tf.errors import UserError, near_matches
from amean_tf.limits import MAX_ARRAY_BYTES
from amean_tf.runtime import import_tensorflow

_INFINITE = -1


def from_dataset(name: str, dataset: Any, class_names: list[str] | None = None) -> ImageSet:
    """Takes images, pairs (image, label) or dicts with those keys, in batches or not."""
    if dataset.cardinality() == _INFINITE:
        raise UserError(f"{name} repeats for ever. Give it without .repeat().")
    images: list[np.ndarray] = []
    labels: list[Any] = []
    held = 0
    for element in dataset.as_numpy_iterator():
        if isinstance(element, dict):
            element = tuple(element[key] for key in ("image", "label") if key in element)
        parts = element if isinstance(element, tuple) else (element,)
        if len(parts) not in (1, 2):
            raise UserError(f"{name} must yield images, (image, label), or dicts with 'image'.")
        if (held := held + np.asarray(parts[0]).nbytes) > MAX_ARRAY_BYTES:
            raise UserError(
                f"{name} yields more than the limit of {MAX_ARRAY_BYTES / 2**30:g} GiB. "
                "Give its images as a folder or a list, which are read as they are needed."
            )
        shape = np.shape(parts[0])
        batched = len(shape) > 3 or (len(shape) == 3 and shape[-1] not in (1, 3, 4))
        for found, part in zip((images, labels), parts, strict=False):
            found.extend(part if batched else [part])
    result = from_arrays(name, images, labels or None)
    # Keras's image_dataset_from_directory keeps the folders' names here.
    names = class_names or getattr(dataset, "class_names", None)
    if not names or result.labels is None:
        return result
    if min(map(int, result.labels)) < 0:
        return dataclasses.replace(result, labels=None, why_unlabelled="This split hides them.")
    return dataclasses.replace(result, labels=[names[int(label)] for label in result.labels])


def read_tfds(request: str, default_split: str) -> ImageSet:
    """Takes NAME or NAME@SPLIT."""
    import_tensorflow()
    import tensorflow_datasets as tfds

    name, _, split = request.partition("@")
    try:
        builder = tfds.builder(name)
    except (tfds.core.DatasetNotFoundError, ValueError):
        hint = near_matches(name, tfds.list_builders(with_community_datasets=False))
        raise UserError(f"tensorflow-datasets has no data set '{name}'.{hint}") from None
    try:
        builder.download_and_prepare()
    except (OSError, tfds.download.DownloadError) as error:
        raise UserError(f"tensorflow-datasets could not fetch {name}: {error}") from None
    try:
        dataset = builder.as_dataset(split or default_split)
    except (KeyError, ValueError):
        splits = ", ".join(builder.info.splits)
        raise UserError(f"Write tfds:{name}@SPLIT with one of its splits: {splits}.") from None
    features = builder.info.features
    names = getattr(features["label"], "names", None) if "label" in features else None
    return from_dataset(f"tfds:{request}", dataset, names)
