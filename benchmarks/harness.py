"""What the accuracy benchmarks share: a run without its folder, and with the truth at hand.

Import this first: it finds the checkout and starts TensorFlow quietly.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from amean_tf.runtime import import_tensorflow

import_tensorflow()

from amean_tf.backbones.loading import load_backbone
from amean_tf.backbones.names import default_backbone
from amean_tf.config import Config, Settings
from amean_tf.data.classes import class_ids
from amean_tf.data.image_set import Inputs
from amean_tf.data.survey import survey
from amean_tf.data.task import prepare
from amean_tf.evaluation.scores import Exam, cluster_scores
from amean_tf.flagfiles import command_flags, parse, setting_flags
from amean_tf.methods import new_method
from amean_tf.methods.base import Method, NewNetwork
from amean_tf.presets import resolve
from amean_tf.training.plan import make_plan
from amean_tf.training.run_folder import with_plan
from amean_tf.training.strategy import mixed_precision, new_strategy
from amean_tf.training.team import Team
from amean_tf.training.trainer import Trainer


def arguments(**own: str) -> dict[str, Any]:
    """Returns the flags that were given: a run's, and those that `own` describes."""
    values = command_flags(own)
    values.append_flag_values(setting_flags())
    return parse(values, sys.argv[1:])


class Experiment:
    """`labels` and `domains` are the target's own, for scoring and for oracles."""

    def __init__(
        self,
        settings: Settings,
        inputs: Inputs,
        make_method: Callable[[Config, NewNetwork], Method] = new_method,
    ) -> None:
        config = resolve({"backbone": default_backbone(survey(inputs, False)[1]), **settings})
        team, backbone = Team(new_strategy(config.replicas)), load_backbone(config)
        self.task = task = prepare(inputs, backbone.encode)
        self.config = with_plan(config, make_plan(config, task.training))
        names = task.training.class_names
        self.labels = np.concatenate([class_ids(p, names) for p in inputs.targets])[
            task.target_order
        ]
        self.domains = task.scoring.target_domains
        with mixed_precision(config):
            self.trainer = Trainer(self.config, backbone, task.training, team, make_method)

    def run(self, **options: Any) -> dict[str, Any]:
        """Returns the scores of results.json."""
        trainer, scoring = self.trainer, self.task.scoring
        with mixed_precision(self.config):
            trainer.train(**options)
        scores = Exam(trainer.method.kept, scoring).scores | cluster_scores(
            scoring, trainer.clusters
        )
        if trainer.method.baseline is not None:
            scores["source_only"] = Exam(trainer.method.baseline, scoring).scores
        if trainer.clusters is not None:
            scores["k"] = len(np.unique(trainer.clusters))
        return scores | {"fell_back": bool(trainer.watch and trainer.watch.notice)}
