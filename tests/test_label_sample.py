"""The sample that a user labels, and the intervals that it gives."""

import json

import numpy as np
import pytest
from scipy.stats import binomtest
from support import read_rows

from amean_tf.data.catalogue import demo
from amean_tf.evaluation.intervals import accuracy_estimate, estimates
from amean_tf.evaluation.label_sample import stratified_order
from amean_tf.files import write_csv


@pytest.mark.parametrize("labelled", [20, 100, 400])
@pytest.mark.parametrize(
    ("sizes", "accuracies", "before"),
    [
        ((5000,), (0.7,), (0.7,)),
        ((3000, 1500, 500), (0.95, 0.8, 0.3), (0.9, 0.5, 0.35)),
        ((4850, 150), (0.995, 0.5), (0.98, 0.1)),
    ],
)
def test_the_intervals_cover_the_truth_19_times_in_20(sizes, accuracies, before, labelled):
    random, groups = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    difficulty = random.random(len(groups))
    right = difficulty < np.take(accuracies, groups)
    baseline = (difficulty + random.normal(0, 0.02, len(groups))) % 1 < np.take(before, groups)
    truth = {
        "accuracy": right.mean(),
        "source_only": baseline.mean(),
        "gain": right.mean() - baseline.mean(),
    }
    covered, widths = [], []
    for _ in range(400):
        rows = stratified_order(groups, random)[:labelled]
        marks = ([m[rows[groups[rows] == g]] for g in range(len(sizes))] for m in (right, baseline))
        found = estimates(*marks, sizes)
        covered.append([found[n].low <= 100 * value <= found[n].high for n, value in truth.items()])
        widths.append(found["accuracy"].high - found["accuracy"].low)
    assert np.mean(covered, axis=0).min() >= 0.93
    assert np.mean(widths) < 200 / np.sqrt(labelled)


def test_they_also_cover_it_when_a_small_domain_weighs_as_much_as_large_ones():
    random, sizes = np.random.default_rng(0), (1000, 1000, 1000, 1000, 50)
    accuracies, flips, covered = (0.98,) * 4 + (0.5,), (0.0,) * 4 + (0.3,), []
    for _ in range(600):
        right = [random.random(n) < p for n, p in zip(sizes, accuracies, strict=True)]
        before = [r ^ (random.random(len(r)) < p) for r, p in zip(right, flips, strict=True)]
        accuracy, _, gain = estimates(right, before, [1] * 5).values()
        covered.append([accuracy.low <= 88.4 <= accuracy.high, gain.low <= 0 <= gain.high])
    assert np.mean(covered, axis=0).min() >= 0.93


def test_one_stratum_gives_the_exact_binomial_interval_and_an_unlabelled_one_widens_it():
    marks, exact = np.arange(50) < 41, binomtest(41, 50).proportion_ci()
    assert accuracy_estimate([marks], [1]) == pytest.approx((82, 100 * exact.low, 100 * exact.high))
    assert accuracy_estimate([marks, marks[:0]], [3, 1]) == pytest.approx(
        (82, 75 * exact.low, 75 * exact.high + 25)
    )


def test_every_beginning_of_the_sample_is_in_proportion():
    groups = np.repeat([0, 1, 2], [700, 270, 30])
    order = stratified_order(groups, np.random.default_rng(0))
    assert set(groups[order[:3]]) == {0, 1, 2}
    for count in (50, 100, 333):
        assert (
            np.abs(np.bincount(groups[order[:count]]) - np.bincount(groups) * count / 1000).max()
            < 2
        )


def test_evaluate_reads_a_partly_labelled_sample_back(finished_run, amean, tmp_path):
    folder, names = finished_run.folder, ["paper", "photo", "fog", "sign"]
    run, rows = f"--run_dir={folder.path}", read_rows(folder.to_label)
    status, _, error = amean("evaluate", run, f"--eval_data={folder.to_label}")
    assert len(rows) == 400 and status == 2 and "no labels yet" in error

    parts = [train for train, _ in demo.load(None, names)]
    truth = {item: label for p in parts for item, label in zip(p.items, p.labels, strict=True)}
    filled = [(row["path"], truth[row["path"]] if n < 150 else "") for n, row in enumerate(rows)]
    write_csv(tmp_path / "mine.csv", ("path", "label"), filled)
    status, output, _ = amean(
        "evaluate", run, f"--eval_data={tmp_path}/mine.csv", f"--output={tmp_path}/s"
    )
    scores = json.loads((tmp_path / "s").read_text())
    actual = 100 * np.mean(
        np.equal(finished_run.predict([p.images for p in parts]), [*truth.values()])
    )
    assert status == 0 and scores["labelled"] == 150 and "Adapting" in output
    assert scores["accuracy_interval"][0] < actual < scores["accuracy_interval"][1]
    assert scores["gain"] == pytest.approx(scores["accuracy"] - scores["source_only"]["accuracy"])

    write_csv(tmp_path / "mine.csv", ("path", "label"), filled[::2])
    assert (
        "were skipped"
        in amean("evaluate", run, f"--eval_data={tmp_path}/mine.csv", f"--output={tmp_path}/s")[1]
    )
    assert np.ptp(json.loads((tmp_path / "s").read_text())["accuracy_interval"]) > 45

    write_csv(tmp_path / "mine.csv", ("path", "label"), [(rows[0]["path"], "seven")])
    assert "lacks: seven" in amean("evaluate", run, f"--eval_data={tmp_path}/mine.csv")[2]
