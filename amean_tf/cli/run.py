"""amean run"""

from absl import flags

from amean_tf.config import Settings
from amean_tf.flagfiles import setting_flags

REQUIRED = ()


def define_flags() -> flags.FlagValues:
    return setting_flags()


def execute(given: Settings) -> None:
    from amean_tf.api import run
    from amean_tf.evaluation.summary import score_table, table

    result = run(given)
    if not result.is_chief:
        print("This worker has finished. The chief has written the outputs.")
        return
    scores, folder = result.scores, result.folder
    minutes, seconds = divmod(round(scores["seconds"]), 60)
    print(f"\n{scores['method']} after {scores['steps']:,} steps ({minutes} min {seconds} s)")
    print(score_table(scores))
    if scores.get("fell_back"):
        print(scores["notice"])
    outputs = [
        ("Report", folder.report),
        ("Scores", folder.results),
        ("Model", folder.saved_model),
        ("Clusters", folder.clusters),
        ("Sample to label", folder.to_label),
    ]
    rows = [(name, str(path)) for name, path in outputs if path.exists()]
    print("\nOutputs")
    print(table([*rows, ("Curves", f"tensorboard --logdir {folder.tensorboard}")]))
