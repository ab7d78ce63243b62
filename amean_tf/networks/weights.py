"""Variables as named arrays, for checkpoints and for a finished run's weights."""

from collections.abc import Sequence

import keras
import numpy as np

from amean_tf.errors import UserError
from amean_tf.files import Arrays


def values_of(variables: Sequence[keras.Variable]) -> Arrays:
    """Named by position. Keras's own names depend on what else the process has built."""
    return {str(place): np.asarray(variable.numpy()) for place, variable in enumerate(variables)}


def assign(variables: Sequence[keras.Variable], values: Arrays) -> None:
    shapes = {str(place): tuple(variable.shape) for place, variable in enumerate(variables)}
    if shapes != {name: value.shape for name, value in values.items()}:
        raise UserError("The stored weights do not fit this network. Has its backbone changed?")
    for place, variable in enumerate(variables):
        variable.assign(values[str(place)])
