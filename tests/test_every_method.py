import shutil

import numpy as np
import pytest
from support import METHODS, small_inputs, small_run

from amean_tf import job
from amean_tf.discovery import meta_learner
from amean_tf.files import read_arrays
from amean_tf.serving.predictor import Predictor
from amean_tf.teaching import teacher
from amean_tf.training import checkpoints


@pytest.mark.parametrize("name", METHODS)
def test_it_trains_on_two_replicas_resumes_exactly_and_exports(name, tmp_path, monkeypatch, capsys):
    """Step 4 of 10 comes before a change of phase and before a refit."""
    monkeypatch.setattr(meta_learner, "LEAST_STEPS_BETWEEN_FITS", 3)
    monkeypatch.setattr(teacher, "LEAST_STEPS_A_ROUND", 2)
    monkeypatch.setattr(checkpoints, "KEPT", 10)
    settings = {**METHODS[name], "steps": 10, "replicas": 2, "augment": "none", "gta_width": 2}
    with monkeypatch.context() as unpublished:
        unpublished.setattr(job, "publish", lambda *arguments: None)
        whole = small_run(tmp_path / "whole", **settings).folder
    first, last = (read_arrays(whole.checkpoint(step)) for step in (1, 10))
    assert np.abs(last["method/1"] - first["method/1"]).max() > 0

    broken = shutil.copytree(whole.path, tmp_path / "broken")
    for path in sorted(broken.glob("checkpoints/*"))[4:]:
        path.unlink()
    resumed = small_run(broken, **settings)

    assert "Resuming from step 4." in capsys.readouterr().out
    again = read_arrays(resumed.folder.checkpoint(10))
    for key in (key for key in last if "seconds" not in key):
        np.testing.assert_array_equal(again[key], last[key], err_msg=key)
    dark = small_inputs().targets[0]
    right = Predictor(resumed.folder).classes(dark)[0] == dark.labels
    assert 100 * right.mean() == pytest.approx(resumed.scores["accuracy_by_domain"]["dark"])
