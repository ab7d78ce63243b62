"""Kills, signals, damage, a full disk and a second process, each provoked for real."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor

import kills
import numpy as np
import pytest
import tensorflow as tf
from processes import LAUNCH, finish, start, wait_for
from support import ROOT, small_inputs, small_run

from amean_tf.data import rows
from amean_tf.downloads import fetch
from amean_tf.errors import AmeanError
from amean_tf.files import STAGING_PREFIX, read_arrays, read_json, write_json
from amean_tf.training import callbacks
from amean_tf.training.repeatable import ordered_sums
from amean_tf.training.run_folder import FORMAT_VERSION, RunFolder

PLAIN = {"method": "source_only", "steps": 10}


def test_a_run_ends_bit_identical_after_signals_and_kills(tiny_flags, amean, tmp_path):
    flags, whole, broken = [*tiny_flags, "--steps=100"], tmp_path / "whole", tmp_path / "broken"
    finish(start(flags, whole))

    process = start(flags, broken)
    assert wait_for(process, lambda: kills.newest(broken))
    process.send_signal(signal.SIGSTOP)
    status, _, error = amean("run", *flags, f"--run_dir={broken}")
    assert status == 2 and "Another process" in error
    process.send_signal(signal.SIGTERM)
    process.send_signal(signal.SIGCONT)
    output, _ = process.communicate()
    assert process.returncode == 143 and f"Saved step {kills.newest(broken)}." in output
    for moment in ("refit", "checkpoint", "export"):
        kills.kill(start(flags, broken), broken, moment, [20, 45, 70], 0.1)
    assert "Resuming from step 100" in finish(start(flags, broken))
    assert not kills.differences(whole, broken) and not list(broken.rglob(f"{STAGING_PREFIX}*"))


def test_ctrl_c_saves_the_step_that_it_interrupts(tmp_path, monkeypatch):
    def press(self, step, logs):
        if step == 2:
            os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(callbacks.Progress, "on_train_batch_end", press)
    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        small_run(tmp_path, method="source_only", steps=1000)
    assert kills.newest(tmp_path) == 3
    assert signal.getsignal(signal.SIGINT) is handler


def test_no_sum_of_gradients_is_left_to_the_order_of_threads():
    def gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.sin(x) + tf.cos(x) + tf.exp(x)
        return tape.gradient(y, x)

    def kinds():
        graph = tf.function(gradient, autograph=False).get_concrete_function(tf.ones(2)).graph
        return {operation.type for operation in graph.get_operations()}

    assert "AddN" in kinds()
    with ordered_sums():
        assert "AddN" not in kinds()


@pytest.fixture(scope="module")
def unfinished(tmp_path_factory):
    folder = small_run(tmp_path_factory.mktemp("unfinished"), **PLAIN).folder
    folder.results.unlink()
    return folder


@pytest.mark.parametrize("damage", ["cut short", "one bit"])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(damage, unfinished, tmp_path, capsys):
    folder = RunFolder(shutil.copytree(unfinished.path, tmp_path / "run"))
    content = bytearray(folder.checkpoint(10).read_bytes())
    content[len(content) // 2] ^= 1
    folder.checkpoint(10).write_bytes(content if damage == "one bit" else content[:999])
    small_run(folder.path, **PLAIN)
    output = capsys.readouterr().out
    assert "is damaged. Going back to the one before" in output and "from step 9." in output
    assert not kills.differences(unfinished.path, folder.path)


def test_a_file_that_cannot_grow_gives_a_clear_error_and_loses_nothing(unfinished, tmp_path):
    folder = RunFolder(shutil.copytree(unfinished.path, tmp_path / "run"))
    limits, before = resource.getrlimit(resource.RLIMIT_FSIZE), folder.trained.read_bytes()
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        with pytest.raises(AmeanError, match="could not be written: File too large"):
            small_run(folder.path, **PLAIN)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert folder.trained.read_bytes() == before and not folder.results.exists()


def test_a_full_disk_gives_a_clear_error_and_keeps_the_checkpoints(tiny_flags, tmp_path):
    """The disk is a small private one, with room for the checkpoints and not for the model."""
    (disk := tmp_path / "disk").mkdir()
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size=1500k tmpfs {disk}"
    if not shutil.which("unshare") or subprocess.run([*private, mount]).returncode:
        pytest.skip("needs a private mount")
    script = f'{mount} && "$@"; status=$?; cp -r {disk}/run {tmp_path}; exit $status'
    flags = [*tiny_flags, "--method=source_only", "--steps=2", "--optimizer=sgd", "--momentum=0"]
    command = [sys.executable, LAUNCH, *flags, f"--run_dir={disk}/run"]
    done = subprocess.run([*private, script, "sh", *command], capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "could not be written: No space left on device" in done.stderr
    assert read_arrays(RunFolder(tmp_path / "run").checkpoint(2))["step"] == 2
    assert not (tmp_path / "run" / "saved_model").exists()


def test_two_downloads_at_once_fetch_one_whole_file_and_clear_a_killed_one(server, tmp_path):
    download = server.offer("data.bin", b"the right bytes")
    (tmp_path / f"{STAGING_PREFIX}killed").mkdir()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: fetch([download], tmp_path), range(2)))
    assert [path.name for path in tmp_path.iterdir() if path.name != ".lock"] == ["data.bin"]
    assert (tmp_path / "data.bin").read_bytes() == b"the right bytes"


@pytest.mark.parametrize("method", ["amean", "amean_plus"])
def test_rows_on_disk_train_the_same_model_as_rows_in_memory(method, tmp_path, monkeypatch):
    in_memory = small_run(tmp_path / "memory", method=method, augment="none")
    monkeypatch.setattr(rows, "MOST_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(rows, "CHUNK_BYTES", 2**16)
    assert isinstance(in_memory.backbone.encode(small_inputs().source.images).rows, rows.DiskRows)
    on_disk = small_run(tmp_path / "disk", method=method, augment="none")
    assert not kills.differences(in_memory.folder.path, on_disk.folder.path)
    assert on_disk.scores["accuracy"] == in_memory.scores["accuracy"]


def test_rows_are_reordered_across_parts_and_chunks(monkeypatch):
    monkeypatch.setattr(rows, "MOST_BYTES_IN_MEMORY", 100)
    monkeypatch.setattr(rows, "CHUNK_BYTES", 50)
    whole, order = np.arange(60.0).reshape(20, 3), np.random.default_rng(0).permutation(20)
    parts = [rows.collect(np.split(whole[:16], 4), 16), whole[16:]]
    np.testing.assert_array_equal(rows.reordered(parts, order)[:], whole[order])


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_run_of_each_format_opens_whole(version, tiny_flags, amean, tmp_path):
    with tarfile.open(ROOT / "tests" / "stored" / f"format{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder, data = RunFolder(tmp_path / "run"), tiny_flags[:2]
    run, stored = f"--run_dir={folder.path}", read_json(folder.results)
    scored = f"--eval_data={tiny_flags[1].partition('=')[2]}"

    assert f"{stored['accuracy']:.1f}%" in amean("evaluate", run, scored)[1]
    assert amean("export", run, f"--output={tmp_path}/model.keras")[0] == 0
    folder.results.unlink()
    assert "Resuming" in amean("run", f"--flagfile={folder.flags}", *data, run)[1]
    assert read_json(folder.results)["accuracy"] == stored["accuracy"]

    write_json(folder.data, {**read_json(folder.data), "format_version": FORMAT_VERSION + 1})
    status, _, error = amean("evaluate", run, scored)
    assert status == 2 and f"format version {FORMAT_VERSION + 1}" in error
