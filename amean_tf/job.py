"""One run, from its inputs to a finished run folder."""

import dataclasses
import platform
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from amean_tf import __version__
from amean_tf.config import Config
from amean_tf.console import say
from amean_tf.data.image_set import Inputs, Label
from amean_tf.data.resizing import resized
from amean_tf.data.task import Task, prepare
from amean_tf.evaluation.dashboard import Dashboard
from amean_tf.evaluation.scores import score
from amean_tf.files import read_json, write_csv, write_json
from amean_tf.serving.export import write_saved_model
from amean_tf.serving.inference import inference_model, stored_network
from amean_tf.training.checkpoints import Checkpoints
from amean_tf.training.run_folder import FORMAT_VERSION, RunFolder
from amean_tf.training.strategy import fit_to_replicas, mixed_precision, new_strategy, uses_bfloat16
from amean_tf.training.trainer import Trainer


@dataclass(frozen=True)
class Result:
    folder: RunFolder

    @cached_property
    def model(self) -> keras.Model:
        """Takes uint8 (N, height, width, 3) of any size, and gives class probabilities."""
        return inference_model(stored_network(self.folder), self.folder.config().image_size)

    @property
    def class_names(self) -> list[Label]:
        return self.folder.class_names()

    @property
    def scores(self) -> dict[str, Any]:
        """The content of results.json."""
        return read_json(self.folder.results)


def run_job(config: Config, inputs: Inputs, started: float) -> Result:
    """`started` is when the user began to wait, by `time.monotonic`."""
    strategy = new_strategy(config.replicas)
    config = fit_to_replicas(config, strategy.num_replicas_in_sync)
    task = prepare(inputs, lambda images: resized(images, config.image_size))
    data = task.training
    if config.k > len(data.target):
        say(f"Lowered k from {config.k} to {len(data.target)}, the number of target images.")
        config = dataclasses.replace(config, k=len(data.target))

    folder = RunFolder.for_run(config, data.fingerprint)
    with folder.claim(config, data.class_names, data.fingerprint):
        if folder.results.exists():
            say(f"The run in {folder.path} has already finished.")
            return Result(folder)
        say(f"Training {config.method} on backbone {config.backbone}, into {folder.path}")
        return _train_and_export(config, task, strategy, folder, started)


def _train_and_export(
    config: Config, task: Task, strategy: tf.distribute.Strategy, folder: RunFolder, started: float
) -> Result:
    with mixed_precision(config):
        trainer = Trainer(config, task.training, strategy)
        checkpoints = Checkpoints(folder, trainer.method, trainer.meta_learner, started)
        checkpoints.restore()
        dashboard = Dashboard(folder.tensorboard, task, lambda: trainer.clusters)
        trainer.train([checkpoints, dashboard], dashboard.on_fit)

    clusters, network = trainer.clusters, stored_network(folder)
    scores = score(network, task.scoring, clusters)
    dashboard.finish(scores)
    if clusters is not None:
        items = np.asarray(task.target_set.items, object)
        write_csv(folder.clusters, ("item", "cluster"), sorted(zip(items, clusters, strict=True)))
    model = inference_model(network, config.image_size)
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
    return Result(folder)
