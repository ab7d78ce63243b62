"""Compares two worker processes on loopback with one process, over several seeds.

    python benchmarks/workers.py [FLAGS OF A RUN]

One worker is killed on the way, and both are started again.
"""

import json
import sys
import tempfile
from pathlib import Path

from processes import finish, start, start_workers, wait_for

SEEDS = (0, 1, 2)


def accuracy(folder: Path) -> float:
    return json.loads((folder / "results.json").read_text())["accuracy_ew"]


def main() -> None:
    flags = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, name) for name in ("chief", "other")]
        chief, other = start_workers(flags, folders)
        wait_for(chief, lambda: len(list(folders[0].glob("checkpoints/*.npz"))) > 1)
        other.kill()
        print(f"After the kill the chief said: {chief.communicate()[0].splitlines()[-1]}")
        for worker in start_workers(flags, folders):
            finish(worker)
        print(f"Two workers, seed 0: {accuracy(folders[0]):.1f}", flush=True)
        for seed in SEEDS:
            finish(start([*flags, f"--seed={seed}"], folder := Path(scratch, str(seed))))
            print(f"One process, seed {seed}: {accuracy(folder):.1f}", flush=True)


if __name__ == "__main__":
    main()
