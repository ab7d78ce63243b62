"""The formats of `amean export`. Importing this does not start TensorFlow."""

import os
from pathlib import Path

from amean_tf.errors import UserError, require_choice
from amean_tf.training.run_folder import RunFolder

NAMES = {"saved_model": "SavedModel", "keras": "Keras model", "litert": "LiteRT model"}
SUFFIXES = {"keras": ".keras", "litert": ".tflite"}


def labels_file(model: Path) -> Path:
    return model.with_name(f"{model.name}.labels.json")


def destination(folder: RunFolder, output: str | os.PathLike[str], form: str) -> tuple[Path, str]:
    """Returns where to write, and the format: by default the one that the suffix names."""
    path = Path(output).expanduser().resolve()
    by_suffix = next((f for f, suffix in SUFFIXES.items() if path.suffix == suffix), "saved_model")
    form = {"": by_suffix, "tflite": "litert"}.get(form, form)
    require_choice("--format", form, list(NAMES))
    if form != by_suffix:
        wanted = f"a name that ends in {SUFFIXES[form]}" if form in SUFFIXES else "a folder"
        raise UserError(f"--format={form} needs {wanted} as --output.")
    if form == "saved_model" or not folder.check.exists():
        folder.require_model()
    if path.is_relative_to(folder.saved_model.resolve()):
        raise UserError("--output is inside the run's own model. Choose another.")
    if form == "saved_model":
        if path.is_file() or any(path.glob("*")):
            raise UserError(f"{output} is not empty. Choose another --output.")
    elif path.exists():
        raise UserError(f"{output} exists already. Choose another --output.")
    return path, form
