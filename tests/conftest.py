import hashlib
import http.server
import os
import threading
from pathlib import Path

# Tests run side by side, and idle maths threads would spin on each other's cores.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"):
    os.environ[variable] = "1"

import numpy as np
import pytest

from amean_tf.downloads import Download
from amean_tf.runtime import import_tensorflow

import_tensorflow()

from amean_tf.training.strategy import new_strategy

# Logical devices must exist before the first op of any test.
new_strategy(2)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["AMEAN_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("AMEAN_DATA_DIR", None)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("AMEAN_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the benchmark data in ../shared/data or $AMEAN_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """A short run of the demo, trained far enough to tell classes apart."""
    from amean_tf.api import run

    folder = tmp_path_factory.mktemp("finished") / "run"
    settings = {"steps": 100, "batch_size": 32, "k": 4}
    return run({**settings, "run_dir": str(folder), "precision": "float32"})


@pytest.fixture(scope="session")
def tiny_flags(tmp_path_factory):
    """The flags of a run on a few small images, the source's and the target's first."""
    from support import small_inputs

    folder, inputs = tmp_path_factory.mktemp("tiny"), small_inputs()
    for name, parts in (("source", [inputs.source]), ("target", inputs.targets)):
        arrays = {k: np.concatenate([getattr(p, k) for p in parts]) for k in ("images", "labels")}
        np.savez(folder / name, **arrays)
    data = [f"--{name}_data={folder / name}.npz" for name in ("source", "target")]
    return [
        *data,
        "--image_size=16",
        "--batch_size=16",
        "--augmentations=noise",
        "--precision=float32",
    ]


@pytest.fixture
def amean(capsys):
    """Runs the command in this process, and returns its status, output and errors."""
    from amean_tf.cli.main import main

    def call(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call


class FileServer(http.server.ThreadingHTTPServer):
    """Serves `files` on loopback. A name in `cut` is sent short of its announced length."""

    def __init__(self):
        self.files, self.cut, self.requests = {}, set(), []
        server = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                name = self.path.lstrip("/")
                server.requests.append(name)
                if name not in server.files:
                    return self.send_error(404)
                self.send_response(200)
                self.send_header("Content-Length", len(server.files[name]))
                self.end_headers()
                self.wfile.write(server.files[name][: -5 if name in server.cut else None])

            def log_message(self, *arguments):
                pass

        super().__init__(("127.0.0.1", 0), Handler)

    def offer(self, name, content, checksum=True):
        self.files[name] = content
        digest = hashlib.sha256(content).hexdigest() if checksum else ""
        return Download(name, f"http://127.0.0.1:{self.server_port}/{name}", len(content), digest)


@pytest.fixture
def server():
    with FileServer() as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()
