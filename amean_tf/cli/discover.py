"""amean discover"""

import hashlib
from pathlib import Path

from absl import flags

from amean_tf.config import AUTO, READER_SETTINGS, Settings, check_settings
from amean_tf.errors import UserError
from amean_tf.flagfiles import command_flags
from amean_tf.runtime import import_tensorflow

REQUIRED = ("target_data",)
_SHARED = ("target_data", "k", "seed", *READER_SETTINGS)
_MARK = ".amean-discover"


def define_flags() -> flags.FlagValues:
    described = {"run_dir": "Where the outputs go; by default a folder under runs/."}
    values = command_flags(described, _SHARED)
    values["target_data"].help = "The images: a folder, a list, a CSV or an .npz, or several."
    values["k"].help = "How many domains to find, or auto. Default: auto."
    return values


def execute(given: Settings) -> None:
    import numpy as np

    from amean_tf.data.readers import location, read_all
    from amean_tf.data.survey import readable
    from amean_tf.evaluation.summary import table
    from amean_tf.files import only_writer

    check_settings(given)
    k, seed = given.get("k", AUTO), given.get("seed", 0)
    asked = repr(([location(path) for path in given["target_data"]], k, seed)).encode()
    default = f"runs/discover-{hashlib.sha256(asked).hexdigest()[:8]}"
    folder = Path(given.get("run_dir") or default).expanduser()
    if folder.is_file() or (any(folder.glob("[!.]*")) and not (folder / _MARK).exists()):
        raise UserError(f"{folder} holds other files. Choose another --run_dir.")
    sets = read_all(given["target_data"], "target", given)
    parts, sizes = zip(*readable(sets, given.get("skip_unreadable", False)), strict=True)

    import_tensorflow()
    from amean_tf.discovery.descriptors import LARGEST_SIDE
    from amean_tf.discovery.pile import discover

    side = int(np.clip(np.median(np.concatenate(sizes).min(axis=1)), 16, LARGEST_SIDE))
    with only_writer(folder, wait=False):
        (folder / _MARK).touch()
        clusters = discover(parts, side, k, seed, folder)
    counts = np.bincount(clusters)
    print(f"Found {len(counts)} domain{'s' * (len(counts) > 1)} in {len(clusters):,} images")
    print(table([(f"Cluster {n}", f"{count:,} images") for n, count in enumerate(counts)]))
    print("\nOutputs")
    print(
        table([("Report", f"{folder / 'report.html'}"), ("Clusters", f"{folder / 'clusters.csv'}")])
    )
