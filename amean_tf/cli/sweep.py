"""amean sweep"""

import re
import signal
import sys
from pathlib import Path
from typing import Any

from absl import flags

from amean_tf.config import FIELDS, Settings
from amean_tf.errors import AmeanError, UserError, listing, require_choice
from amean_tf.flagfiles import command_flags, parse, setting_flags

REQUIRED = ("run_dir",)
_PLURALS = {"methods": "method", "sources": "source", "seeds": "seed"}
_FIXED = [
    name
    for name, field in FIELDS.items()
    if field.metadata["location"] or name in ("dataset", "targets", "augmentations", "init_from")
]
_VARIABLE = [name for name in FIELDS if name not in _FIXED]


def define_flags() -> flags.FlagValues:
    values = command_flags(
        {
            "run_dir": "The folder for all the runs and the tables.",
            "methods": "The methods, between commas. Their source_only runs are added.",
            "sources": "The source domains, or all. Default: the data set's first.",
            "seeds": "The seeds. Default: 0.",
            "shard": "I/N takes every Nth run, starting with the Ith, to share a sweep out.",
            "table": "The name of the table files. Default: results.",
        },
        [name for name in _FIXED if name not in ("run_dir", "scores_only")],
    )
    for name, description in (
        ("rnt", "--nornt leaves out RNT, which needs one more run for each target domain."),
        ("scores_only", "--noscores_only also writes each run's SavedModel and report."),
        ("train", "--notrain only writes the tables, from the runs that have finished."),
    ):
        flags.DEFINE_boolean(name, None, description, flag_values=values)
    of_a_run = setting_flags(_VARIABLE)
    for name in _VARIABLE:
        description = f"{of_a_run[name].help} Several go between commas."
        flags.DEFINE_string(name, None, description, flag_values=values)
    return values


def execute(given: Settings) -> None:
    from amean_tf.sweep.finished import is_current
    from amean_tf.sweep.planning import distinct_runs, plan
    from amean_tf.sweep.running import run_all
    from amean_tf.sweep.scoring import figures
    from amean_tf.sweep.tables import write_tables

    folder, (shard, shards) = Path(given["run_dir"]).expanduser(), _shard(given.get("shard", "1/1"))
    fixed, lists, domains = _settings(given)
    cells = plan(fixed, lists, domains if given.get("rnt", True) else ())
    if not domains and given.get("rnt", True):
        print("RNT needs a built-in data set's domains, so it is left out.")
    runs, failures = distinct_runs(cells), {}
    if given.get("train", True):
        before = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
        try:
            failures = run_all(runs[shard - 1 :: shards], folder)
        finally:
            signal.signal(signal.SIGTERM, before)

    if found := figures(cells, folder, failures, set(lists.get("source", ())) == set(domains)):
        files = write_tables(found, len(lists["seed"]), folder / given.get("table", "results"))
        print(f"\n{files[0].read_text(encoding='utf-8')}\nWrote {listing(files, len(files))}")
    elif not failures:
        print("No finished run has labelled target images to score, so there is no table.")
    if left := sum(not is_current(run, folder) for run in runs):
        print(f"{left} of the {len(runs)} runs have not finished, or a preset has changed since.")
    if failures:
        lines = [f"{name}: {reason}" for name, reason in failures.items()]
        advice = "The same command resumes them. To start one anew, delete its folder first."
        raise AmeanError("\n  ".join([f"These runs failed. {advice}", *lines]))


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UserError(f"--shard must be I/N with I from 1 to N, such as 1/4, not '{text}'.")
    return int(match[1]), int(match[2])


def _settings(given: Settings) -> tuple[dict[str, Any], dict[str, list[Any]], tuple[str, ...]]:
    """Returns the settings of every run, those that are lists, and the data set's domains."""
    from amean_tf.data.catalogue import CATALOGUE
    from amean_tf.presets import default_method

    fixed = {name: given[name] for name in _FIXED if name in given and name != "run_dir"}
    fixed.setdefault("scores_only", True)
    texts = {"method": default_method(fixed), "seed": "0"}
    for name in (*_VARIABLE, *_PLURALS):
        if name in given:
            if _PLURALS.get(name) in given:
                raise UserError(f"Give --{name} or --{_PLURALS[name]}, not both.")
            texts[_PLURALS.get(name, name)] = given[name]
    domains: tuple[str, ...] = ()
    if not fixed.get("source_data"):
        require_choice("--dataset", fixed.setdefault("dataset", "demo"), list(CATALOGUE))
        domains = CATALOGUE[fixed["dataset"]].domains
        if texts.setdefault("source", domains[0]) == "all":
            texts["source"] = ",".join(domains)

    lists = {}
    for name, text in texts.items():
        values = [parse(setting_flags([name]), [f"--{name}={v.strip()}"]) for v in text.split(",")]
        lists[name] = list(dict.fromkeys(value[name] for value in values))
    for domain in (*lists["source"], *fixed.get("targets", ())) if domains else ():
        require_choice(f"A domain of {fixed['dataset']}", domain, domains)
    return fixed, lists, domains
