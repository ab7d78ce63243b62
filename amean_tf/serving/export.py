"""Writes the SavedModel."""

from collections.abc import Sequence
from pathlib import Path

import keras
import tensorflow as tf

from amean_tf.data.image_set import Label
from amean_tf.data.resizing import resize
from amean_tf.files import staged
from amean_tf.serving.encoded import decode_upright


def write_saved_model(
    model: keras.Model, class_names: Sequence[Label], side: int, path: Path
) -> None:
    names = [str(name) for name in class_names]

    any_size = tf.TensorSpec((None, None, None, 3), tf.uint8, "images")
    # Both signatures call one traced graph.
    classify = tf.function(lambda images: model(images), [any_size], autograph=False)

    def serve(images: tf.Tensor) -> dict[str, tf.Tensor]:
        probabilities = classify(images)
        label = tf.gather(names, tf.argmax(probabilities, axis=1))
        return {"probabilities": probabilities, "label": label}

    def serve_bytes(images: tf.Tensor) -> dict[str, tf.Tensor]:
        pixels = tf.map_fn(
            lambda encoded: resize(decode_upright(encoded), side),
            images,
            fn_output_signature=tf.TensorSpec((side, side, 3), tf.uint8),
        )
        return serve(pixels)

    archive = keras.export.ExportArchive()
    archive.track(model)
    for name, function, images in (
        ("serving_default", serve, any_size),
        ("serve_bytes", serve_bytes, tf.TensorSpec((None,), tf.string, "images")),
    ):
        archive.add_endpoint(name, tf.autograph.experimental.do_not_convert(function), [images])
    with staged(path) as draft:
        archive.write_out(str(draft), verbose=False)
