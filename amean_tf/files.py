"""Writes outputs so that a reader never finds half of one."""

import csv
import errno
import json
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import platformdirs

from amean_tf.errors import AmeanError, UserError

Arrays = dict[str, np.ndarray]

STAGING_PREFIX = ".partial-"
_FORMULA = re.compile(r"[=+\-@\t\r](?![\d.]+\Z)|=")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class DamagedFile(UserError):
    pass


def cache_folder() -> Path:
    return Path(os.environ.get("AMEAN_CACHE_DIR") or platformdirs.user_cache_path("amean-tf"))


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yields a place to write a file or folder, which then takes the place of `path`."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=path.parent) as staging:
        draft = Path(staging) / path.name
        yield draft
        # Without this, a power cut can leave the new name on an empty file.
        for file in filter(Path.is_file, (draft, *draft.rglob("*"))):
            with file.open("rb") as written:
                os.fsync(written.fileno())
        if draft.is_dir() and path.is_dir():
            path.rename(Path(staging, f"{path.name}.old"))
        os.replace(draft, path)


@contextmanager
def only_writer(folder: Path, wait: bool = True) -> Iterator[None]:
    """Keeps other writers out of a folder, and clears away what a killed one was writing."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock", timeout=-1 if wait else 0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise UserError(
            f"Another process is running in {folder}. Wait, or choose another --run_dir."
        ) from None
    try:
        clear_leftovers(folder)
        yield
    finally:
        lock.release()


def clear_leftovers(folder: Path) -> None:
    for leftover in folder.glob(f"{STAGING_PREFIX}*"):
        shutil.rmtree(leftover)


@contextmanager
def explaining_a_full_disk() -> Iterator[None]:
    """Each library reports one in its own way, but all quote the system's words."""
    try:
        yield
    except Exception as error:
        words = next((w for w in map(os.strerror, _NO_ROOM) if w in str(error)), None)
        if words is None or isinstance(error, AmeanError):
            raise
        raise AmeanError(
            f"A file could not be written: {words}. What was written before is whole. Make room "
            f"for the outputs and in {cache_folder()}, then repeat the command."
        ) from None


def write_text(path: Path, text: str) -> None:
    with staged(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except ValueError:
        raise DamagedFile(f"{path} is damaged: it is not JSON.") from None


def write_arrays(path: Path, arrays: Arrays) -> None:
    with staged(path) as draft:
        np.savez(draft, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> Arrays:
    """The archive holds a checksum for each array."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if archive.testzip() is None:
                    file.seek(0)
                    return dict(np.load(file))
        except (zipfile.BadZipFile, ValueError, EOFError, OSError, RuntimeError):
            pass
    raise DamagedFile(f"{path} is damaged.")


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}/"
    return {n.removeprefix(start): array for n, array in arrays.items() if n.startswith(start)}


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """An apostrophe goes before any text that a spreadsheet would run as a formula."""
    with (
        staged(path) as draft,
        draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(header)
        for row in rows:
            writer.writerow(map(as_text, row))


def as_text(cell: object) -> str:
    return f"'{cell}" if _FORMULA.match(str(cell)) else str(cell)
