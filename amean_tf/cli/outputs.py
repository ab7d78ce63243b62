"""Checks a command's --output before any work is done."""

from pathlib import Path
from typing import Any

from amean_tf.data.readers import parts_of
from amean_tf.errors import UserError
from amean_tf.training.run_folder import RunFolder


def output_file(given: str, inputs: Any, folder: RunFolder) -> Path:
    output = Path(given).expanduser()
    precious = [*parts_of(inputs), *(p for p in vars(folder).values() if isinstance(p, Path))]
    if output.resolve() in {Path(path).expanduser().resolve() for path in precious}:
        raise UserError(f"--output={given} would overwrite an input or the run. Name a new file.")
    if output.exists() and not output.is_file():
        raise UserError(f"--output={given} is not a plain file. Name a new file.")
    return output
