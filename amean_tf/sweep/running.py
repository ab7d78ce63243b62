"""Takes each run in a process of its own, so that no failure can end the sweep."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from amean_tf.console import say
from amean_tf.presets import resolve
from amean_tf.sweep.planning import Run
from amean_tf.training.run_folder import RunFolder


def run_all(runs: Sequence[Run], folder: Path) -> dict[str, str]:
    """Returns the reason for each failure, by the run's name."""
    # In a checkout the package is not installed, and only this process knows where it is.
    search = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, search))}
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    failures = {}
    for number, run in enumerate(runs, 1):
        is_finished = _is_finished(run, RunFolder(folder / run.name))
        say(f"[{number}/{len(runs)}] {run.name}{': already finished' * is_finished}")
        if is_finished:
            continue
        log = folder / "logs" / f"{run.name}.log"
        command = [sys.executable, "-P", "-m", "amean_tf", "run", *run.arguments]
        with log.open("ab") as output:
            status = _wait(
                subprocess.Popen(
                    [*command, f"--run_dir={folder / run.name}"],
                    stdout=output,
                    stderr=output,
                    env=environment,
                    # A terminal's Ctrl-C must reach the run once, through `_wait`.
                    start_new_session=True,
                )
            )
        if status:
            last = log.read_text(errors="replace").strip().rpartition("\n")[2]
            failures[run.name] = f"status {status}, see {log}. {last}"
            say(f"  Failed with {failures[run.name]}")
    return failures


def _is_finished(run: Run, folder: RunFolder) -> bool:
    """If a preset or --data_dir has changed since, the run starts and makes its own checks."""
    if not folder.results.exists():
        return False
    stored = folder.config()
    found = {"backbone": stored.backbone, "source": stored.source, "targets": stored.targets}
    fitted = {"replicas": stored.replicas}
    asked = resolve({**found, **run.settings, **fitted})
    same_place = not asked.data_dir or Path(asked.data_dir).resolve() == Path(stored.data_dir)
    return same_place and asked.identity() == stored.identity()


def _wait(process: subprocess.Popen[bytes]) -> int:
    """Whatever ends the sweep lets the run save its step first."""
    try:
        return process.wait()
    finally:
        process.terminate()
        process.wait()
