"""One run, from its inputs to a finished run folder."""

import csv
import dataclasses
import hashlib
import platform
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from amean_tf import __version__
from amean_tf.backbones.base import Backbone
from amean_tf.backbones.loading import load_backbone
from amean_tf.config import Config
from amean_tf.console import say
from amean_tf.data.image_set import Inputs, Label
from amean_tf.data.readers import read_all
from amean_tf.data.task import Task, prepare
from amean_tf.discovery.meta_learner import CLUSTERS
from amean_tf.evaluation.dashboard import Dashboard
from amean_tf.evaluation.scores import score
from amean_tf.files import read_json, write_csv, write_json
from amean_tf.serving.export import write_saved_model
from amean_tf.serving.inference import inference_model, stored_network
from amean_tf.serving.predictor import Predictor
from amean_tf.training.checkpoints import Checkpoints
from amean_tf.training.run_folder import FORMAT_VERSION, RunFolder
from amean_tf.training.strategy import fit_to_replicas, mixed_precision, new_strategy, uses_bfloat16
from amean_tf.training.trainer import Trainer


@dataclass(frozen=True)
class Result:
    """A finished run."""

    folder: RunFolder
    backbone: Backbone

    @cached_property
    def model(self) -> keras.Model:
        """Takes uint8 (N, height, width, 3) of any size, and gives class probabilities."""
        return inference_model(self.backbone, stored_network(self.backbone, self.folder))

    @property
    def class_names(self) -> list[Label]:
        """The user's own labels, in the order of the probabilities."""
        return self.folder.class_names()

    @cached_property
    def clusters(self) -> np.ndarray | None:
        """The discovered domain of each target image, in the order given."""
        if not self.folder.clusters.exists():
            return None
        with self.folder.clusters.open(encoding="utf-8", errors="replace", newline="") as file:
            return np.array([int(row["cluster"]) for row in csv.DictReader(file)])

    @property
    def scores(self) -> dict[str, Any]:
        """The content of results.json."""
        return read_json(self.folder.results)

    def predict(self, images: Any, **list_settings: str) -> list[Label]:
        """Takes images in any form that `adapt` does, and returns the user's own labels."""
        predictor = Predictor(self.folder)
        return [
            predictor.class_names[row.argmax()]
            for part in read_all(images, "images", list_settings)
            for row in predictor.probabilities(part)
        ]


def run_job(
    config: Config, inputs: Inputs, started: float, extractor: keras.Model | None = None
) -> Result:
    """`started` is when the user began to wait, by `time.monotonic`."""
    strategy = new_strategy(config.replicas)
    config = fit_to_replicas(config, strategy.num_replicas_in_sync)
    if config.k > (count := sum(map(len, inputs.targets))):
        say(f"Lowered k from {config.k} to {count}, the number of target images.")
        config = dataclasses.replace(config, k=count)
    backbone = load_backbone(config, extractor)
    with mixed_precision(config, has_logits=False):
        task = prepare(inputs, backbone.encode)

    fingerprint = task.training.fingerprint + backbone.fingerprint
    if config.init_from:
        start = RunFolder(config.init_from).network_weights().read_bytes()
        fingerprint += hashlib.sha256(start).hexdigest()[:16]
    folder = RunFolder.for_run(config, fingerprint)
    with folder.claim(config, task.training.class_names, fingerprint):
        if folder.results.exists():
            say(f"The run in {folder.path} has already finished.")
            _score_again(backbone, task, folder)
        else:
            say(f"Training {config.method} on backbone {config.backbone}, into {folder.path}")
            _train_and_export(config, backbone, task, strategy, folder, started)
        if task.scoring.evaluations:
            # The flags name the data that the scores come from.
            folder.write_flags(config)
    return Result(folder, backbone)


def _score_again(backbone: Backbone, task: Task, folder: RunFolder) -> None:
    """The same training data can come back under other names, or with other labels to score on."""
    clusters = None
    if (saved := folder.network_weights().with_name(CLUSTERS)).exists():
        clusters = np.load(saved)
        _write_clusters(folder, task, clusters)
    scores = score(stored_network(backbone, folder), task.scoring, clusters)
    write_json(folder.results, {**read_json(folder.results), **scores})


def _write_clusters(folder: RunFolder, task: Task, clusters: np.ndarray) -> None:
    rows = ((task.target_set.items[row], clusters[row]) for row in np.argsort(task.target_order))
    write_csv(folder.clusters, ("item", "cluster"), rows)


def _train_and_export(
    config: Config,
    backbone: Backbone,
    task: Task,
    strategy: tf.distribute.Strategy,
    folder: RunFolder,
    started: float,
) -> None:
    with mixed_precision(config):
        trainer = Trainer(config, backbone, task.training, strategy)
        checkpoints = Checkpoints(folder, trainer.method, trainer.meta_learner, started)
        checkpoints.restore()
        dashboard = Dashboard(folder.tensorboard, task, lambda: trainer.clusters)
        trainer.train([checkpoints, dashboard], dashboard.on_fit)

    clusters, network = trainer.clusters, stored_network(backbone, folder)
    scores = score(network, task.scoring, clusters)
    dashboard.finish(scores)
    if clusters is not None:
        _write_clusters(folder, task, clusters)
    model = inference_model(backbone, network)
    write_saved_model(model, task.training.class_names, config.image_size, folder.saved_model)
    # Written last: its presence says that the run is whole.
    write_json(
        folder.results,
        {
            "format_version": FORMAT_VERSION,
            "method": config.method,
            "steps": config.steps,
            "seconds": round(checkpoints.seconds, 1),
            "train_seconds": round(checkpoints.train_seconds, 1),
            "k": None if clusters is None else config.k,
            **scores,
            "precision": "bfloat16" if uses_bfloat16(config) else "float32",
            "data_fingerprint": task.training.fingerprint,
            "versions": {
                "amean_tf": __version__,
                "python": platform.python_version(),
                **{module.__name__: module.__version__ for module in (tf, keras, np)},
            },
        },
    )
