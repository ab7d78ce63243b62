"""Trains AMEAN with the true domains as its clusters: the most that better discovery could add.

    python benchmarks/true_domains.py --dataset=digit5 --backbone=1 --data_dir=DATA

It takes the flags of a run. This is an oracle, so it writes no run folder.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from amean_tf.runtime import import_tensorflow

import_tensorflow()

from amean_tf.backbones.loading import load_backbone
from amean_tf.data.catalogue import load_dataset
from amean_tf.data.task import prepare
from amean_tf.evaluation.scores import score
from amean_tf.evaluation.summary import score_table
from amean_tf.flagfiles import parse, setting_flags
from amean_tf.presets import resolve
from amean_tf.training.strategy import mixed_precision, new_strategy
from amean_tf.training.trainer import Trainer


def main() -> None:
    settings = parse(setting_flags(), sys.argv[1:])
    inputs, found = load_dataset(settings)
    config = resolve({"backbone": "1", **settings, **found, "k": len(inputs.targets)})
    strategy, backbone = new_strategy(config.replicas), load_backbone(config)
    task = prepare(inputs, backbone.encode)
    domains = task.scoring.target_domains
    if domains is None:
        sys.exit("This needs two or more target domains.")
    with mixed_precision(config):
        trainer = Trainer(config, backbone, task.training, strategy)
        trainer.meta_learner = None
        trainer.sampler.set_clusters(domains)
        trainer.train()
    print(score_table(score(trainer.network, task.scoring, domains)))


if __name__ == "__main__":
    main()
