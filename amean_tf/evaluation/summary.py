"""The tables that the commands print."""

from collections.abc import Mapping, Sequence
from typing import Any

from amean_tf.evaluation.intervals import Estimate, judgement


def table(rows: Sequence[Sequence[str]]) -> str:
    """A row's last cell may overrun its column."""
    widths = [max(len(r[n]) for r in rows if r[n + 1 :]) for n in range(max(map(len, rows)) - 1)]
    padded = ([*map(str.ljust, row[:-1], widths), row[-1]] for row in rows)
    return "\n".join("  " + "  ".join(row) for row in padded)


def score_rows(scores: Mapping[str, Any]) -> list[tuple[str, list[float]]]:
    """Each accuracy, followed by the source-only model's where the run has one."""
    models = [scores, *([scores["source_only"]] if "source_only" in scores else [])]
    rows = [
        (name, [model["accuracy_by_domain"][name] for model in models])
        for name in scores.get("accuracy_by_domain", {})
    ]
    for key, name in (
        ("accuracy_ew", "Mean of domains"),
        ("accuracy", "All images pooled"),
        ("source_validation_accuracy", "Source validation"),
    ):
        if key in scores:
            rows.append((name, [model[key] for model in models]))
    return rows


def commonest(mix: Mapping[str, float], most: int = 3) -> list[tuple[str, float]]:
    return [pair for pair in sorted(mix.items(), key=lambda pair: -pair[1])[:most] if pair[1]]


def score_table(scores: Mapping[str, Any]) -> str:
    rows = [[name, *(f"{v:5.1f}%" for v in values)] for name, values in score_rows(scores)]
    if rows and "source_only" in scores:
        rows.insert(0, ["", "Adapted", "Source only"])
    if "accuracy" not in scores:
        rows.append(["Target accuracy", "unknown: no target labels were given"])
    if "changed_predictions" in scores:
        rows.append(["Predictions changed", f"{scores['changed_predictions']:5.1f}%"])
    if "cluster_nmi" in scores:
        rows.append(["Clusters against domains", f"{scores['cluster_nmi']:5.2f} NMI"])
    for cluster in scores.get("clusters", ()):
        mix = ", ".join(f"{name} ({share:.0f}%)" for name, share in commonest(cluster["class_mix"]))
        rows.append([f"Cluster {cluster['id']}", f"{cluster['size']:,} images; most often {mix}"])
    return table(rows)


def estimate_table(found: Mapping[str, Estimate]) -> str:
    names = {"accuracy": "Accuracy", "source_only": "Source only", "gain": "Gain, in points"}
    rows = [
        (names[key], f"{value:5.1f}", f"95% interval {low:.1f} to {high:.1f}")
        for key, (value, low, high) in found.items()
    ]
    return table(rows) + (f"\n{judgement(found['gain'])}" if "gain" in found else "")
