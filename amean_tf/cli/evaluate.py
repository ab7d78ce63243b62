"""amean evaluate"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from amean_tf.config import AUTO, READER_SETTINGS, Settings, check_settings
from amean_tf.flagfiles import command_flags
from amean_tf.runtime import import_tensorflow

if TYPE_CHECKING:
    from amean_tf.evaluation.intervals import Estimate
    from amean_tf.training.run_folder import RunFolder

REQUIRED = ("run_dir", "eval_data")


def define_flags() -> flags.FlagValues:
    described = {
        "run_dir": "The folder of a finished run.",
        "output": "A JSON file for the scores, which are printed in any case.",
    }
    return command_flags(described, ("eval_data", "precision", *READER_SETTINGS))


def execute(given: Settings) -> None:
    from amean_tf.cli.outputs import output_file
    from amean_tf.evaluation.label_sample import score_sample
    from amean_tf.evaluation.summary import estimate_table
    from amean_tf.files import write_json
    from amean_tf.training.run_folder import RunFolder

    check_settings({"precision": given.get("precision", AUTO)})
    folder = RunFolder.finished(given["run_dir"])
    output = given.get("output") and output_file(given["output"], given["eval_data"], folder)
    first, *others = given["eval_data"]
    if not others and (sampled := score_sample(folder, Path(first).expanduser())):
        found, count = sampled
        print(f"The whole target, estimated from {count:,} labelled images of the run's sample")
        scores = {"labelled": count}
    else:
        scores, found = _score_images(folder, given)
        print("\nAll images pooled, taken as a random sample")
    print(estimate_table(found))
    if output:
        write_json(output, _with_estimates(scores, found))


def _score_images(
    folder: "RunFolder", given: Settings
) -> tuple[dict[str, Any], dict[str, "Estimate"]]:
    from amean_tf.data.classes import class_ids
    from amean_tf.data.readers import read_all
    from amean_tf.data.survey import usable

    folder.require_model()
    sets = read_all(given["eval_data"], "evaluation", given)
    labelled = [
        (part, class_ids(part, folder.class_names()))
        for part in usable(sets, given.get("skip_unreadable", False))
    ]

    import_tensorflow()
    from amean_tf.evaluation.intervals import estimates
    from amean_tf.evaluation.scores import accuracy_scores
    from amean_tf.evaluation.summary import score_table
    from amean_tf.serving.predictor import Predictor

    predictor, names = (
        Predictor(folder, given.get("precision", "")),
        [part.name for part, _ in labelled],
    )
    marks = [[answers == labels for answers in predictor.classes(p)] for p, labels in labelled]
    ours, *theirs = zip(*marks, strict=True)
    scores = accuracy_scores(dict(zip(names, ours, strict=True)))
    if theirs:
        scores["source_only"] = accuracy_scores(dict(zip(names, theirs[0], strict=True)))
    print(score_table(scores))
    return scores, estimates(ours, next(iter(theirs), None), [len(right) for right in ours])


def _with_estimates(scores: dict[str, Any], found: Mapping[str, "Estimate"]) -> dict[str, Any]:
    def entries(name: str, estimate: "Estimate") -> dict[str, Any]:
        return {name: estimate.value, f"{name}_interval": [estimate.low, estimate.high]}

    scores = {**entries("accuracy", found["accuracy"]), **scores}
    if "gain" in found:
        baseline = {**entries("accuracy", found["source_only"]), **scores.get("source_only", {})}
        scores |= {"source_only": baseline, **entries("gain", found["gain"])}
    return scores
