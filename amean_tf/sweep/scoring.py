"""Reads a sweep's finished runs, and sums them up over the seeds."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from amean_tf.config import Config, Settings
from amean_tf.evaluation.transfer import absolute_negative_transfer, relative_negative_transfer
from amean_tf.files import read_json
from amean_tf.sweep.finished import is_current, is_current_here
from amean_tf.sweep.planning import Cell, Run
from amean_tf.sweep.published import MEAN, published
from amean_tf.training.run_folder import RunFolder

METRICS = {
    "accuracy_ew": "Accuracy, equal-weight",
    "ant_ew": "ANT, equal-weight",
    "rnt_ew": "RNT, equal-weight",
    "accuracy": "Accuracy, pooled",
    "ant": "ANT, pooled",
    "rnt": "RNT, pooled",
}
OWN_BASELINE = "source_only of amean_plus"
Varied = tuple[tuple[str, Any], ...]


@dataclass(frozen=True)
class Figure:
    """One metric of one row, from one source or as the mean over all."""

    method: str
    varied: Varied
    source: str
    metric: str
    by_seed: Sequence[float]
    published: float | None

    @property
    def mean(self) -> float:
        """ANT is clipped once the gains are averaged, as in the paper's tables."""
        value = mean(self.by_seed)
        return absolute_negative_transfer(value, 0) if self.metric.startswith("ant") else value

    @property
    def spread(self) -> float | None:
        """The standard deviation over the seeds."""
        return stdev(self.by_seed) if len(self.by_seed) > 1 else None


def figures(
    cells: Sequence[Cell], folder: Path, failed: Container[str], is_whole_dataset: bool
) -> list[Figure]:
    """A mean over sources takes only the seeds that have finished from every source."""
    sources = list(dict.fromkeys(cell.run.settings.get("source", "source") for cell in cells))
    rows: dict[tuple[str, Varied], dict[tuple[str, int], dict[str, float]]] = defaultdict(dict)
    compared: dict[tuple[str, Varied], dict[str, tuple[Config, Settings]]] = defaultdict(dict)
    for cell in cells:
        given = cell.run.settings
        source = given.get("source", "source")
        for method, metrics in _metrics(cell, folder, failed).items():
            config = RunFolder(folder / cell.run.name).config()
            rows[method, cell.varied][source, given["seed"]] = metrics
            compared[method, cell.varied][source] = config, given

    found = []
    for (method, varied), runs in rows.items():
        seeds = sorted({seed for _, seed in runs})
        columns = {source: [source] for source in sources} | (
            {MEAN: sources} if sources[1:] else {}
        )
        fallbacks = sum("fell_back" in metrics for metrics in runs.values())
        name = f"{method}, fell back in {fallbacks} of {len(runs)} runs" if fallbacks else method
        for column, members in columns.items():
            theirs: dict[str, float] = {}
            if method != OWN_BASELINE and (column != MEAN or is_whole_dataset):
                tasks = compared[method, varied]
                each = [published(*tasks[s], column) if s in tasks else {} for s in members]
                theirs = each[0] if all(each) else {}
            for metric in METRICS:
                by_seed = [
                    mean(runs[source, seed][metric] for source in members)
                    for seed in seeds
                    if all(metric in runs.get((source, seed), {}) for source in members)
                ]
                if by_seed:
                    found.append(Figure(name, varied, column, metric, by_seed, theirs.get(metric)))
    return found


def _metrics(cell: Cell, folder: Path, failed: Container[str]) -> dict[str, dict[str, float]]:
    """Returns the metrics that the finished runs allow, by the name of the row."""

    def scores(run: Run) -> dict[str, Any]:
        # A run can fail for its other images, or merely in adding its model.
        counts = is_current_here if run.name in failed else is_current
        return read_json(RunFolder(folder / run.name).results) if counts(run, folder) else {}

    if "accuracy" not in (ours := scores(cell.run)):
        return {}
    baseline = ours["source_only"] if cell.source_only is None else scores(cell.source_only)
    alone: dict[str, Any] = {
        name: scores(run).get("accuracy") for name, run in cell.single_targets.items()
    }
    method, metrics = cell.run.settings["method"], {}
    for suffix, sizes in (("", ours["images_by_domain"]), ("_ew", None)):
        accuracy = metrics[f"accuracy{suffix}"] = ours[f"accuracy{suffix}"]
        if baseline and method != "source_only":
            metrics[f"ant{suffix}"] = accuracy - baseline[f"accuracy{suffix}"]
        if alone and all(value is not None for value in alone.values()):
            blended = ours["accuracy_by_domain"]
            metrics[f"rnt{suffix}"] = relative_negative_transfer(blended, alone, sizes)
    if ours.get("fell_back"):
        metrics["fell_back"] = 1
    if cell.source_only is None:
        return {OWN_BASELINE: {m: baseline[m] for m in METRICS if m in baseline}, method: metrics}
    if ours.get("mixed_style") is False:
        method += " without style mixing"
    return {method: metrics}
