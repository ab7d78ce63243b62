"""amean evaluate"""

from absl import flags

from amean_tf.config import READER_SETTINGS, Settings
from amean_tf.flagfiles import command_flags
from amean_tf.runtime import import_tensorflow

REQUIRED = ("run_dir", "eval_data")


def define_flags() -> flags.FlagValues:
    described = {
        "run_dir": "The folder of a finished run.",
        "output": "A JSON file for the scores, which are printed in any case.",
    }
    return command_flags(described, ("eval_data", *READER_SETTINGS))


def execute(given: Settings) -> None:
    import numpy as np

    from amean_tf.cli.outputs import output_file
    from amean_tf.data.classes import class_ids
    from amean_tf.data.readers import read_all
    from amean_tf.data.survey import readable
    from amean_tf.files import write_json
    from amean_tf.training.run_folder import RunFolder

    folder = RunFolder.finished(given["run_dir"])
    output = given.get("output") and output_file(given["output"], given["eval_data"], folder)
    sets = read_all(given["eval_data"], "evaluation", given)
    labelled = [
        (part, class_ids(part, folder.class_names()))
        for part, _ in readable(sets, given.get("skip_unreadable", False))
    ]

    import_tensorflow()
    from amean_tf.evaluation.scores import accuracy_scores
    from amean_tf.evaluation.summary import score_table
    from amean_tf.serving.predictor import Predictor

    predictor = Predictor(folder)
    scores = accuracy_scores(
        {
            part.name: np.array([row.argmax() for row in predictor.probabilities(part)]) == labels
            for part, labels in labelled
        }
    )
    print(score_table(scores))
    if output:
        write_json(output, scores)
