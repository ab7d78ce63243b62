"""A task made of a user's own images."""

from typing import Any

from amean_tf.config import Settings
from amean_tf.console import say
from amean_tf.data.classes import class_names_of, is_labelled_with
from amean_tf.data.image_set import Inputs
from amean_tf.data.readers import location, parts_of, read, read_all
from amean_tf.errors import UserError


def load_own_data(
    source: Any, target: Any, evaluation: Any, settings: Settings
) -> tuple[Inputs, dict[str, Any]]:
    """Returns the inputs, and the settings that they resolve."""
    if source is None or not parts_of(target):
        raise UserError("Give both --source_data (labelled) and --target_data (unlabelled).")
    labelled = read(source, "source", settings)
    targets = read_all(target, "target", settings)
    class_names = class_names_of(Inputs(labelled, targets))
    evaluations = read_all(evaluation, "evaluation", settings)
    if not evaluations:
        evaluations = [part for part in targets if is_labelled_with(part, class_names)]
        for part in evaluations:
            say(f"{part.name} has the source's classes as labels. They are used to score only.")
    found = {
        "source_data": location(source),
        "target_data": tuple(map(location, parts_of(target))),
        "eval_data": tuple(map(location, parts_of(evaluation))),
    }
    if settings.get("list_root"):
        found["list_root"] = location(settings["list_root"])
    return Inputs(labelled, targets, evaluations, hold_out=True), found
