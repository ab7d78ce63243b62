"""Tells whether a folder holds the run that a sweep asks for."""

from pathlib import Path

from amean_tf.api import INHERITED
from amean_tf.presets import resolve
from amean_tf.sweep.planning import Run
from amean_tf.training.run_folder import RunFolder


def is_current(run: Run, sweep: Path) -> bool:
    """It has finished, on any machine, and no preset has changed since.

    What was given is in the folder's name, so only the rest is compared.
    """
    folder = RunFolder(sweep / run.name)
    if not folder.results.exists():
        return False
    stored = folder.config().identity()
    fitted = ["backbone", "source", "targets", "replicas"]
    fitted += INHERITED if stored["init_from"] else []
    fitted += ["batch_size"] if stored["replicas"] > 1 else []
    asked = resolve({**run.settings, **{name: stored[name] for name in fitted}}).identity()
    return all(asked[name] == stored[name] for name in asked if name not in run.settings)


def is_current_here(run: Run, sweep: Path) -> bool:
    """With another --data_dir, a run must start and check the images itself."""
    if not is_current(run, sweep):
        return False
    given, stored = run.settings.get("data_dir"), RunFolder(sweep / run.name).config().data_dir
    return not given or Path(given).expanduser().resolve() == Path(stored)


def has_outputs(run: Run, sweep: Path) -> bool:
    folder = RunFolder(sweep / run.name)
    return run.settings["scores_only"] or (folder.report.exists() and folder.saved_model.exists())
