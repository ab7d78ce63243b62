"""Gathers the sections of a run's report."""

import shlex
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from amean_tf.config import Config
from amean_tf.data.readers import IN_MEMORY
from amean_tf.data.resizing import resized
from amean_tf.data.rows import Rows, chunks_of
from amean_tf.discovery.descriptors import unit_vectors
from amean_tf.evaluation.findings import Findings
from amean_tf.evaluation.summary import commonest, score_rows
from amean_tf.networks.network import Network
from amean_tf.report import charts
from amean_tf.report.page import colour, galleries, pictures, write_page
from amean_tf.report.verdict import verdict
from amean_tf.training.run_folder import RunFolder

SOURCE_COLOUR = "#9a9a9a"
MAPPED = {"source": 150, "target": 450}
DOUBTFUL_IMAGES = 18
MOST_CLASSES_IN_A_MIX = 10
MOST_CLASSES_IN_A_MATRIX = 70
MOST_MISTAKES = 8


def write_run_report(
    folder: RunFolder, config: Config, findings: Findings, results: Mapping[str, Any]
) -> None:
    names = [str(name) for name in findings.task.training.class_names]
    headline, paragraphs = verdict(findings, results)
    domains = galleries(findings.task.target_set, findings.groups)
    for domain in domains:
        mix = dict(zip(names, findings.class_mix(domain["id"]), strict=True))
        fits = len(mix) <= MOST_CLASSES_IN_A_MIX
        domain["mix"] = list(mix.items()) if fits else commonest(mix, MOST_CLASSES_IN_A_MIX)
    write_page(
        folder.report,
        "run.html",
        config=config,
        results=results,
        headline=headline,
        paragraphs=paragraphs,
        classes=len(names),
        longest_name=max(map(len, names)),
        target_size=len(findings.groups),
        discovered=findings.clusters is not None,
        domains=domains,
        source_colour=SOURCE_COLOUR,
        maps=_feature_maps(findings),
        scores=score_rows(results),
        confusion=_confusion(findings, names),
        doubtful=_doubtful(findings, names),
        curves=_curves(folder.stored("curves")),
        run_dir=shlex.quote(str(folder.path)),
        from_python=IN_MEMORY in (config.source_data, *config.target_data),
        flags=folder.flags.read_text(encoding="utf-8"),
    )


def _feature_maps(findings: Findings) -> list[tuple[str, str]]:
    data = findings.task.training
    halves = [
        (rows, np.arange(min(len(rows), MAPPED[name])))
        for name, rows in (("source", data.source.rows), ("target", data.target))
    ]
    colours = [SOURCE_COLOUR] * len(halves[0][1]) + [
        colour(g) for g in findings.groups[halves[1][1]]
    ]

    def vectors(network: Network | None, rows: Rows) -> np.ndarray:
        if network is not None:
            # The features alone are an early layer of a digit network, where classes are faint.
            return np.hstack([normalize(part) for part in network.infer(rows)])
        if rows.dtype != np.uint8:
            return unit_vectors(rows)
        return resized(rows[:], 16).reshape(len(rows), -1).astype(np.float32)

    def drawn(network: Network | None) -> str:
        parts = [vectors(network, chunk) for half in halves for chunk in chunks_of(*half)]
        return charts.feature_map(np.concatenate(parts), colours)

    untrained = "the pixels" if data.target.dtype == np.uint8 else "the backbone's features"
    before = untrained if findings.baseline is None else "the source-only model"
    maps = [(f"Before: {before}", findings.baseline), ("After: this run's model", findings.network)]
    return [(caption, uri) for caption, network in maps if (uri := drawn(network))]


def _confusion(findings: Findings, names: list[str]) -> dict[str, Any]:
    if not findings.exam.by_domain:
        return {}
    answers = np.hstack([np.stack(pair) for pair in findings.exam.by_domain.values()])
    totals = np.bincount(answers[0], minlength=len(names))
    (truths, guesses), counts = np.unique(answers, axis=1, return_counts=True)
    by_count = np.argsort(-counts, kind="stable")
    worst = by_count[truths[by_count] != guesses[by_count]][:MOST_MISTAKES]
    mistakes = [(names[truths[n]], names[guesses[n]], counts[n], totals[truths[n]]) for n in worst]
    rows = []
    if len(names) <= MOST_CLASSES_IN_A_MATRIX:
        shares = np.zeros((len(names), len(names)))
        shares[truths, guesses] = 100 * counts / totals[truths]
        rows = list(zip(names, shares, strict=True))
    return {"names": names, "rows": rows, "mistakes": mistakes}


def _doubtful(findings: Findings, names: list[str]) -> list[dict[str, Any]]:
    probabilities = findings.probabilities
    least = np.argsort(probabilities.max(axis=1), kind="stable")[:DOUBTFUL_IMAGES]
    shown = pictures(findings.task.target_set, findings.surveyed[least])
    return [
        {**picture, "guesses": [(names[c], 100 * row[c]) for c in np.argsort(-row)[:2]]}
        for picture, row in zip(shown, probabilities[least], strict=True)
    ]


def _curves(stored: Mapping[str, np.ndarray]) -> list[dict[str, Any]]:
    panels = []
    for caption, starts in (
        ("Losses", ("loss/",)),
        ("Percent right, on a sample", ("accuracy_by_domain/", "accuracy/source_validation")),
    ):
        if tags := [tag for tag in stored if tag.startswith(starts)]:
            legend = [(colour(n), tag.partition("/")[2]) for n, tag in enumerate(tags)]
            uri = charts.curves([(colour(n), stored[tag]) for n, tag in enumerate(tags)])
            panels.append({"caption": caption, "legend": legend, "uri": uri})
    return panels
