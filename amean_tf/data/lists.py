"""Image lists and CSV files."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from amean_tf.data.decoding import SUFFIX_PATTERN
from amean_tf.data.folders import composed
from amean_tf.data.image_set import ImageSet
from amean_tf.errors import UserError
from amean_tf.limits import MAX_LIST_BYTES, MAX_LIST_LINES

PATH_COLUMNS = ("path", "filepath", "imagepath", "file", "filename", "imagename", "image", "item")
LABEL_COLUMNS = ("label", "labels", "class", "classname", "category")
_DELIMITERS = ",;\t|"
_LINE = re.compile(
    rf'"?(?P<path>.+{SUFFIX_PATTERN})"?(?:[\s,;|]+"?(?P<label>[^,;\t|"]*?)"?)?[\s,;|]*'
)
_MISTYPED_LINE = re.compile(r".+\.[A-Za-z]\w{1,3}[\s,;|]+\d+")
_NUMBER_AND_MORE = re.compile(r"-?\d+\s+(-?[\d.]+(\s|$)|#)")


class Entry(NamedTuple):
    line: int
    path: str
    label: str


def read_list(file: Path, root: str = "", replace_prefix: str = "") -> ImageSet:
    """Relative paths start from `root`, by default the list's folder."""
    old, separator, new = replace_prefix.replace("\\", "/").partition("=")
    if replace_prefix and not separator:
        raise UserError(f"--replace_prefix must be OLD=NEW, not '{replace_prefix}'.")
    entries = parse_entries(file)
    files = []
    for entry in entries:
        written = entry.path.replace("\\", "/")
        if replace_prefix and Path(written).is_relative_to(old):
            files.append(Path(new or root or file.parent, Path(written).relative_to(old)))
        else:
            files.append(Path(root or file.parent, written))
        if not files[-1].is_file():
            raise UserError(
                f"{file}, line {entry.line}: {files[-1]} does not exist. For paths from another "
                "computer use --replace_prefix=OLD=NEW; for relative ones, --list_root=FOLDER. "
                "A CSV needs a header that names its 'path' column."
            )
    items = [str(path) for path in files]
    if bare := [entry.line for entry in entries if not entry.label]:
        reason = f"Line {bare[0]} has none; in a CSV with a header, name their column 'label'."
        return ImageSet(str(file), items, files, why_unlabelled=reason)
    return ImageSet(str(file), items, files, [composed(entry.label) for entry in entries])


def parse_entries(file: Path) -> list[Entry]:
    if file.stat().st_size > MAX_LIST_BYTES:
        raise UserError(f"{file} is over the limit of {MAX_LIST_BYTES / 2**30:g} GiB for a list.")
    try:
        text = file.read_text(encoding="utf-8-sig")
        if text.count("\n") > MAX_LIST_LINES:
            raise UserError(f"{file} is over the limit of {MAX_LIST_LINES:,} lines. Use a sample.")
        entries = _table_entries(file, text)
    except (UnicodeDecodeError, csv.Error):
        raise UserError(f"{file} is not a UTF-8 text list. Save it as 'CSV UTF-8'.") from None
    if entries is None:
        entries = list(_plain_entries(file, text))
    if not entries:
        raise UserError(f"{file} names no images. Write one 'path label' a line, or a CSV.")
    return entries


def _column_names(row: list[str]) -> list[str]:
    return [re.sub(r"[\s_-]", "", cell).lower() for cell in row]


def _table_entries(file: Path, text: str) -> list[Entry] | None:
    """Reads a CSV whose header names the path column. Rows above the header are a title."""
    lines = text.split("\n")
    for number, line in enumerate(lines):
        if _LINE.fullmatch(line.strip()):
            break
        delimiter = max(_DELIMITERS, key=line.count)
        header = _column_names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        if set(header) & set(PATH_COLUMNS):
            return list(_rows(file, "\n".join(lines[number + 1 :]), delimiter, header, number + 1))
    return None


def _rows(file: Path, body: str, delimiter: str, header: list[str], above: int) -> Iterator[Entry]:
    path_column = next(name for name in PATH_COLUMNS if name in header)
    label_column = next((name for name in LABEL_COLUMNS if name in header), None)
    for name in (path_column, label_column):
        if name and header.count(name) > 1:
            raise UserError(f"{file} has two columns named '{name}'. Keep one.")
    reader = csv.reader(io.StringIO(body), delimiter=delimiter, skipinitialspace=True, strict=True)
    for row in reader:
        cells, line = [cell.strip() for cell in row], above + reader.line_num
        if not any(cells) or _column_names(cells) == header:
            continue
        if any(cells[len(header) :]):
            raise UserError(
                f"{file}, line {line} has more cells than the header. "
                f"Quote any value that contains {delimiter!r}."
            )
        named: dict[str | None, str] = dict(zip(header, cells, strict=False))
        if not named.get(path_column):
            raise UserError(f"{file}, line {line} has no path.")
        yield Entry(line, named[path_column], named.get(label_column, ""))


def _plain_entries(file: Path, text: str) -> Iterator[Entry]:
    """Reads lines of a path and perhaps a label. Lines before the first path are a title."""
    started = False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line.strip(_DELIMITERS + " ") or line.startswith("# "):
            continue
        match = _LINE.fullmatch(line)
        if match and not _NUMBER_AND_MORE.match(match["label"] or ""):
            started = True
            yield Entry(number, match["path"], (match["label"] or "").strip())
        elif started or _MISTYPED_LINE.fullmatch(line) or re.search(SUFFIX_PATTERN, line):
            raise UserError(
                f"{file}, line {number} is not an image path and a label: {line[:80]!r}. "
                "With more columns, add a header that names 'path' and 'label'."
            )
