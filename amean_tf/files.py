"""Writes outputs so that a reader never finds half of one."""

import csv
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

STAGING_PREFIX = ".partial-"
_FORMULA = re.compile(r"[=+\-@\t\r](?![\d.]+\Z)|=")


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
        if draft.is_dir() and path.is_dir():
            shutil.rmtree(path)
        os.replace(draft, path)


def write_text(path: Path, text: str) -> None:
    with staged(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """An apostrophe goes before any text that a spreadsheet would run as a formula."""
    with (
        staged(path) as draft,
        draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(header)
        for row in rows:
            writer.writerow(f"'{cell}" if _FORMULA.match(str(cell)) else cell for cell in row)
