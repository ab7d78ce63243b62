"""A sample of the target for the user to label, and the accuracy that those labels give."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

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
    if folder.to_label.exists():
        return
    task, groups = findings.task, findings.groups
    rows = stratified_order(groups, np.random.default_rng(0))[:SAMPLE_SIZE]
    models = [model for model in (findings.network, findings.baseline) if model is not None]
    answers = np.array([model.classify(task.training.target, rows) for model in models]).T
    sample = {}
    for row, classes in zip(rows, answers, strict=True):
        image = task.target_set.images[row]
        path = str(image.absolute()) if isinstance(image, Path) else task.target_set.items[row]
        sample[path] = {"cluster": int(groups[row]), "classes": classes.tolist()}
    write_json(folder.sample, {"sizes": np.bincount(groups).tolist(), "images": sample})
    rows_to_label = ((path, "", image["cluster"]) for path, image in sample.items())
    write_csv(folder.to_label, ("path", "label", "cluster"), rows_to_label)


def score_sample(folder: RunFolder, file: Path) -> tuple[dict[str, Estimate], int] | None:
    """Returns the estimates and the number of labels, or None for a list of other images."""
    if file.suffix.lower() not in (".csv", ".tsv", ".txt") or not file.is_file():
        return None
    stored = read_json(folder.sample)
    known: dict[str, Any] = {as_text(path).strip(): i for path, i in stored["images"].items()}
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
    clusters = np.array([known[path]["cluster"] for path in labels])
    right = truth == np.array([known[path]["classes"] for path in labels]).T
    ours, *theirs = ([r[clusters == c] for c in range(len(stored["sizes"]))] for r in right)
    return estimates(ours, next(iter(theirs), None), stored["sizes"]), len(labels)
