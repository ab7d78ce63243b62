"""One run, from its inputs to a finished run folder."""

import dataclasses
import hashlib
import json
import time
from contextlib import ExitStack

import keras
import numpy as np

from amean_tf.backbones.base import Backbone
from amean_tf.backbones.loading import load_backbone
from amean_tf.config import AUTO, Config
from amean_tf.console import say
from amean_tf.data.image_set import Inputs
from amean_tf.data.task import Task, prepare
from amean_tf.evaluation.dashboard import Dashboard
from amean_tf.files import Arrays, explaining_a_full_disk, prefixed, write_arrays, write_json
from amean_tf.networks.weights import values_of
from amean_tf.publishing import publish, publish_again
from amean_tf.result import Result
from amean_tf.training.checkpoints import Checkpoints
from amean_tf.training.plan import make_plan
from amean_tf.training.run_folder import RunFolder, with_plan
from amean_tf.training.strategy import fit_to_replicas, mixed_precision, new_strategy
from amean_tf.training.team import Team
from amean_tf.training.trainer import Trainer


def run_job(
    config: Config, inputs: Inputs, started: float, extractor: keras.Model | None = None
) -> Result:
    """`started` is when the user began to wait, by `time.monotonic`."""
    team = Team(new_strategy(config.replicas))
    config = fit_to_replicas(config, team.strategy.num_replicas_in_sync)
    if config.k != AUTO and int(config.k) > (count := sum(map(len, inputs.targets))):
        say(f"Lowered k from {config.k} to {count}, the number of target images.")
        config = dataclasses.replace(config, k=count)
    with team.explaining_losses(), explaining_a_full_disk(), ExitStack() as held:
        backbone = load_backbone(config, extractor)
        with mixed_precision(config, has_logits=False):
            task = prepare(inputs, backbone.encode)
        fingerprint = task.training.fingerprint + backbone.fingerprint + _start_fingerprint(config)
        team.require_same(repr((config.identity(), fingerprint)))
        folder = RunFolder.for_run(config, fingerprint)

        def open_folder() -> Arrays:
            held.enter_context(folder.claim(config, task.training.class_names, fingerprint))
            if folder.results.exists():
                say(f"The run in {folder.path} has already finished.")
                publish_again(folder, config, backbone, task)
                return {}
            say(f"Training {config.method} on backbone {config.backbone}, into {folder.path}")
            if not folder.plan.exists():
                write_json(folder.plan, make_plan(config, task.training))
            return {"plan": np.array(folder.plan.read_text(encoding="utf-8"))}

        if opened := team.from_chief(open_folder):
            planned = with_plan(config, json.loads(opened["plan"].item()))
            _train_and_publish(planned, backbone, task, team, folder, started)
        if team.is_chief and task.scoring.evaluations:
            # The flags name the data that the scores come from.
            folder.write_flags(config)
    return Result(folder, backbone, team.is_chief)


def _start_fingerprint(config: Config) -> str:
    if not config.init_from:
        return ""
    weights = RunFolder(config.init_from).stored("network").values()
    return hashlib.sha256(b"".join(weight.tobytes() for weight in weights)).hexdigest()[:16]


def _train_and_publish(
    config: Config, backbone: Backbone, task: Task, team: Team, folder: RunFolder, started: float
) -> None:
    with mixed_precision(config):
        trainer = Trainer(config, backbone, task.training, team)
        dashboard = Dashboard(folder.tensorboard, task, trainer.method, lambda: trainer.clusters)
        checkpoints = Checkpoints(folder, team, {**trainer.parts, "dashboard": dashboard}, started)
        checkpoints.restore()
        trainer.train(
            [dashboard, checkpoints] if team.is_chief else [checkpoints], dashboard.on_fit
        )

    def finish() -> None:
        method = trainer.method
        trained = prefixed("network", values_of(method.kept.weights))
        trained |= prefixed("curves", dashboard.curves())
        if method.baseline is not None:
            trained |= prefixed("source_only", values_of(method.baseline.weights))
        if trainer.guide:
            trained |= prefixed("guesses", trainer.guide.guesses())
        write_arrays(folder.trained, trained)
        facts = {"train_seconds": round(checkpoints.train_seconds, 1), **method.facts()}
        if trainer.watch:
            facts |= {"fell_back": bool(trainer.watch.notice), "notice": trainer.watch.notice}
        since = time.monotonic() - checkpoints.seconds
        publish(folder, config, backbone, task, dashboard, facts, since)

    # The others wait for this: a worker that left early would be taken for a lost one.
    team.from_chief(finish)
