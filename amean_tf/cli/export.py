"""amean export"""

import shutil
from pathlib import Path

from absl import flags

from amean_tf.config import Settings
from amean_tf.errors import UserError
from amean_tf.flagfiles import command_flags

REQUIRED = ("run_dir", "output")


def define_flags() -> flags.FlagValues:
    return command_flags(
        {"run_dir": "The folder of a finished run.", "output": "A new folder for the SavedModel."}
    )


def execute(given: Settings) -> None:
    from amean_tf.files import staged
    from amean_tf.training.run_folder import RunFolder

    folder = RunFolder.finished(given["run_dir"])
    output = Path(given["output"]).expanduser().resolve()
    if output.is_file() or any(output.glob("*")):
        raise UserError(f"{given['output']} is not empty. Choose another --output.")
    if output.is_relative_to(folder.saved_model.resolve()):
        raise UserError("--output is inside the run's own model. Choose another.")
    with staged(output) as draft:
        shutil.copytree(folder.saved_model, draft)
    print(f"Wrote the SavedModel to {given['output']}")
