"""Starts a run, from Python or from the flags. Mistakes are found before TensorFlow's import."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amean_tf.backbones.names import CUSTOM, checked_backbone, default_backbone
from amean_tf.config import Settings, check_settings, from_python
from amean_tf.data.classes import class_names_of
from amean_tf.data.image_set import Inputs
from amean_tf.data.own_data import load_own_data
from amean_tf.data.survey import survey
from amean_tf.errors import UserError
from amean_tf.presets import resolve
from amean_tf.runtime import import_tensorflow
from amean_tf.training.cluster import worker_count
from amean_tf.training.run_folder import RunFolder

if TYPE_CHECKING:
    from amean_tf.result import Result

_DATA_FLAGS = ("source_data", "target_data", "eval_data")
INHERITED = ("backbone", "finetune", "image_size")


def adapt(source: Any, target: Any, evaluation: Any = None, **settings: Any) -> "Result":
    """Trains a classifier on labelled `source` images that works on the unlabelled `target`.

    Each of the three is a path, an array, a pair (images, labels) or a tf.data dataset.
    `target` and `evaluation` may be lists or dicts of those. `evaluation` is only scored.
    The settings are the flags of `amean run`; `backbone` may also be a Keras model that maps
    RGB images in 0..255 to features.
    """
    extractor = settings.get("backbone") if callable(settings.get("backbone")) else None
    if extractor is not None:
        settings["backbone"] = CUSTOM
        shape = getattr(extractor, "input_shape", (None,) * 4)
        if not isinstance(shape, tuple) or len(shape) != 4 or shape[1] != shape[2]:
            raise UserError(f"The backbone takes {shape}. It must take one square RGB image.")
        if shape[1]:
            settings.setdefault("image_size", shape[1])
    settings = {name: from_python(name, v) for name, v in settings.items() if v is not None}
    return run(settings, (source, target, evaluation), extractor)


def run(settings: Settings, data: tuple[Any, ...] | None = None, extractor: Any = None) -> "Result":
    """`data` stands in for the three data flags."""
    started = time.monotonic()
    check_settings(settings)
    earlier = RunFolder.finished(settings["init_from"]) if settings.get("init_from") else None
    settings = {**settings, **(_inherited(settings, earlier) if earlier else {})}
    if "backbone" in settings:
        settings["backbone"] = checked_backbone(settings["backbone"], extractor is not None)
        # Settings that cannot go together are refused before any image is read.
        resolve(settings)
    if settings.get("replicas", 0) > 1 or worker_count() > 1:
        # Reading from tensorflow-datasets would fix the number of devices.
        import_tensorflow()
        from amean_tf.training.strategy import new_strategy

        new_strategy(settings.get("replicas", 0))

    inputs, found = _load(settings, data)
    inputs, typical_side = survey(inputs, settings.get("skip_unreadable", False))
    if earlier and list(map(str, earlier.class_names())) != list(map(str, class_names_of(inputs))):
        raise UserError(f"--init_from needs the same classes as the run in {earlier.path}.")
    config = resolve({"backbone": default_backbone(typical_side), **settings, **found})
    if earlier and earlier.config().normalises_images != config.normalises_images:
        raise UserError(
            "On backbone 2, --init_from cannot pass between amean_plus and another method, "
            "because only the others normalise each image."
        )

    import_tensorflow()
    from amean_tf.job import run_job

    return run_job(config, inputs, started, extractor)


def _load(settings: Settings, data: tuple[Any, ...] | None) -> tuple[Inputs, dict[str, Any]]:
    """Returns the inputs, and the settings that they resolve."""
    if data is None and not any(settings.get(name) for name in _DATA_FLAGS):
        from amean_tf.data.catalogue import load_dataset

        return load_dataset(settings)
    for name in ("dataset", "source", "targets"):
        if settings.get(name):
            raise UserError(
                f"--{name} is for built-in data sets. With your own images, leave it out and "
                "give --source_data and --target_data."
            )
    source, target, evaluation = data or [settings.get(name) for name in _DATA_FLAGS]
    return load_own_data(source, target, evaluation, settings)


def _inherited(settings: Settings, earlier: RunFolder) -> dict[str, Any]:
    stored = vars(earlier.config())
    for name in INHERITED:
        if settings.get(name, stored[name]) != stored[name]:
            raise UserError(f"--init_from needs the earlier run's --{name}={stored[name]}.")
    return {"init_from": str(Path(earlier.path).resolve())} | {n: stored[n] for n in INHERITED}
