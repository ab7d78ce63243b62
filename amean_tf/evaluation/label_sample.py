"""A sample of the target for the user to label, and the accuracy that those labels give."""

import shutil
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from amean_tf.console import say
from amean_tf.data.classes import class_ids
from amean_tf.data.folders import composed
from amean_tf.data.image_set import ImageSet
from amean_tf.data.lists import parse_entries
from amean_tf.errors import UserError
from amean_tf.evaluation.intervals import Estimate, estimates
from amean_tf.files import as_text, read_json, write_csv, write_json
from amean_tf.training.run_folder import RunFolder

if TYPE_CHECKING:
    from amean_tf.evaluation.findings import Findings

SAMPLE_SIZE = 400


def stratified_order(groups: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Shuffles the rows so that every beginning holds each group, and in about its proportion."""
    places = np.zeros(len(groups))
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        places[members] = random.permutation(len(members)) / len(members)
    return np.argsort(places, kind="stable")


def write_sample(folder: RunFolder, findings: "Findings") -> None:
    """The models' answers are stored apart, where they cannot sway whoever labels."""
    task, groups = findings.task, findings.groups
    rows = stratified_order(groups, np.random.default_rng(0))[:SAMPLE_SIZE]
    paths = [_path(task.target_set, row) for row in rows]
    labels = dict.fromkeys(paths, "")
    if folder.to_label.exists():
        # The same images may come back under other names. Their labels go with them.
        earlier = read_json(folder.sample)["paths"] if folder.sample.exists() else paths
        if earlier == paths:
            return
        given = {as_text(entry.path): entry.label for entry in parse_entries(folder.to_label)}
        labels = {new: given.get(as_text(old), "") for old, new in zip(earlier, paths, strict=True)}
        shutil.copy(folder.to_label, folder.to_label.with_suffix(f".{time.time_ns()}.csv"))
    models = [model for model in (findings.network, findings.baseline) if model is not None]
    stored = {
        "sizes": np.bincount(groups).tolist(),
        "paths": paths,
        "clusters": groups[rows].tolist(),
        "classes": [model.classify(task.training.target, rows).tolist() for model in models],
    }
    write_json(folder.sample, stored)
    clusters = dict(zip(paths, groups[rows], strict=True))
    listed = ((path, label, clusters[path]) for path, label in labels.items())
    write_csv(folder.to_label, ("path", "label", "cluster"), listed)


def _path(images: ImageSet, row: int) -> str:
    image = images.images[row]
    path = str(image.absolute()) if isinstance(image, Path) else images.items[row]
    return path.encode(errors="backslashreplace").decode().strip()


def score_sample(folder: RunFolder, file: Path) -> tuple[dict[str, Estimate], int] | None:
    """Returns the estimates and the number of labels, or None for a list of other images."""
    if file.suffix.lower() not in (".csv", ".tsv", ".txt") or not file.is_file():
        return None
    stored = read_json(folder.sample)
    known = {as_text(path): place for place, path in enumerate(stored["paths"])}
    entries = parse_entries(file)
    if any(as_text(entry.path) not in known for entry in entries):
        return None
    # A spreadsheet may keep or drop the apostrophe that guards a name like =SUM(A1).
    names = {as_text(name): name for name in folder.class_names()}
    labels: dict[str, Any] = {}
    for entry in (entry for entry in entries if entry.label):
        label = names.get(as_text(composed(entry.label)), entry.label)
        if labels.setdefault(as_text(entry.path), label) != label:
            raise UserError(f"{file}, line {entry.line} gives {entry.path} a second label.")
    if not labels:
        raise UserError(f"{file} has no labels yet. Fill in its 'label' column from the top down.")

    labelled = ImageSet(str(file), list(labels), [], list(labels.values()))
    truth = class_ids(labelled, folder.class_names())
    places, clusters = np.array([known[path] for path in labels]), np.array(stored["clusters"])
    sizes, skipped, listed = np.array(stored["sizes"], float), 0, np.array([*known.values()])
    for cluster in np.unique(clusters[places]):
        done = places[clusters[places] == cluster]
        passed = np.sum((clusters[listed] == cluster) & (listed <= done.max()))
        sizes[cluster] *= len(done) / passed
        skipped += passed - len(done)
    if skipped:
        say(f"{skipped} images were skipped. They may be the hard ones, so the intervals widen.")
    # What was skipped becomes one more stratum, without labels.
    weights = [*sizes, sum(stored["sizes"]) - sizes.sum()]
    right = np.array(stored["classes"])[:, places] == truth
    ours, *theirs = ([r[clusters[places] == c] for c in range(len(weights))] for r in right)
    return estimates(ours, next(iter(theirs), None), weights), len(labels)
