"""The figures that the paper and its successors published for the same cells."""

import csv
from functools import cache
from pathlib import Path
from typing import Any

from amean_tf.config import Config, Settings
from amean_tf.data.catalogue import CATALOGUE
from amean_tf.sweep.planning import ADAPTATION_SETTINGS

MEAN = "Mean"


@cache
def _figures() -> list[dict[str, str]]:
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def published(config: Config, given: Settings, source: str) -> dict[str, float]:
    """Returns figures by metric. With other weights `given`, only an ablation has any."""
    if not config.dataset or len(config.targets) < len(CATALOGUE[config.dataset].domains) - 1:
        return {}
    changed = {n: given[n] for n in ADAPTATION_SETTINGS if n in given and n != "gta_width"}
    variant = " ".join(f"{name}={_plain(value)}" for name, value in sorted(changed.items()))
    key = (config.dataset, config.backbone, config.method, variant, source)
    return {
        row["metric"]: float(row["value"])
        for row in _figures()
        if (row["dataset"], row["backbone"], row["method"], row["variant"], row["source"]) == key
    }


def _plain(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
