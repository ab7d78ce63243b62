"""The figures that the paper and its successors published for the same cells."""

import csv
from functools import cache
from pathlib import Path
from typing import Any

from amean_tf.config import Config, Settings
from amean_tf.data.catalogue import CATALOGUE
from amean_tf.evaluation.transfer import absolute_negative_transfer
from amean_tf.presets import resolve
from amean_tf.sweep.planning import ADAPTATION_SETTINGS

MEAN = "Mean"


@cache
def _figures() -> dict[tuple[str, ...], dict[str, dict[str, float]]]:
    """By data set, backbone, method and variant; then by source; then by metric."""
    figures: dict[tuple[str, ...], dict[str, dict[str, float]]] = {}
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            key = (row["dataset"], row["backbone"], row["method"], row["variant"])
            by_metric = figures.setdefault(key, {}).setdefault(row["source"], {})
            by_metric[row["metric"]] = float(row["value"])
    return figures


def published(config: Config, given: Settings, source: str) -> dict[str, float]:
    """Returns figures by metric. With other weights `given`, only an ablation has any."""
    if not config.dataset or len(config.targets) < len(CATALOGUE[config.dataset].domains) - 1:
        return {}

    def of(method: str, settings: Settings) -> dict[str, float]:
        variant = " ".join(f"{name}={_plain(value)}" for name, value in sorted(settings.items()))
        key = (config.dataset, config.backbone, method, variant)
        return _figures().get(key, {}).get(source, {})

    named = {n: given[n] for n in ADAPTATION_SETTINGS if n in given and n != "gta_width"}
    usual = resolve({n: v for n, v in vars(config).items() if n not in named})
    if changed := {name: value for name, value in named.items() if getattr(usual, name) != value}:
        return of(config.method, changed)
    theirs, baseline = of(config.method, {}), of("source_only", {})
    transfer = {
        ant: round(absolute_negative_transfer(theirs[accuracy], baseline[accuracy]), 1)
        for ant, accuracy in (("ant", "accuracy"), ("ant_ew", "accuracy_ew"))
        if accuracy in theirs and accuracy in baseline
    }
    # An ablation has a column for the default too.
    return theirs | transfer | of(config.method, named)


def _plain(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
