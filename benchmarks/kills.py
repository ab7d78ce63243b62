"""Kills a run again and again, and checks that it ends bit-identical to an undisturbed one.

    python benchmarks/kills.py [KILLS] [FLAGS OF A RUN]

The kills take turns: while a checkpoint is written, in a refit, and at a random moment of
training. The last two fall in the export.
"""

import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from processes import Process, finish, start, wait_for

DEFAULT_FLAGS = ("--steps=400", "--batch_size=32", "--targets=paper,fog")


def newest(folder: Path) -> int:
    return max((int(path.stem[5:]) for path in folder.glob("checkpoints/step-*.npz")), default=0)


def kill(process: Process, folder: Path, moment: str, refits: Sequence[int], delay: float) -> str:
    """Returns the moment that the kill came at. A refit follows the checkpoint of its step."""
    since = time.time()
    before, events = newest(folder), set(folder.glob("tensorboard/events*"))
    if moment == "refit" and not any(before < step <= before + refits[0] / 2 for step in refits):
        moment = "training"
    has_come = {
        "checkpoint": lambda: _has_draft(folder / "checkpoints", "*.npz", since),
        "refit": lambda: newest(folder) > before,
        "training": lambda: set(folder.glob("tensorboard/events*")) - events,
        "export": lambda: _has_draft(folder, "saved_model", since),
    }[moment]
    if not wait_for(process, has_come):
        raise RuntimeError(f"The run ended before a kill in the {moment}:\n{finish(process)}")
    time.sleep({"refit": 0.2, "training": 1, "export": 0.5}.get(moment, 0) * delay)
    process.kill()
    process.communicate()
    return moment


def _has_draft(folder: Path, name: str, since: float) -> bool:
    try:
        return any(path.stat().st_mtime > since for path in folder.glob(f".partial-*/{name}"))
    except FileNotFoundError:
        return False


def differences(one: Path, other: Path) -> list[str]:
    """Compares the weights, the guesses and the optimisers' state."""
    found = []
    for name in ("trained.npz", f"checkpoints/step-{newest(one):09d}.npz"):
        with np.load(one / name) as ours, np.load(other / name) as theirs:
            keys = [key for key in ours if not key.startswith(("curves", "dashboard"))]
            found += [
                k for k in keys if "seconds" not in k and ours[k].tobytes() != theirs[k].tobytes()
            ]
    return found


def main() -> None:
    count, *flags = sys.argv[1:] or ["20"]
    flags, dice = [*DEFAULT_FLAGS, *flags], random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        whole, broken = Path(scratch, "whole"), Path(scratch, "broken")
        finish(start(flags, whole))
        with np.load(whole / "trained.npz") as trained:
            sizes = "curves/cluster_sizes/0"
            refits = trained[sizes][:, 0].astype(int).tolist() if sizes in trained else [0]
        turns = ["checkpoint", "refit", "training"] * int(count)
        moments: Counter[str] = Counter()
        for moment in [*turns[: int(count) - 2], "export", "export"]:
            moment = "export" if newest(broken) == newest(whole) else moment
            moments[kill(start(flags, broken), broken, moment, refits, dice.random())] += 1
            print(f"Killed with the newest checkpoint at step {newest(broken)}", flush=True)
        finish(start(flags, broken))
        found = differences(whole, broken)
    outcome = f"{len(found)} arrays differ" if found else "bit-identical"
    print(f"{moments.total()} kills {dict(moments)}: {outcome}")
    sys.exit(bool(found))


if __name__ == "__main__":
    main()
