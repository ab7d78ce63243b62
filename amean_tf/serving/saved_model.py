"""Writes a run's SavedModel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from amean_tf.backbones.base import Backbone
from amean_tf.data.resizing import resize
from amean_tf.files import staged
from amean_tf.networks.network import Network
from amean_tf.serving.checking import check_saved_model
from amean_tf.serving.encoded import decode_upright
from amean_tf.serving.inference import probabilities_of, rows_for
from amean_tf.training.run_folder import RunFolder


def write_saved_model(
    folder: RunFolder, backbone: Backbone, network: Network, baseline: Network | None
) -> None:
    names, side = [str(name) for name in folder.class_names()], backbone.side
    any_size = tf.TensorSpec((None, None, None, 3), tf.uint8, "images")
    # It finds the variables that its endpoints use. `track` would store each a second time.
    archive = keras.export.ExportArchive()

    def traced(function: Callable[[tf.Tensor], tf.Tensor], spec: tf.TensorSpec) -> Any:
        """Saving traces a tf.function again for each signature, but not a concrete one."""
        return tf.function(function, autograph=False).get_concrete_function(spec)

    extract = traced(partial(rows_for, backbone), any_size)
    row_spec = tf.TensorSpec.from_tensor(extract.structured_outputs, "rows")
    classify = traced(partial(probabilities_of, network), row_spec)

    def serve(images: tf.Tensor) -> dict[str, tf.Tensor]:
        probabilities = classify(extract(images))
        label = tf.gather(names, tf.argmax(probabilities, axis=1))
        return {"probabilities": probabilities, "label": label}

    def serve_bytes(images: tf.Tensor) -> dict[str, tf.Tensor]:
        pixels = tf.map_fn(
            lambda encoded: resize(decode_upright(encoded, side), side),
            images,
            fn_output_signature=tf.TensorSpec((side, side, 3), tf.uint8),
        )
        return serve(pixels)

    endpoints = [
        ("serving_default", serve, any_size),
        ("serve_bytes", serve_bytes, tf.TensorSpec((None,), tf.string, "images")),
    ]
    if baseline is not None:
        unadapted = traced(partial(probabilities_of, baseline), row_spec)

        def side_by_side(images: tf.Tensor) -> dict[str, tf.Tensor]:
            rows = extract(images)
            return {"probabilities": classify(rows), "source_only": unadapted(rows)}

        endpoints.append(("side_by_side", side_by_side, any_size))
    for name, function, images in endpoints:
        archive.add_endpoint(name, tf.autograph.experimental.do_not_convert(function), [images])
    with staged(folder.saved_model) as draft:
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        archive.write_out(str(draft), options, verbose=False)
        check_saved_model(draft, folder)
