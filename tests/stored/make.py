"""Stores a small run of the current format: python tests/stored/make.py

Run it once for each new FORMAT_VERSION, and never again for an old one.
"""

import contextlib
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent), str(HERE.parents[1])]


def main():
    import numpy as np
    from support import small_inputs

    import amean_tf
    from amean_tf.training.run_folder import FORMAT_VERSION

    inputs = small_inputs()
    source, target = (
        tuple(np.concatenate([getattr(p, key) for p in parts]) for key in ("images", "labels"))
        for parts in ([inputs.source], inputs.targets)
    )
    # Without momentum there is no optimiser state, which keeps the archive small.
    small = {"steps": 60, "image_size": 16, "batch_size": 16, "optimizer": "sgd", "momentum": 0}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        folder = amean_tf.adapt(source, target, run_dir="run", precision="float32", **small).folder
        shutil.rmtree(folder.tensorboard)
        folder.checkpoints()[0].unlink()
        with tarfile.open(HERE / f"format{FORMAT_VERSION}.tar.xz", "x:xz") as archive:
            archive.add("run")


main()
