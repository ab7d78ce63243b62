"""The folder that holds a run's settings, state and outputs."""

import dataclasses
import hashlib
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from amean_tf.config import Config, Settings, from_python
from amean_tf.data.image_set import Label
from amean_tf.errors import UserError, require_path
from amean_tf.files import (
    Arrays,
    clear_leftovers,
    only_writer,
    read_arrays,
    read_json,
    under,
    write_json,
    write_text,
)
from amean_tf.flagfiles import flagfile_text, read_flagfile

FORMAT_VERSION = 1


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.flags = self.path / "flags.cfg"
        self.data = self.path / "data.json"
        self.plan = self.path / "plan.json"
        self.results = self.path / "results.json"
        self.trained = self.path / "trained.npz"
        self.check = self.path / "check.npz"
        self.clusters = self.path / "clusters.csv"
        self.to_label = self.path / "to_label.csv"
        self.sample = self.path / "sample.json"
        self.report = self.path / "report.html"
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
        folder._require_known_format()
        return folder

    def require_model(self) -> None:
        if not self.saved_model.exists():
            command = ["amean", "run", f"--flagfile={self.flags}", f"--run_dir={self.path}"]
            raise UserError(
                f"{self.saved_model} is missing, as after a sweep or --scores_only. "
                "Repeat the run on the same images without that flag, which does not train again. "
                f"For images on disk: {shlex.join(command)}"
            )

    def config(self) -> Config:
        """The settings as they were asked for."""
        try:
            return Config(**read_flagfile(self.flags))
        except TypeError:
            raise UserError(
                f"{self.flags} was not written by a run. Choose another --run_dir."
            ) from None

    def planned(self) -> Config:
        """The settings as they were trained with, each `auto` replaced by what was chosen."""
        return with_plan(self.config(), read_json(self.plan))

    def write_flags(self, config: Config) -> None:
        write_text(self.flags, flagfile_text(config))

    def class_names(self) -> list[Label]:
        return read_json(self.data)["class_names"]

    def stored(self, part: str) -> Arrays:
        """One part of what training left: network, source_only, guesses or curves."""
        if not self.trained.exists():
            raise UserError(f"{self.trained} is missing. Only the run's SavedModel can be used.")
        return under(part, read_arrays(self.trained))

    def checkpoint(self, step: int) -> Path:
        return self.path / "checkpoints" / f"step-{step:09d}.npz"

    def checkpoints(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.path.glob("checkpoints/step-*.npz"))

    @contextmanager
    def claim(
        self, config: Config, class_names: Sequence[Label], fingerprint: str
    ) -> Iterator[None]:
        """Starts a run here or takes up the same one, and keeps other processes out."""
        if not self.flags.exists() and self._holds_other_files():
            raise UserError(
                f"{self.path} holds files that are not a run. Choose another --run_dir."
            )
        with only_writer(self.path, wait=False):
            clear_leftovers(self.checkpoint(0).parent)
            if self.flags.exists():
                self._require_known_format()
                self._require_same_run(config, fingerprint)
            else:
                self.write_flags(config)
            described: dict[str, Any] = {
                "class_names": list(class_names),
                "fingerprint": fingerprint,
            }
            described["settings"] = config.identity()
            write_json(self.data, {"format_version": FORMAT_VERSION, **described})
            yield

    def _holds_other_files(self) -> bool:
        return self.path.is_file() or any(self.path.glob("[!.]*"))

    def _require_known_format(self) -> None:
        found = read_json(self.data).get("format_version") if self.data.exists() else FORMAT_VERSION
        if found != FORMAT_VERSION:
            raise UserError(
                f"{self.path} has format version {found}, and this release reads version "
                f"{FORMAT_VERSION}. Open it with the release that wrote it, or a later one."
            )

    def _require_same_run(self, config: Config, fingerprint: str) -> None:
        stored: dict[str, Any] = self.config().identity()
        # flags.cfg may have been edited, to repeat the run with a change.
        for name, value in (read_json(self.data)["settings"] if self.data.exists() else {}).items():
            stored[name] = from_python(name, value)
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


def with_plan(config: Config, plan: Settings) -> Config:
    chosen = {name: from_python(name, value) for name, value in plan.items()}
    return dataclasses.replace(config, **chosen)
