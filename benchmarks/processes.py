"""Starts `amean run` as a user does, in processes of its own. The tests use this too."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

LAUNCH = Path(__file__).resolve().parents[1] / "launch" / "run.py"
Process = subprocess.Popen[str]


def start(flags: Sequence[str], folder: Path, **environment: str) -> Process:
    return subprocess.Popen(
        [sys.executable, LAUNCH, *flags, f"--run_dir={folder}"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env={**os.environ, **environment},
    )


def start_workers(flags: Sequence[str], folders: Sequence[Path]) -> list[Process]:
    """One worker on loopback for each folder. The first is the chief."""
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in folders]
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]}
    tasks = ({"cluster": cluster, "task": {"type": "worker", "index": n}} for n in range(99))
    return [start(flags, folder, TF_CONFIG=json.dumps(next(tasks))) for folder in folders]


def finish(process: Process, timeout: float | None = None) -> str:
    """Returns the output of a process that must succeed."""
    try:
        output, _ = process.communicate(timeout=timeout)
    finally:
        process.kill()
    if process.returncode:
        raise RuntimeError(f"The run ended with status {process.returncode}:\n{output}")
    return output


def wait_for(process: Process, has_come: Callable[[], object]) -> bool:
    """Returns False if the process ends first."""
    while process.poll() is None:
        if has_come():
            return True
        time.sleep(0.001)
    return False
