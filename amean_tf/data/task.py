"""Splits the inputs into what training may see and what only scoring may see."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from amean_tf.data.image_set import Images, ImageSet, Inputs, Label
from amean_tf.errors import UserError, listing, near_matches

Encoder = Callable[[Images], np.ndarray]
"""Turns images into the rows that a network is trained on."""


class Labelled(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True)
class TrainingData:
    """Has no field for target labels or true domains."""

    class_names: Sequence[Label]
    source: Labelled
    target: np.ndarray
    fingerprint: str


@dataclass(frozen=True)
class ScoringData:
    validation: Labelled | None
    evaluations: Mapping[str, Labelled]
    target_domains: np.ndarray | None


@dataclass(frozen=True)
class Task:
    training: TrainingData
    scoring: ScoringData
    source_set: ImageSet
    target_set: ImageSet
    """The images behind the training rows, in their order, to name and to show."""


def class_names_of(source: ImageSet) -> list[Label]:
    """Returns the source's classes in reading order: 2 comes before 10."""
    if source.labels is None:
        raise UserError(f"The source {source.name} has no labels. Give one folder a class.")

    def reading_order(label: Label) -> tuple[list[Label], str]:
        parts = re.split(r"(\d+)", str(label))
        return [int(part) if part.isdecimal() else part for part in parts], str(label)

    names = sorted(set(source.labels), key=reading_order)
    if len(names) < 2:
        raise UserError(
            f"The source {source.name} has only one class, '{names[0]}'. It needs at least two."
        )
    return names


def class_ids(labelled: ImageSet, class_names: Sequence[Label]) -> np.ndarray:
    """Matches labels to the source's classes by name."""
    if labelled.labels is None:
        raise UserError(f"{labelled.name} has no labels to score on. Give one folder a class.")
    ids = {str(name): index for index, name in enumerate(class_names)}
    labels = [str(label) for label in labelled.labels]
    if unknown := sorted(set(labels) - ids.keys()):
        raise UserError(
            f"{labelled.name} has classes that the source lacks: {listing(unknown)}. "
            f"Rename or remove them.{near_matches(unknown[0], ids)}"
        )
    return np.array([ids[label] for label in labels], np.int32)


def prepare(inputs: Inputs, encode: Encoder) -> Task:
    class_names = class_names_of(inputs.source)

    def labelled(images: ImageSet) -> Labelled:
        return Labelled(encode(images.images), class_ids(images, class_names))

    source = labelled(inputs.source)
    source_order, source_digest = _content_order(source.rows, source.labels)
    source = Labelled(source.rows[source_order], source.labels[source_order])

    target = np.concatenate([encode(part.images) for part in inputs.targets])
    target_order, target_digest = _content_order(target, np.zeros(len(target), np.int32))
    target_set = ImageSet(
        "target",
        [item for part in inputs.targets for item in part.items],
        [image for part in inputs.targets for image in part.images],
    )
    domains = np.repeat(np.arange(len(inputs.targets)), [len(part) for part in inputs.targets])

    names = repr([str(name) for name in class_names]).encode()
    fingerprint = hashlib.sha256(source_digest + target_digest + names).hexdigest()[:16]
    return Task(
        TrainingData(class_names, source, target[target_order], fingerprint),
        ScoringData(
            labelled(inputs.validation) if inputs.validation else None,
            {part.name: labelled(part) for part in inputs.evaluations},
            domains[target_order] if len(inputs.targets) > 1 else None,
        ),
        inputs.source.take(source_order),
        target_set.take(target_order),
    )


def _content_order(rows: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, bytes]:
    """Shuffles by a hash of the content, so that names and folders can give nothing away."""
    digests = np.array(
        [
            hashlib.sha256(row.tobytes() + label.tobytes()).digest()
            for row, label in zip(rows, labels, strict=True)
        ]
    )
    order = np.argsort(digests, kind="stable")
    return order, hashlib.sha256(digests[order].tobytes()).digest()
