"""Turns lists of values into the runs that a table needs."""

import hashlib
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from amean_tf.config import Settings, check_settings
from amean_tf.presets import resolve

ADAPTATION_SETTINGS = (
    *("update", "k", "target_sampling", "lambda_st", "lambda_swapped", "gamma", "gamma_schedule"),
    *("beta", "rho", "reversal_ramp", "vat_radius", "vat_probe", "gta_alpha", "gta_beta"),
    *("gta_width", "refits", "taught_share", "meta_sample", "meta_steps"),
)
"""They leave a source-only run as it is, so rows that differ in these alone share one."""
DISCOVERING = ("amean", "amean_plus")


@dataclass(frozen=True)
class Run:
    settings: Settings

    @property
    def name(self) -> str:
        """The same settings give the same name, in any sweep and on any machine."""
        given = self.settings
        identity = sorted((n, v) for n, v in given.items() if n not in ("data_dir", "scores_only"))
        digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:8]
        words = [given.get("source"), *given.get("targets", ()), given["method"]]
        return re.sub(r"[^\w-]", "", "-".join([*filter(None, words), f"s{given['seed']}", digest]))


@dataclass(frozen=True)
class Cell:
    """One method with one choice of the varied settings, from one source, with one seed."""

    varied: tuple[tuple[str, Any], ...]
    run: Run
    source_only: Run | None
    """None for a method that trains its own."""
    single_targets: Mapping[str, Run]

    @property
    def runs(self) -> list[Run]:
        return [*filter(None, [self.source_only]), self.run, *self.single_targets.values()]


def plan(fixed: Settings, lists: Mapping[str, Sequence[Any]], domains: Sequence[str]) -> list[Cell]:
    """`lists` holds the values of method, seed, perhaps source, and any other setting.

    RNT's single-target runs are planned for the `domains` that are given.
    """
    varied = [n for n in lists if len(lists[n]) > 1 and n not in ("method", "source", "seed")]
    cells: dict[str, Cell] = {}
    for values in itertools.product(*lists.values()):
        settings = {**fixed, **dict(zip(lists, values, strict=True))}
        if "targets" in settings:
            settings["targets"] = tuple(t for t in fixed["targets"] if t != settings.get("source"))
            if not settings["targets"]:
                continue
        check_settings(settings)
        if "backbone" in settings:
            resolve(settings)
        run = _run(settings)
        alone = {}
        if settings["method"] != "source_only":
            targets = settings.get("targets") or [d for d in domains if d != settings.get("source")]
            if domains and len(targets) > 1:
                alone = {name: _run({**settings, "targets": (name,), "k": 1}) for name in targets}
        baseline = None if settings["method"] == "amean_plus" else _source_only(settings)
        for each, singles in ((baseline, {}), (run, alone)):
            if each is not None:
                label = tuple(
                    (name, each.settings[name]) for name in varied if name in each.settings
                )
                cells.setdefault(each.name, Cell(label, each, baseline, singles))
    return list(cells.values())


def _run(settings: Settings) -> Run:
    if settings["method"] == "source_only":
        return _source_only(settings)
    return Run({n: v for n, v in settings.items() if n != "k" or settings["method"] in DISCOVERING})


def _source_only(settings: Settings) -> Run:
    kept = {name: value for name, value in settings.items() if name not in ADAPTATION_SETTINGS}
    return Run({**kept, "method": "source_only"})


def distinct_runs(cells: Sequence[Cell]) -> list[Run]:
    """The blends come first, so that accuracy and ANT are known before RNT.

    A method's runs stand together, which gives every shard its share of the slow ones.
    """
    cells = sorted(cells, key=lambda cell: cell.run.settings["method"])
    runs = [*(cell.run for cell in cells), *(run for cell in cells for run in cell.runs)]
    return list({run.name: run for run in runs}.values())
