"""Starts TensorFlow, fast and without its start-up noise."""

import importlib
import os
import platform
import sys


def import_tensorflow() -> None:
    """Call this before importing a module that needs TensorFlow."""
    if "tensorflow" in sys.modules:
        return
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if platform.machine() in ("x86_64", "AMD64"):
        # TensorFlow leaves oneDNN off without AVX-512, though it is faster there too.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    # The banners come from C++ before its logging is set up, so no level silences them.
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        tensorflow = importlib.import_module("tensorflow")
        tensorflow.config.list_physical_devices()
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
    tensorflow.get_logger().setLevel("ERROR")
