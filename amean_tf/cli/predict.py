"""amean predict"""

from absl import flags

from amean_tf.config import READER_SETTINGS, Settings
from amean_tf.flagfiles import command_flags
from amean_tf.runtime import import_tensorflow

REQUIRED = ("run_dir", "images")


def define_flags() -> flags.FlagValues:
    described = {
        "run_dir": "The folder of a finished run.",
        "images": "A folder, an image, a list, a CSV or an .npz; several go between commas.",
        "output": "The CSV file to write. Default: predictions.csv.",
    }
    return command_flags(described, READER_SETTINGS)


def execute(given: Settings) -> None:
    from amean_tf.cli.outputs import output_file
    from amean_tf.data.readers import read_all
    from amean_tf.data.survey import readable
    from amean_tf.files import write_csv
    from amean_tf.training.run_folder import RunFolder

    folder = RunFolder.finished(given["run_dir"])
    output = output_file(given.get("output") or "predictions.csv", given["images"], folder)
    checked = readable(
        read_all(given["images"], "images", given), given.get("skip_unreadable", False)
    )

    import_tensorflow()
    from amean_tf.serving.predictor import Predictor

    predictor = Predictor(folder)
    rows = (
        (item, predictor.class_names[row.argmax()], f"{row.max():.4f}")
        for part, _ in checked
        for item, row in zip(part.items, predictor.probabilities(part), strict=True)
    )
    write_csv(output, ("path", "label", "confidence"), rows)
    print(f"Wrote {sum(len(part) for part, _ in checked):,} predictions to {output}")
