"""Turns a trained network into a run folder's outputs."""

import platform
import time
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from amean_tf import __version__
from amean_tf.backbones.base import Backbone
from amean_tf.config import Config
from amean_tf.data.resizing import resized
from amean_tf.data.task import Task
from amean_tf.evaluation.dashboard import Dashboard
from amean_tf.evaluation.findings import Findings
from amean_tf.evaluation.label_sample import write_sample
from amean_tf.files import read_json, write_arrays, write_csv, write_json
from amean_tf.report.run_page import write_run_report
from amean_tf.serving.checking import CHECKED_IMAGES
from amean_tf.serving.inference import inference_model, stored_network
from amean_tf.serving.saved_model import write_saved_model
from amean_tf.training.run_folder import FORMAT_VERSION, RunFolder
from amean_tf.training.strategy import uses_bfloat16


def publish(
    folder: RunFolder,
    config: Config,
    backbone: Backbone,
    task: Task,
    dashboard: Dashboard,
    facts: Mapping[str, Any],
    started: float,
) -> None:
    findings = _findings(folder, backbone, task)
    if not config.scores_only:
        _write_model(folder, backbone, findings)
    results = {
        "format_version": FORMAT_VERSION,
        "method": config.method,
        "steps": config.steps,
        "seconds": round(time.monotonic() - started, 1),
        **facts,
        "k": None if findings.clusters is None else len(np.unique(findings.clusters)),
        **findings.scores,
        "augmentations": list(config.augmentations),
        "precision": "bfloat16" if uses_bfloat16(config) else "float32",
        "data_fingerprint": task.training.fingerprint,
        "versions": {
            "amean_tf": __version__,
            "python": platform.python_version(),
            **{module.__name__: module.__version__ for module in (tf, keras, np)},
        },
    }
    dashboard.finish(findings.scores)
    _write_lists(folder, findings)
    if not config.scores_only:
        write_run_report(folder, config, findings, results)
    # Written last: its presence says that the run is whole.
    write_json(folder.results, {**results, "seconds": round(time.monotonic() - started, 1)})


def publish_again(folder: RunFolder, config: Config, backbone: Backbone, task: Task) -> None:
    """The same training data can come back under other names, or with other labels to score on."""
    findings, earlier = _findings(folder, backbone, task), read_json(folder.results)
    results = {**earlier, **findings.scores}
    if "source_only" in earlier:
        results["source_only"] = {**earlier["source_only"], **results["source_only"]}
    _write_lists(folder, findings)
    if not config.scores_only and not folder.saved_model.exists():
        _write_model(folder, backbone, findings)
    can_score = task.scoring.evaluations or "accuracy" not in earlier
    if can_score and (folder.report.exists() or not config.scores_only):
        write_run_report(folder, config, findings, results)
    write_json(folder.results, results)


def _findings(folder: RunFolder, backbone: Backbone, task: Task) -> Findings:
    has_baseline = bool(folder.stored("source_only"))
    return Findings(
        task,
        stored_network(backbone, folder),
        stored_network(backbone, folder, "source_only") if has_baseline else None,
        folder.stored("guesses").get("clusters"),
    )


def _write_model(folder: RunFolder, backbone: Backbone, findings: Findings) -> None:
    images = resized(findings.task.target_set.images[:CHECKED_IMAGES], backbone.side)
    answers = inference_model(backbone, findings.network)(images).numpy()
    write_arrays(folder.check, {"images": images, "probabilities": answers})
    write_saved_model(folder, backbone, findings.network, findings.baseline)


def _write_lists(folder: RunFolder, findings: Findings) -> None:
    task, clusters = findings.task, findings.clusters
    if clusters is not None:
        rows = (
            (task.target_set.items[row], clusters[row]) for row in np.argsort(task.target_order)
        )
        write_csv(folder.clusters, ("item", "cluster"), rows)
    write_sample(folder, findings)
