"""The folder that holds a run's settings, state and outputs."""

import hashlib
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from amean_tf.config import Config
from amean_tf.data.image_set import Label
from amean_tf.errors import UserError, require_path
from amean_tf.files import STAGING_PREFIX, read_json, write_json, write_text
from amean_tf.flagfiles import flagfile_text, read_flagfile

FORMAT_VERSION = 1
NETWORK_WEIGHTS = "network.weights.h5"


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.flags = self.path / "flags.cfg"
        self.data = self.path / "data.json"
        self.results = self.path / "results.json"
        self.clusters = self.path / "clusters.csv"
        self.tensorboard = self.path / "tensorboard"
        self.saved_model = self.path / "saved_model"

    @classmethod
    def for_run(cls, config: Config, fingerprint: str) -> "RunFolder":
        """The same settings and data give the same folder."""
        digest = hashlib.sha256(repr((config.identity(), fingerprint)).encode()).hexdigest()
        source = config.source or re.sub(r"\W+", "", Path(config.source_data).stem)
        name = "-".join(filter(None, (config.dataset, source, config.method, digest[:8])))
        return cls(config.run_dir or Path("runs", name))

    @classmethod
    def finished(cls, path: str | Path) -> "RunFolder":
        folder = cls(path)
        require_path(folder.path)
        if not folder.flags.exists():
            raise UserError(f"{path} is not a run folder: it has no flags.cfg.")
        if not folder.results.exists():
            raise UserError(f"The run in {path} has not finished. Repeat its command to resume it.")
        return folder

    def config(self) -> Config:
        try:
            return Config(**read_flagfile(self.flags))
        except TypeError:
            raise UserError(
                f"{self.flags} was not written by a run. Choose another --run_dir."
            ) from None

    def write_flags(self, config: Config) -> None:
        write_text(self.flags, flagfile_text(config))

    def class_names(self) -> list[Label]:
        return read_json(self.data)["class_names"]

    def network_weights(self) -> Path:
        if not (saved := self.checkpoints()):
            raise UserError(
                f"{self.path} has lost its checkpoints. Only its SavedModel can be used."
            )
        return saved[-1] / NETWORK_WEIGHTS

    def checkpoint(self, step: int) -> Path:
        return self.path / "checkpoints" / f"step-{step:09d}"

    def checkpoints(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.path.glob("checkpoints/step-*"))

    @contextmanager
    def claim(
        self, config: Config, class_names: Sequence[Label], fingerprint: str
    ) -> Iterator[None]:
        """Starts a run here or takes up the same one, and keeps other processes out."""
        if not self.flags.exists() and self._holds_other_files():
            raise UserError(
                f"{self.path} holds files that are not a run. Choose another --run_dir."
            )
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock", timeout=0)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise UserError(
                f"Another process is running in {self.path}. Wait, or choose another --run_dir."
            ) from None
        try:
            for pattern in (f"{STAGING_PREFIX}*", f"checkpoints/{STAGING_PREFIX}*"):
                for leftover in self.path.glob(pattern):
                    shutil.rmtree(leftover)
            if self.flags.exists():
                self._require_same_run(config, fingerprint)
            else:
                self.write_flags(config)
            write_json(self.data, {"class_names": list(class_names), "fingerprint": fingerprint})
            yield
        finally:
            lock.release()

    def _holds_other_files(self) -> bool:
        return self.path.is_file() or any(self.path.glob("[!.]*"))

    def _require_same_run(self, config: Config, fingerprint: str) -> None:
        stored: dict[str, Any] = self.config().identity()
        differences = [
            f"--{name} was {stored[name]} and is now {value}"
            for name, value in config.identity().items()
            if stored[name] != value
        ]
        stored_data = read_json(self.data)["fingerprint"] if self.data.exists() else fingerprint
        if not differences and stored_data != fingerprint:
            differences.append("the images, their labels or the starting weights have changed")
        if differences:
            raise UserError(
                f"{self.path} holds a different run: {'; '.join(differences)}. "
                "Choose another --run_dir."
            )
