"""Office-31, Office-Home, PACS and DomainNet, in whichever usual layout a user has them."""

import dataclasses
import json
import re
from collections.abc import Sequence
from pathlib import Path

from amean_tf.console import say
from amean_tf.data.catalogue import addresses
from amean_tf.data.folders import is_clutter, read_folder
from amean_tf.data.image_set import ImageSet
from amean_tf.data.lists import read_list
from amean_tf.downloads import fetch, make_once, unpack
from amean_tf.errors import UserError

# Other names that copies give a data set's folder or a domain's, as `_plain` spells them.
_ALIASES = {
    "office31": ("office", "domainadaptationimages"),
    "officehome": ("officehomedataset10072016",),
    "pacs": ("homework3pacs",),
    "real_world": ("real",),
}
_DEPTH = 3


def load(name: str, data_dir: Path, domains: Sequence[str]) -> list[tuple[ImageSet, ImageSet]]:
    """These have no official split: the target is trained on without labels and scored whole."""
    home = _home(data_dir, name, domains)
    if not any(_domain_folder(home, domain) for domain in domains):
        _obtain(name, home)
    wholes = [read_folder(_required_folder(home, domain)) for domain in domains]
    return [(whole, whole) for whole in wholes]


def load_domainnet(data_dir: Path, domains: Sequence[str]) -> list[tuple[ImageSet, ImageSet]]:
    home = _home(data_dir, "domainnet", domains)

    def found(name: str) -> Path:
        return next(home.glob(f"*/{name}"), home / name)

    packed = [domain for domain in domains if not _domain_folder(home, domain)]
    lists = [file for domain in domains for file in addresses.DOMAINNET[domain][1:]]
    archives = [addresses.DOMAINNET[domain][0] for domain in packed]
    fetch([*archives, *(file for file in lists if not found(file.name).exists())], home)
    for domain, archive in zip(packed, archives, strict=True):
        unpack(home / archive.name, home / f"{domain}_images")

    def split(domain: str, name: str) -> ImageSet:
        listed = read_list(
            found(f"{domain}_{name}.txt"), str(_required_folder(home, domain).parent)
        )
        # The lists number the classes. Their folders give the same classes a name.
        return dataclasses.replace(listed, labels=[Path(item).parent.name for item in listed.items])

    return [(split(domain, "train"), split(domain, "test")) for domain in domains]


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*/") if path.is_dir() and not is_clutter(path.name))


def _children(folder: Path, name: str) -> list[Path]:
    spellings = (_plain(name), *_ALIASES.get(name, ()))
    children = _subfolders(folder)
    return [child for spelling in spellings for child in children if _plain(child.name) == spelling]


def _home(data_dir: Path, name: str, domains: Sequence[str]) -> Path:
    """Prefers a folder that holds the domains, which may be --data_dir itself."""
    named = _children(data_dir, name)
    for folder in named:
        if any(_domain_folder(folder, domain) for domain in domains):
            return folder
    if all(_children(data_dir, domain) for domain in domains):
        return data_dir
    return named[0] if named else data_dir / name


def _domain_folder(home: Path, domain: str) -> Path | None:
    """Looks through wrapper folders, nearest first."""
    level = [home]
    for _ in range(_DEPTH):
        if found := [child for folder in level for child in _children(folder, domain)]:
            return found[0]
        level = [child for folder in level for child in _subfolders(folder)]
    return None


def _required_folder(home: Path, domain: str) -> Path:
    if folder := _domain_folder(home, domain):
        return folder
    raise UserError(f"{home} has no folder for the domain '{domain}'. Add it, or set --targets.")


def _obtain(name: str, home: Path) -> None:
    """Unpacks the official Office-Home archive if a user put it here, or else a download."""
    official = addresses.OFFICEHOME_ARCHIVE
    downloads = (official,) if (home / official.name).exists() else addresses.PHOTOS[name]
    fetch(downloads, home)
    files = [home / download.name for download in downloads]
    if files[0].suffix == ".parquet":
        make_once(home / "unpacked", lambda draft: _unpack_parquet(files, draft))
    else:
        unpack(files[0], home / "unpacked")


def _unpack_parquet(files: Sequence[Path], draft: Path) -> None:
    import pyarrow.parquet

    for part, file in enumerate(files):
        say(f"Unpacking {file.name}")
        table = pyarrow.parquet.ParquetFile(file)
        # The Hub stores the names of the classes beside the schema.
        described = json.loads((table.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        names = described.get("info", {}).get("features", {}).get("label", {}).get("names")
        rows = (row for batch in table.iter_batches(256) for row in batch.to_pylist())
        for number, row in enumerate(rows):
            label = names[row["label"]] if names else str(row["label"])
            place = draft.joinpath(*(re.sub(r"\W", "_", n) for n in (row["domain"], label)))
            place.mkdir(parents=True, exist_ok=True)
            content = row["image"]["bytes"]
            suffix = "png" if content.startswith(b"\x89PNG") else "jpg"
            (place / f"{part}_{number:06d}.{suffix}").write_bytes(content)
