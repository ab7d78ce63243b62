"""Starts a run from settings. Mistakes are found before TensorFlow's slow import."""

import time
from typing import TYPE_CHECKING

from amean_tf.config import Settings, check_settings
from amean_tf.console import say
from amean_tf.data.catalogue import load_dataset
from amean_tf.data.survey import describe
from amean_tf.presets import resolve
from amean_tf.runtime import import_tensorflow

if TYPE_CHECKING:
    from amean_tf.job import Result


def run(settings: Settings) -> "Result":
    started = time.monotonic()
    check_settings(settings)
    inputs, found = load_dataset(settings)
    config = resolve({**settings, **found})
    say(describe(inputs))
    import_tensorflow()
    from amean_tf.job import run_job

    return run_job(config, inputs, started)
