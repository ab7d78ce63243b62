import json
import signal
import subprocess
import sys
import time

import pytest
from support import ROOT, read_rows

from amean_tf.cli import sweep
from amean_tf.evaluation.transfer import (
    absolute_negative_transfer,
    blended_accuracy,
    relative_negative_transfer,
)
from amean_tf.files import only_writer
from amean_tf.flagfiles import as_arguments, flagfile_text, parse, setting_flags
from amean_tf.presets import resolve
from amean_tf.sweep import running
from amean_tf.sweep.finished import is_current_here
from amean_tf.sweep.planning import Run, distinct_runs, plan
from amean_tf.sweep.scoring import Figure
from amean_tf.sweep.tables import write_tables
from amean_tf.training.run_folder import RunFolder

SOURCE_ONLY = (36.6, 57.3, 67.1, 74.9, 36.9, 54.6)


@pytest.mark.parametrize(
    ("accuracies", "printed"),
    [
        ((52.5, 58.9, 46.4, 67.0, 34.8, 51.9), (0, 0, -20.7, -7.9, -2.1, -2.7)),
        ((38.8, 53.5, 55.1, 65.8, 27.0, 48.0), (0, -3.8, -12.0, -9.1, -9.9, -6.6)),
    ],
    ids=["adda", "dan"],
)
def test_ant_gives_the_negative_entries_of_table_7(accuracies, printed):
    assert [*map(absolute_negative_transfer, accuracies, SOURCE_ONLY)] == pytest.approx(printed)
    gains = [ours - theirs for ours, theirs in zip(accuracies[:5], SOURCE_ONLY, strict=False)]
    assert Figure("", (), "Mean", "ant_ew", gains, None).mean == pytest.approx(printed[5], abs=0.1)


def test_rnt_of_a_case_worked_by_hand():
    blended, alone, sizes = {"a": 80, "b": 50}, {"b": 70, "a": 84}, {"a": 300, "b": 100}
    assert relative_negative_transfer(blended, alone) == (-4 - 20) / 2
    assert relative_negative_transfer(blended, alone, sizes) == 0.75 * -4 + 0.25 * -20
    weights = {"dslr": 0.121, "webcam": 0.193}
    assert blended_accuracy({"dslr": 90, "webcam": 60}, weights) == pytest.approx(71.56, abs=0.01)


def planned(*arguments):
    return plan(*sweep._settings(parse(sweep.define_flags(), arguments)))


def test_a_sweep_plans_its_own_baselines_and_single_target_runs():
    cells = planned("--dataset=office31", "--methods=amean,dan", "--k=2,3", "--steps=5")
    assert [(c.run.settings["method"], c.varied) for c in cells] == [
        ("source_only", ()), ("amean", (("k", 2),)), ("amean", (("k", 3),)), ("dan", ()),
    ]  # fmt: skip
    singles = [run.settings for run in distinct_runs(cells) if "targets" in run.settings]
    assert [(s["method"], s["targets"], s.get("k")) for s in singles] == [
        ("amean", ("dslr",), 1), ("amean", ("webcam",), 1),
        ("dan", ("dslr",), None), ("dan", ("webcam",), None),
    ]  # fmt: skip
    for run in distinct_runs(cells):
        assert parse(setting_flags(), as_arguments(run.settings)) == run.settings


@pytest.mark.parametrize("preset", sorted(ROOT.glob("flags/tables/*.cfg")), ids=lambda p: p.stem)
def test_each_tables_preset_plans_runs_that_have_published_figures(
    preset, amean, tmp_path, pretend
):
    status, output, _ = amean("sweep", f"--flagfile={preset}", f"--run_dir={tmp_path}")
    rows = read_rows(tmp_path / f"{preset.stem}.csv")
    assert status == 0 and "failed" not in output
    rows_of = {(row["method"], row["settings"]) for row in rows if row["method"] != "source_only"}
    assert rows_of and rows_of <= {(r["method"], r["settings"]) for r in rows if r["published"]}


@pytest.fixture
def pretend(monkeypatch):
    """Stands in for training: a run scores 50, plus its seed, 10 for amean and 4 for one target."""
    from amean_tf.data.catalogue import CATALOGUE

    def run_all(runs, folder):
        for run in runs:
            given = run.settings
            others = tuple(d for d in CATALOGUE[given["dataset"]].domains if d != given["source"])
            config = resolve({"backbone": "1", "targets": others, **given})
            value = 50 + config.seed + 10 * (config.method == "amean") + 4 * ("targets" in given)
            scores = {
                "accuracy": value,
                "accuracy_ew": value,
                "accuracy_by_domain": dict.fromkeys(config.targets, value),
                "images_by_domain": dict.fromkeys(config.targets, 9),
            }
            (folder / run.name).mkdir()
            (folder / run.name / "flags.cfg").write_text(flagfile_text(config))
            (folder / run.name / "results.json").write_text(json.dumps(scores))
        return {}

    monkeypatch.setattr(running, "run_all", run_all)


def test_shards_make_up_the_whole_and_the_tables_hold_mean_spread_and_published(
    amean, tmp_path, pretend
):
    flags = "sweep", "--dataset=digit5", "--methods=amean", "--sources=all", "--seeds=0,2"
    assert "30 of the 60 runs" in amean(*flags, f"--run_dir={tmp_path}", "--shard=1/2")[1]
    assert "not finished" not in amean(*flags, f"--run_dir={tmp_path}", "--shard=2/2")[1]
    markdown = (tmp_path / "results.md").read_text()
    assert "| Method | mnist | mnistm | svhn | synth | usps | Mean |" in markdown
    assert "| amean | 61.0 ± 1.4 (61.2) |" in markdown and "61.0 ± 1.4 (63.2) |\n" in markdown
    assert r"source\_only & 51.0 $\pm$ 1.4 (36.6) &" in (tmp_path / "results.tex").read_text()
    rows = read_rows(tmp_path / "results.csv")
    ours = {r["metric"]: r["mean"] for r in rows if (r["method"], r["source"]) == ("amean", "Mean")}
    assert (ours["ant"], ours["rnt"], ours["rnt_ew"]) == ("0.000", "-4.000", "-4.000")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--methods=adda"], {"accuracy_ew": "46.4", "ant_ew": "-20.7"}),
        (["--k=4", "--beta=0"], {"accuracy_ew": "67.2", "ant_ew": "0.0"}),
        (["--k=3"], {}),
        (["--backbone=2", "--k=4"], {"accuracy_ew": "77.9", "ant_ew": "0.0"}),
        (
            ["--sources=svhn,usps", "--targets=mnist,mnistm,svhn,synth"],
            {"accuracy_ew": "47.5", "ant_ew": "0.0"},
        ),
    ],
    ids=["plain", "defaults", "another setting", "a default with an ablation", "one whole blend"],
)
def test_a_published_figure_stands_only_beside_its_own_settings(
    flags, expected, amean, tmp_path, pretend
):
    amean("sweep", "--dataset=digit5", "--sources=svhn", "--nornt", *flags, f"--run_dir={tmp_path}")
    rows = [r for r in read_rows(tmp_path / "results.csv") if r["method"] != "source_only"]
    found = [(row["metric"], row["published"]) for row in rows if row["published"]]
    assert rows and found == list(expected.items())


def test_a_run_from_other_presets_is_left_out_and_a_fallback_is_named(amean, tmp_path, pretend):
    flags = "sweep", "--dataset=digit5", "--seeds=0,1,2", "--nornt", f"--run_dir={tmp_path}"
    amean(*flags)
    stale, collapsed, _ = map(RunFolder, sorted(tmp_path.glob("mnist-amean-*")))
    stale.flags.write_text(stale.flags.read_text().replace("--gamma=0.1", "--gamma=0.2"))
    collapsed.results.write_text(
        collapsed.results.read_text().replace("{", '{"fell_back": true, ', 1)
    )
    output = amean(*flags, "--notrain")[1]
    assert "| amean, fell back in 1 of 2 runs | 61.5 ± 0.7, 2 of 3 seeds (61.2) |" in output
    assert "1 of the 6 runs have not finished" in output


@pytest.mark.parametrize(("mixed", "row"), [(True, "mcda"), (False, "mcda without style mixing")])
def test_mcdas_row_says_if_it_mixed_no_style(mixed, row, amean, tmp_path, pretend):
    flags = "sweep", "--dataset=digit5", "--methods=mcda", "--nornt", f"--run_dir={tmp_path}"
    amean(*flags)
    (results,) = tmp_path.glob("mnist-mcda-*/results.json")
    results.write_text(json.dumps(json.loads(results.read_text()) | {"mixed_style": mixed}))
    assert f"| {row} | 50.0 |" in amean(*flags, "--notrain")[1]


def test_a_data_dir_given_with_a_tilde_is_the_same_folder(tmp_path, pretend, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    data = str(tmp_path / "data")
    settings = {"dataset": "digit5", "source": "mnist", "method": "source_only", "seed": 0}
    running.run_all([Run({**settings, "data_dir": data})], tmp_path)
    assert is_current_here(Run({**settings, "data_dir": "~/data"}), tmp_path)
    assert not is_current_here(Run({**settings, "data_dir": "~/other"}), tmp_path)


def test_a_figure_that_rounds_to_zero_has_no_sign(tmp_path):
    figure = Figure("amean", (), "mnist", "rnt_ew", [-0.0001], None)
    markdown, table, _ = write_tables([figure], 1, tmp_path / "results")
    assert "| amean | 0.0 |" in markdown.read_text() and read_rows(table)[0]["mean"] == "0.000"


def test_a_varied_number_is_plotted(amean, tmp_path, pretend):
    assert (
        amean("sweep", "--dataset=digit5", "--k=2,3,4", "--nornt", f"--run_dir={tmp_path}")[0] == 0
    )
    assert "amean (mnist)" in (tmp_path / "results-k.svg").read_text()


def test_a_real_sweep_passes_a_failure_skips_what_is_done_and_resumes(tiny_flags, amean, tmp_path):
    flags = [
        "sweep", *tiny_flags, "--methods=source_only", "--steps=10",
        "--optimizer=sgd", "--learning_rate=1e30,0.01", f"--run_dir={tmp_path}",
    ]  # fmt: skip
    status, output, error = amean(*flags)
    assert status == 1 and "diverged" in error and "| source_only learning_rate=0.01 |" in output
    flags[-2] = "--learning_rate=0.01"
    assert "already finished" in amean(*flags)[1]
    (results,) = tmp_path.glob("*/results.json")
    results.unlink()
    assert amean(*flags)[0] == 0
    assert "Resuming" in (tmp_path / "logs" / f"{results.parent.name}.log").read_text()
    outputs = [results.with_name("saved_model"), results.with_name("report.html")]
    assert not any(path.exists() for path in outputs)
    assert amean(*flags, "--noscores_only")[0] == 0 and all(path.exists() for path in outputs)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=lambda n: n.name)
def test_the_end_of_a_sweep_saves_its_run_and_starts_no_other(number, tiny_flags, tmp_path):
    flags = *tiny_flags, "--methods=source_only", "--seeds=0,1", "--steps=1000000"
    command = [sys.executable, ROOT / "launch/sweep.py", *flags, f"--run_dir={tmp_path}"]
    with subprocess.Popen(command) as process:
        while not any("Training:" in log.read_text() for log in tmp_path.glob("logs/*")):
            assert process.poll() is None
            time.sleep(0.1)
        # The bar is drawn just before the run takes over the signals.
        time.sleep(1)
        process.send_signal(number)
    (run,) = tmp_path.glob("source_only-*")
    with only_writer(run, wait=True):
        assert "s0" in run.name and RunFolder(run).checkpoints()
