"""Fetches published files through tensorflow-datasets, and keeps only whole, verified ones."""

import hashlib
import logging
import os
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from amean_tf.console import say
from amean_tf.errors import UserError
from amean_tf.files import STAGING_PREFIX, explaining_a_full_disk, only_writer, staged
from amean_tf.runtime import import_tensorflow

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Download:
    name: str
    url: str
    size: int
    """In bytes, to announce. It may be rounded."""
    checksum: str = ""
    """An MD5 or SHA-256 digest. The Parquet files without one must at least parse."""


def fetch(downloads: Sequence[Download], folder: Path) -> None:
    """Leaves each file in `folder` under its name. One that is already there is checked."""
    missing = [download for download in downloads if not (folder / download.name).exists()]
    for download in downloads:
        if download not in missing and (fault := _fault(folder / download.name, download)):
            raise UserError(
                f"{folder / download.name} {fault}. Delete it, or replace it from {download.url}"
            )
    if not missing:
        return
    megabytes = sum(download.size for download in missing) / 1e6
    say(f"Downloading {len(missing)} files, about {megabytes:,.0f} MB, into {folder}")
    for done, download in enumerate(missing):
        with only_writer(folder):
            # Another run may have fetched it while this one waited.
            fault = "" if (folder / download.name).exists() else _download(download, folder)
        if fault:
            wanted = [f"{each.name} from {each.url}" for each in missing[done:]]
            raise UserError(
                "\n  ".join([f"{download.name} {fault}. Put these files in {folder}:", *wanted])
            )


def _download(download: Download, folder: Path) -> str:
    """Returns what went wrong, or nothing."""
    import requests

    try:
        # The download manager would retry an unreachable host for minutes.
        with requests.get(download.url, stream=True, timeout=_CONNECT_SECONDS) as response:
            if not response.ok:
                return f"was refused with HTTP status {response.status_code}"
    except requests.RequestException:
        return "could not be downloaded: its server cannot be reached"

    import_tensorflow()
    import tensorflow_datasets as tfds

    logging.getLogger("absl").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=folder) as staging:
        try:
            with explaining_a_full_disk():
                manager = tfds.download.DownloadManager(download_dir=staging)
                draft = Path(manager.download(download.url))
        except tfds.core.download.download_manager.NonMatchingChecksumError:
            return "fails its checksum"
        except (OSError, ValueError, tfds.download.DownloadError):
            return "was cut off or refused while downloading"
        if not (fault := _fault(draft, download)):
            os.replace(draft, folder / download.name)
        return fault


def _fault(path: Path, download: Download) -> str:
    with path.open("rb") as file:
        if file.read(64).lstrip().lower().startswith((b"<!doctype", b"<html")):
            return "is a web page, not the data"
        file.seek(0)
        if download.checksum:
            algorithm = "md5" if len(download.checksum) == 32 else "sha256"
            matches = hashlib.file_digest(file, algorithm).hexdigest() == download.checksum
            return "" if matches else "fails its checksum"
    import pyarrow.parquet

    try:
        pyarrow.parquet.read_metadata(path)
    except (ValueError, OSError):
        return "is not a whole Parquet file"
    return ""


def unpack(archive: Path, folder: Path) -> None:
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            names, options = zipped.namelist(), {}
    else:
        with tarfile.open(archive) as tarred:
            names, options = tarred.getnames(), {"filter": "data"}
    for name in names:
        entry = PurePosixPath(name.replace("\\", "/"))
        if entry.is_absolute() or ".." in entry.parts:
            raise UserError(f"{archive} is refused: its entry '{name}' points outside it.")
    say(f"Unpacking {archive.name}")
    make_once(folder, lambda draft: shutil.unpack_archive(archive, draft, **options))  # type: ignore[arg-type]


def make_once(folder: Path, make: Callable[[Path], None]) -> None:
    """A second run must not replace the folder while the first reads it."""
    with only_writer(folder.parent):
        if not folder.exists():
            with staged(folder) as draft:
                make(draft)
