"""Two real worker processes on loopback."""

import json

import pytest
from processes import finish, start_workers, wait_for

from amean_tf.errors import UserError
from amean_tf.files import read_json
from amean_tf.training.cluster import worker_count


def test_two_workers_survive_a_kill_and_only_the_chief_writes(tiny_flags, tmp_path):
    flags, folders = [*tiny_flags, "--steps=150"], [tmp_path / "chief", tmp_path / "other"]
    chief, other = start_workers(flags, folders)
    try:
        assert wait_for(chief, lambda: list(folders[0].glob("checkpoints/*45.npz")))
        other.kill()
        output, _ = chief.communicate(timeout=200)
    finally:
        for worker in (chief, other):
            worker.kill()
    assert chief.returncode == 1 and "Lost contact" in output and "Traceback" not in output

    outputs = [finish(worker, 300) for worker in start_workers(flags, folders)]
    assert all("Resuming from step" in output for output in outputs)
    assert "This worker has finished" in outputs[1] and not folders[1].exists()
    assert "--replicas=2" in (folders[0] / "flags.cfg").read_text()
    assert read_json(folders[0] / "results.json")["accuracy"] > 90


@pytest.mark.parametrize(
    "described",
    [
        "{not json",
        json.dumps({"cluster": {"worker": ["a:1", "b:1"]}}),
        json.dumps({"cluster": {"worker": ["a:1", "b:1"]}, "task": {"type": "worker", "index": 2}}),
        json.dumps({"cluster": {"worker": ["a:1", "a:1"]}, "task": {"type": "worker", "index": 0}}),
        json.dumps({"cluster": {"worker": ["a", "b"]}, "task": {"type": "worker", "index": 0}}),
    ],
)
def test_a_mistaken_tf_config_is_refused(described, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", described)
    with pytest.raises(UserError, match="TF_CONFIG must list each worker once"):
        worker_count()
