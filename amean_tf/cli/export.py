"""amean export"""

from absl import flags

from amean_tf.config import Settings
from amean_tf.flagfiles import command_flags
from amean_tf.runtime import import_tensorflow

REQUIRED = ("run_dir", "output")


def define_flags() -> flags.FlagValues:
    return command_flags(
        {
            "run_dir": "The folder of a finished run.",
            "output": "A new folder for a SavedModel, or a new .keras or .tflite file.",
            "format": "saved_model, keras or litert; by default what the name of --output says.",
        }
    )


def execute(given: Settings) -> None:
    from amean_tf.serving.formats import destination
    from amean_tf.training.run_folder import RunFolder

    folder = RunFolder.finished(given["run_dir"])
    _, form = destination(folder, given["output"], given.get("format", ""))

    import_tensorflow()
    from amean_tf.serving.export import export

    export(folder, given["output"], form)
