"""The source's classes, and other sets' labels matched to them by name."""

import re
from collections.abc import Sequence

import numpy as np

from amean_tf.data.image_set import ImageSet, Inputs, Label
from amean_tf.errors import UserError, listing, near_matches
from amean_tf.limits import MAX_CLASSES


def class_names_of(inputs: Inputs) -> list[Label]:
    """Returns the classes in reading order: 2 comes before 10."""

    def reading_order(label: Label) -> tuple[list[Label], str]:
        parts = re.split(r"(\d+)", str(label))
        return [int(part) if part.isdecimal() else part for part in parts], str(label)

    source = inputs.source
    names = set(source.require_labels())
    if len(names) < 2:
        raise UserError(f"{source.name} has only one class, '{names.pop()}'. It needs two or more.")
    if garbled := [ascii(name) for name in names if re.search("[\ud800-\udfff]", str(name))]:
        raise UserError(f"Class names must be UTF-8 text. Rename {listing(sorted(garbled))}.")
    if len(names) > MAX_CLASSES:
        raise UserError(
            f"{source.name} has {len(names):,} classes, over the limit of {MAX_CLASSES:,}. "
            "Check that its labels are classes, and not a name for each image."
        )
    return sorted(names.union(inputs.known_classes), key=reading_order)


def class_ids(labelled: ImageSet, class_names: Sequence[Label]) -> np.ndarray:
    ids = {str(name): index for index, name in enumerate(class_names)}
    labels = [str(label) for label in labelled.require_labels()]
    if unknown := sorted(set(labels) - ids.keys()):
        raise UserError(
            f"{labelled.name} has classes that the source lacks: {listing(unknown)}. "
            f"Rename or remove them.{near_matches(unknown[0], ids)}"
        )
    return np.array([ids[label] for label in labels], np.int32)


def is_labelled_with(part: ImageSet, class_names: Sequence[Label]) -> bool:
    """Whether a target's labels are classes. A few that match may be cameras or domains."""
    names, labels = set(map(str, class_names)), set(map(str, part.labels or ()))
    return labels <= names and 2 * len(labels) > len(names)
