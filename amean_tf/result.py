"""What `amean_tf.adapt` returns."""

import csv
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import keras
import numpy as np

from amean_tf.backbones.base import Backbone
from amean_tf.data.image_set import Label
from amean_tf.data.readers import read_all
from amean_tf.files import read_json
from amean_tf.serving.export import export
from amean_tf.serving.inference import inference_model, stored_network
from amean_tf.serving.predictor import Predictor
from amean_tf.training.run_folder import RunFolder


@dataclass(frozen=True)
class Result:
    """A finished run. Among several workers, only the chief's has a folder to read."""

    folder: RunFolder
    backbone: Backbone
    is_chief: bool = True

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
        predictor = self._predictor
        return [
            predictor.class_names[row.argmax()]
            for part in read_all(images, "images", list_settings)
            for row in predictor.probabilities(part)
        ]

    def export(self, output: str | os.PathLike[str], format: str = "") -> None:
        """Does the job of `amean export`, for a backbone that came from Python too."""
        export(self.folder, output, format, self.backbone)

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.folder)
