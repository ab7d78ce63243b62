"""Splits the inputs into what training may see and what only scoring may see."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from amean_tf.data.classes import class_ids, class_names_of
from amean_tf.data.image_set import Images, ImageSet, Inputs, Label, joined
from amean_tf.data.rows import Rows, chunks_of, reordered, within_budget

HELD_OUT_EVERY = 10


class Encoded(NamedTuple):
    rows: Rows
    """What the network is trained on: pixels, or a frozen backbone's features."""
    contents: Rows
    """For each row, bytes that identify its image on any machine."""


Encoder = Callable[[Images], Encoded]


class Labelled(NamedTuple):
    rows: Rows
    labels: np.ndarray


@dataclass(frozen=True)
class TrainingData:
    """Has no field for target labels or true domains."""

    class_names: Sequence[Label]
    source: Labelled
    target: Rows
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
    target_order: np.ndarray
    """For each target row, its place among the images as they were given."""


def prepare(inputs: Inputs, encode: Encoder) -> Task:
    class_names = class_names_of(inputs)
    done: dict[int, Encoded] = {}

    def encoded(part: ImageSet) -> Encoded:
        # A target that is also scored is encoded once.
        if id(part.images) not in done:
            rows, contents = encode(part.images)
            kept = within_budget(rows, (each.rows for each in done.values()))
            done[id(part.images)] = Encoded(kept, kept if contents is rows else contents)
        return done[id(part.images)]

    def labelled(part: ImageSet, order: np.ndarray | None = None) -> Labelled:
        rows, labels = encoded(part).rows, class_ids(part, class_names)
        if order is None:
            return Labelled(rows, labels)
        return Labelled(reordered([rows], order), labels[order])

    labels = class_ids(inputs.source, class_names)
    source_order, digests = content_order([encoded(inputs.source).contents], labels)
    validation = labelled(inputs.validation) if inputs.validation else None
    if inputs.hold_out and (held := _held_out(labels[source_order], digests)).any():
        validation = labelled(inputs.source, source_order[held])
        source_order = source_order[~held]

    targets, contents = zip(*map(encoded, inputs.targets), strict=True)
    no_labels = np.zeros(sum(map(len, targets)), np.int32)
    target_order, target_digests = content_order(contents, no_labels)
    domains = np.repeat(np.arange(len(inputs.targets)), [len(part) for part in inputs.targets])

    names = repr([str(name) for name in class_names]).encode()
    halves = [hashlib.sha256(half.tobytes()).digest() for half in (digests, target_digests)]
    fingerprint = hashlib.sha256(b"".join([*halves, names])).hexdigest()[:16]
    source = labelled(inputs.source, source_order)
    return Task(
        TrainingData(class_names, source, reordered(targets, target_order), fingerprint),
        ScoringData(
            validation,
            {part.name: labelled(part) for part in inputs.evaluations},
            domains[target_order] if len(inputs.targets) > 1 else None,
        ),
        inputs.source.take(source_order),
        joined("target", inputs.targets).take(target_order),
        target_order,
    )


def _held_out(labels: np.ndarray, digests: np.ndarray) -> np.ndarray:
    """Marks a tenth of each class, with all their copies. A class of under five keeps them all."""
    held = [np.unique(digests[labels == label])[4::HELD_OUT_EVERY] for label in np.unique(labels)]
    return np.isin(digests, np.concatenate(held))


def content_order(parts: Sequence[Rows], labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shuffles by a hash of the content, so that names and folders can give nothing away."""
    rows = (row for part in parts for chunk in chunks_of(part) for row in chunk)
    digests = np.array(
        [
            hashlib.sha256(row.tobytes() + label.tobytes()).digest()
            for row, label in zip(rows, labels, strict=True)
        ]
    )
    order = np.argsort(digests, kind="stable")
    return order, digests[order]
