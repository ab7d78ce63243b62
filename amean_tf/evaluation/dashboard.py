"""Writes a run's TensorBoard: curves, cluster galleries, the projector and hparams."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from PIL import Image
from tensorboard.plugins import projector
from tensorboard.plugins.hparams import api as hparams

from amean_tf.data.image_set import ImageSet
from amean_tf.data.resizing import resized
from amean_tf.data.task import Task
from amean_tf.evaluation.scores import score
from amean_tf.training.checkpoints import ends_a_tenth

POINTS_A_CURVE = 200
SCORED_DURING_TRAINING = 1000
GALLERY_IMAGES = 36
PROJECTED = {"source": 300, "target": 1200}
THUMBNAIL_SIDE = 32


def mosaic(images: ImageSet) -> np.ndarray:
    """Lays thumbnails out in a square, row by row."""
    tiles = resized(images.images, THUMBNAIL_SIDE)
    across = math.ceil(math.sqrt(len(tiles)))
    tiles = np.pad(tiles, ((0, across**2 - len(tiles)), (0, 0), (0, 0), (0, 0)))
    grid = tiles.reshape(across, across, *tiles.shape[1:]).swapaxes(1, 2)
    return grid.reshape(across * THUMBNAIL_SIDE, across * THUMBNAIL_SIDE, 3)


def score_tags(scores: Mapping[str, Any]) -> dict[str, float]:
    tags = {
        "accuracy": "accuracy/pooled",
        "accuracy_ew": "accuracy/equal_weight",
        "source_validation_accuracy": "accuracy/source_validation",
        "cluster_nmi": "clusters/nmi",
    }
    by_domain = scores.get("accuracy_by_domain", {})
    return {
        **{tag: scores[key] for key, tag in tags.items() if key in scores},
        **{f"accuracy_by_domain/{name}": value for name, value in by_domain.items()},
    }


class Dashboard(keras.callbacks.Callback):
    """Only watches: nothing that it computes goes back into training."""

    def __init__(self, folder: Path, task: Task, clusters: Callable[[], np.ndarray | None]) -> None:
        super().__init__()
        self._folder = folder
        self._task = task
        self._clusters = clusters
        self._writer = tf.summary.create_file_writer(str(folder), flush_millis=5000)
        self._pending: dict[str, list[float]] = defaultdict(list)

    def on_train_batch_end(self, step: int, logs: dict[str, float]) -> None:
        done, steps = step + 1, self.model.config.steps
        for name, value in logs.items():
            self._pending["speed/step_seconds" if name == "seconds" else name].append(value)
        if done % math.ceil(steps / POINTS_A_CURVE) == 0 or done == steps:
            self._scalars(done, {name: np.mean(values) for name, values in self._pending.items()})
            self._pending.clear()
        if ends_a_tenth(done, steps) and done < steps:
            scores = score(
                self.model.network, self._task.scoring, self._clusters(), SCORED_DURING_TRAINING
            )
            self._scalars(done, score_tags(scores))

    def on_train_end(self, logs: Any = None) -> None:
        self._writer.flush()

    def on_fit(self, step: int, logs: dict[str, float]) -> None:
        clusters = self._clusters()
        assert clusters is not None
        sizes = np.bincount(clusters, minlength=self.model.config.k)
        self._scalars(
            step, {**logs, **{f"cluster_sizes/{n}": size for n, size in enumerate(sizes)}}
        )
        with self._writer.as_default(step):
            for cluster in np.flatnonzero(sizes):
                # The target is already shuffled, so its first members are a fair sample.
                members = np.flatnonzero(clusters == cluster)[:GALLERY_IMAGES]
                gallery = mosaic(self._task.target_set.take(members))
                tf.summary.image(f"cluster_samples/{cluster}", gallery[None])

    def finish(self, scores: Mapping[str, Any]) -> None:
        config, tags = self.model.config, score_tags(scores)
        self._scalars(config.steps, tags)
        settings = {
            n: ",".join(v) if isinstance(v, tuple) else v for n, v in config.identity().items()
        }
        with self._writer.as_default():
            hparams.hparams(settings)
        self._project()
        self._writer.close()

    def _scalars(self, step: int, values: Mapping[str, Any]) -> None:
        with self._writer.as_default(step):
            for tag, value in values.items():
                tf.summary.scalar(tag, value)

    def _project(self) -> None:
        task, clusters = self._task, self._clusters()
        source = task.training.source.rows[: PROJECTED["source"]]
        target = task.training.target[: PROJECTED["target"]]
        features, logits = self.model.network.infer(np.concatenate([source, target]))
        groups = ["source"] * len(source) + [
            "target" if clusters is None else f"cluster {clusters[row]}"
            for row in range(len(target))
        ]
        # A tab or a line break in a name would shift the columns.
        names = [" ".join(str(name).split()) for name in task.training.class_names]
        lines = [f"{g}\t{names[c]}\n" for g, c in zip(groups, logits.argmax(axis=1), strict=True)]
        (self._folder / "points.tsv").write_text("group\tprediction\n" + "".join(lines), "utf-8")
        np.savetxt(self._folder / "features.tsv", features, fmt="%.3g", delimiter="\t")
        images = [*task.source_set.images[: len(source)], *task.target_set.images[: len(target)]]
        Image.fromarray(mosaic(ImageSet("points", groups, images))).save(
            self._folder / "points.png"
        )

        config = projector.ProjectorConfig()
        embedding = config.embeddings.add(
            tensor_name="features", tensor_path="features.tsv", metadata_path="points.tsv"
        )
        embedding.sprite.image_path = "points.png"
        embedding.sprite.single_image_dim.extend([THUMBNAIL_SIDE] * 2)
        projector.visualize_embeddings(str(self._folder), config)
