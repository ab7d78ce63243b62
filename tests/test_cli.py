import subprocess
import sys

import pytest
from support import ROOT

from amean_tf.cli.main import COMMANDS
from amean_tf.config import FIELDS
from amean_tf.flagfiles import parse, setting_flags
from amean_tf.presets import preset, resolve

OWN_FLAGS = (
    *("flagfile", "images", "output", "top_k", "format"),
    *("methods", "sources", "seeds", "shard", "table", "rnt", "train"),
)


def launch(command, *arguments, cwd=None):
    script = [sys.executable, "-X", "importtime", ROOT / "launch" / f"{command}.py"]
    return subprocess.run([*script, *arguments], capture_output=True, text=True, cwd=cwd)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_lists_our_flags_without_heavy_imports(command):
    done = launch(command, "--help")
    listed = {line.split()[0][2:] for line in done.stdout.splitlines() if line.startswith("  --")}
    assert done.returncode == 0 and "run_dir" in listed
    assert listed <= {*FIELDS, *OWN_FLAGS}
    assert "numpy" not in done.stderr and "tensorflow" not in done.stderr


def test_the_demo_prints_a_bar_and_a_table_and_no_noise(tmp_path):
    done = launch("run", "--steps=3", "--method=revgrad", "--replicas=2", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    lines = [line for line in done.stderr.splitlines() if line and "import time:" not in line]
    assert lines and all(line.startswith("Training:") for line in lines), lines
    (folder,) = (tmp_path / "runs").iterdir()
    assert "Mean of domains" in done.stdout and f"runs/{folder.name}/saved_model" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["run", "--stpes=3"], "Did you mean: steps"),
        (["run", "--steps=many"], "--steps=many"),
        (["run", "--steps=0"], "--steps must be a number of at least 1"),
        (["run", "--beta=nan"], "--beta must be"),
        (["run", "--method=revgard"], "Did you mean revgrad?"),
        (["run", "--backbone=resnet"], "Did you mean resnet50"),
        (["run", "--dataset=digit5", "--source=minst"], "Did you mean mnist"),
        (["run", "--dataset=digit5", "--data_dir=tets"], "Did you mean tests?"),
        (["run", "--targets=chalk"], "--targets of demo cannot be 'chalk'"),
        (["run", "--finetune=last"], "not pretrained"),
        (["run", "--backbone=dinov2", "--augment=standard"], "needs --finetune=all"),
        (["run", "--source_data=tests"], "Give both"),
        (["run", "--dataset=pacs", "--source_data=tests"], "--dataset is for built-in"),
        (["run", "--flagfile=nowhere.cfg"], "nowhere.cfg"),
        (["run", "digit5"], "'digit5' is not a flag"),
        (["predict", "--images=x"], "--run_dir is required"),
        (["evaluate", "--run_dir=tests", "--eval_data=x"], "not a run folder"),
        (["run", "--k=many"], "--k must be a whole number or auto"),
        (["run", "--augmentations=wrap"], "Did you mean warp"),
        (["run", "--backbone=resnet50", "--method=gta"], "cannot draw photos"),
        (["run", "--image_size=5000"], "at most 2048"),
        (["sweep", "--run_dir=x", "--methods=dan,jna"], "Did you mean jan"),
        (["sweep", "--run_dir=x", "--shard=0/2"], "--shard must be I/N"),
        (["sweep", "--run_dir=x", "--sources=chlak"], "Did you mean chalk"),
        (["discover", "--target_data=x", "--run_dir=tests"], "holds other files"),
        (["rnu"], "Did you mean run?"),
    ],
)
def test_a_mistake_gives_status_2_and_one_line(arguments, expected, amean, monkeypatch):
    monkeypatch.chdir(ROOT)
    status, _, error = amean(*arguments)
    assert status == 2 and expected in error and error.count("\n") == 1


@pytest.mark.parametrize(
    ("name", "table_4"),
    [
        ("alexnet", (32, 0.1, 0.01, "constant", 0.01, 0.01, 2000)),
        ("resnet50", (32, 1, 1, "linear", 0.1, 0, 2000)),
        ("backbone1", (128, 1, 0.1, "constant", 0, 0, 20_000)),
        ("backbone2", (100, 1, 1, "linear", 0.01, 0.01, 10_000)),
    ],
)
def test_the_presets_are_table_4(name, table_4):
    c = resolve({**preset(name), "dataset": "digit5"})
    interval = (200_000 if name.startswith("backbone") else c.steps) // c.refits
    assert (
        c.batch_size,
        c.lambda_st,
        c.gamma,
        c.gamma_schedule,
        c.beta,
        c.rho,
        interval,
    ) == table_4


def test_a_typed_flag_replaces_the_flag_files(tmp_path):
    (tmp_path / "f").write_text("--target_data=old\n--target_data=b\n--seed=1\n--k=2\n")
    typed = ["--seed=5", "--flagfile", f"{tmp_path}/f", "--target_data", "a", "--target_data=b"]
    assert parse(setting_flags(), typed) == {"target_data": ("a", "b"), "seed": 5, "k": 2}
