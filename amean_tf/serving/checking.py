"""Holds a written model to the trained one's answers on a few target images."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf

from amean_tf.errors import AmeanError
from amean_tf.files import read_arrays
from amean_tf.training.run_folder import RunFolder

CHECKED_IMAGES = 4
TOLERANCE = 0.01


def check(name: str, classify: Callable[[np.ndarray], np.ndarray], folder: RunFolder) -> float:
    """Returns the largest difference in a probability."""
    stored = read_arrays(folder.check)
    gap = float(np.abs(np.asarray(classify(stored["images"])) - stored["probabilities"]).max())
    if not gap <= TOLERANCE:
        raise AmeanError(
            f"The {name} differs from the trained model by {gap:.3g} in a probability, "
            "so it was not written."
        )
    return gap


def check_saved_model(path: Path, folder: RunFolder) -> float:
    model = tf.saved_model.load(str(path))
    serve = model.signatures["serving_default"]
    return check("SavedModel", lambda x: serve(images=tf.constant(x))["probabilities"], folder)
