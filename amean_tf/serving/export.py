"""Writes a finished run's model for use elsewhere. Nothing stays that fails its check."""

import contextlib
import io
import os
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.lite.python.convert_phase import ConverterError
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from amean_tf.backbones.base import Backbone
from amean_tf.backbones.loading import load_backbone
from amean_tf.backbones.names import CUSTOM
from amean_tf.console import say
from amean_tf.errors import AmeanError, UserError
from amean_tf.files import staged, write_json
from amean_tf.runtime import silenced_stderr
from amean_tf.serving.checking import check, check_saved_model
from amean_tf.serving.formats import NAMES, destination, labels_file
from amean_tf.serving.inference import stored_network
from amean_tf.serving.portable import portable_model
from amean_tf.training.run_folder import RunFolder


def export(
    folder: RunFolder, output: str | os.PathLike[str], form: str, backbone: Backbone | None = None
) -> None:
    path, form = destination(folder, output, form)
    with _inside(path) if path.is_dir() else staged(path) as draft:
        if form == "saved_model":
            shutil.copytree(folder.saved_model, draft)
            gap = check_saved_model(draft, folder)
        else:
            backbone = backbone or _backbone(folder)
            model = portable_model(backbone, stored_network(backbone, folder), form == "keras")
            gap = (_write_keras if form == "keras" else _write_litert)(model, draft, folder)
            write_json(labels_file(path), folder.class_names())
            say(f"Wrote the class names, in the order of the probabilities, to {labels_file(path)}")
    say(f"Wrote the {NAMES[form]} to {output}. It is within {gap:.0e} of the trained model.")


@contextlib.contextmanager
def _inside(folder: Path) -> Iterator[Path]:
    """An empty folder may be a mount or the current one, so it is filled and not replaced."""
    with staged(whole := folder / ".whole") as draft:
        yield draft
    for entry in sorted(whole.iterdir(), key=lambda entry: entry.name == "saved_model.pb"):
        entry.rename(folder / entry.name)
    whole.rmdir()


def _backbone(folder: RunFolder) -> Backbone:
    if folder.config().backbone == CUSTOM:
        raise UserError(
            "This run took its backbone from Python. Export it with the result of amean_tf.adapt."
        )
    return load_backbone(folder.config())


def _write_keras(model: keras.Model, path: Path, folder: RunFolder) -> float:
    model.save(path)
    return check(NAMES["keras"], keras.saving.load_model(path, compile=False), folder)


def _write_litert(model: keras.Model, path: Path, folder: RunFolder) -> float:
    images = tf.TensorSpec((1, *model.input_shape[1:]), tf.uint8, "images")
    graph = tf.function(lambda images: model(images), autograph=False).get_concrete_function(images)
    with silenced_stderr(), contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        folded = convert_variables_to_constants_v2(graph)
        try:
            path.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([folded]).convert())
        except ConverterError:
            raise AmeanError("This backbone uses an operation that LiteRT lacks.") from None
        interpreter = tf.lite.Interpreter(str(path))
        interpreter.allocate_tensors()

    def classify(image: np.ndarray) -> np.ndarray:
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image[None])
        interpreter.invoke()
        return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0]

    return check(NAMES["litert"], lambda batch: np.stack([*map(classify, batch)]), folder)
