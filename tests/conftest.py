import os
from pathlib import Path

import pytest

from amean_tf.runtime import import_tensorflow

import_tensorflow()

from amean_tf.training.strategy import new_strategy  # noqa: E402

# Logical devices must exist before the first op of any test.
new_strategy(2)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("AMEAN_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the benchmark data in ../shared/data or $AMEAN_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """A short AMEAN run on the demo, trained far enough to tell classes apart."""
    from amean_tf.api import run

    folder = tmp_path_factory.mktemp("finished") / "run"
    settings = {"steps": 60, "batch_size": 32, "meta_steps": 4, "learning_rate": 0.005}
    return run({**settings, "run_dir": str(folder), "precision": "float32"})


@pytest.fixture
def amean(capsys):
    """Runs the command in this process, and returns its status, output and errors."""
    from amean_tf.cli.main import main

    def call(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call
