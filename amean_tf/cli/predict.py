"""amean predict"""

from absl import flags

from amean_tf.config import AUTO, READER_SETTINGS, Settings, check_settings
from amean_tf.flagfiles import command_flags
from amean_tf.runtime import import_tensorflow

REQUIRED = ("run_dir", "images")


def define_flags() -> flags.FlagValues:
    described = {
        "run_dir": "The folder of a finished run.",
        "images": "A folder, an image, a list, a CSV or an .npz; several go between commas.",
        "output": "The CSV file to write. Default: predictions.csv.",
    }
    values = command_flags(described, ("precision", *READER_SETTINGS))
    description = "How many classes to give for each image, the likeliest first. Default: 1."
    flags.DEFINE_integer("top_k", None, description, lower_bound=1, flag_values=values)
    return values


def execute(given: Settings) -> None:
    import numpy as np

    from amean_tf.cli.outputs import output_file
    from amean_tf.data.readers import read_all
    from amean_tf.data.survey import usable
    from amean_tf.files import write_csv
    from amean_tf.training.run_folder import RunFolder

    check_settings({"precision": given.get("precision", AUTO)})
    folder = RunFolder.finished(given["run_dir"])
    folder.require_model()
    output = output_file(given.get("output") or "predictions.csv", given["images"], folder)
    parts = usable(read_all(given["images"], "images", given), given.get("skip_unreadable", False))

    import_tensorflow()
    from amean_tf.serving.predictor import Predictor

    predictor = Predictor(folder, given.get("precision", ""))
    top = min(given.get("top_k", 1), len(predictor.class_names))

    def likeliest(row: np.ndarray) -> list[object]:
        ranked = np.argsort(-row, kind="stable")[:top]
        return [cell for c in ranked for cell in (predictor.class_names[c], f"{row[c]:.4f}")]

    ranks = ["", *(f"_{rank}" for rank in range(2, top + 1))]
    header = ["path", *(f"{column}{rank}" for rank in ranks for column in ("label", "confidence"))]
    rows = (
        [item, *likeliest(row)]
        for part in parts
        for item, row in zip(part.items, predictor.probabilities(part), strict=True)
    )
    write_csv(output, header, rows)
    print(f"Wrote {sum(map(len, parts)):,} predictions to {output}")
