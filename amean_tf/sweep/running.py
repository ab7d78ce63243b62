"""Takes each run in a process of its own, so that no failure can end the sweep."""

import os
import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from amean_tf.console import say
from amean_tf.flagfiles import as_arguments
from amean_tf.sweep.finished import has_outputs, is_current_here
from amean_tf.sweep.planning import Run


def run_all(runs: Sequence[Run], folder: Path) -> dict[str, str]:
    """Returns the reason for each failure, by the run's name."""
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    failures = {}
    left = deque(r for r in runs if not (is_current_here(r, folder) and has_outputs(r, folder)))
    # A process starts one run ahead of its turn, so that no run waits for TensorFlow's import.
    started = deque(_start(run, folder) for run in islice(left, 1))
    try:
        for number, run in enumerate(runs, 1):
            is_finished = run not in left
            say(f"[{number}/{len(runs)}] {run.name}{': already finished' * is_finished}")
            if is_finished:
                continue
            left.popleft()
            started.extend(_start(following, folder) for following in islice(left, 1))
            status = _take(started[0])
            started.popleft().communicate()
            if status:
                log = _log(run, folder)
                last = log.read_text(errors="replace").strip().rpartition("\n")[2]
                failures[run.name] = f"status {status}, see {log}. {last}"
                say(f"  Failed with {failures[run.name]}")
    finally:
        # This closes its input, at which a run saves its step and stops.
        for process in started:
            process.communicate()
    return failures


def _take(process: subprocess.Popen[bytes]) -> int:
    assert process.stdin is not None
    # If it has died already, its status says so.
    with suppress(BrokenPipeError):
        os.write(process.stdin.fileno(), b"\n")
    return process.wait()


def _log(run: Run, folder: Path) -> Path:
    return folder / "logs" / f"{run.name}.log"


def _start(run: Run, folder: Path) -> subprocess.Popen[bytes]:
    # In a checkout the package is not installed, and only this process knows where it is.
    search = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]
    arguments = as_arguments({**run.settings, "run_dir": folder / run.name})
    with _log(run, folder).open("ab") as output:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "amean_tf.sweep.waiting", *arguments],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, search))},
            # A terminal's Ctrl-C must reach the run once, through `run_all`.
            start_new_session=True,
        )
