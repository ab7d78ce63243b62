"""The closing table."""

from collections.abc import Mapping, Sequence
from typing import Any


def table(rows: Sequence[tuple[str, str]]) -> str:
    width = max(len(name) for name, _ in rows)
    return "\n".join(f"  {name:<{width}}  {value}" for name, value in rows)


def score_table(scores: Mapping[str, Any]) -> str:
    rows = [
        (name, f"{value:5.1f}%") for name, value in scores.get("accuracy_by_domain", {}).items()
    ]
    for key, name, form in (
        ("accuracy_ew", "Mean of domains", "{:5.1f}%"),
        ("accuracy", "All images pooled", "{:5.1f}%"),
        ("source_validation_accuracy", "Source validation", "{:5.1f}%"),
        ("cluster_nmi", "Clusters against domains", "{:5.2f} NMI"),
    ):
        if key in scores:
            rows.append((name, form.format(scores[key])))
    if "accuracy" not in scores:
        rows.append(("Target accuracy", "unknown: no target labels were given"))
    return table(rows)
