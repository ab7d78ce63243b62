"""The catalogue, against a server on loopback with small made-up files in the real formats."""

import bz2
import dataclasses
import gzip
import io
import json
import runpy
import socket
import struct
import sys
import tarfile
import zipfile

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import scipy.io
from support import ROOT, encoded, striped, write_folder

from amean_tf.data.catalogue import CATALOGUE, addresses, digits, load_dataset
from amean_tf.downloads import fetch, unpack
from amean_tf.errors import UserError

LABELS = np.arange(20) % 10
PIXELS = np.random.default_rng(0).integers(256, size=(20, 32, 32, 3), dtype=np.uint8)
PHOTO = encoded(PIXELS[0], "JPEG")


def parquet(columns, class_names=None):
    described = {"info": {"features": {"label": {"names": class_names}}}}
    table = pyarrow.table(columns, metadata={"huggingface": json.dumps(described)})
    pyarrow.parquet.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


def image_column(images):
    return [{"bytes": encoded(image), "path": ""} for image in images]


def matlab(labels):
    scipy.io.savemat(
        buffer := io.BytesIO(), {"X": PIXELS.transpose(1, 2, 3, 0), "y": labels[:, None]}
    )
    return buffer.getvalue()


def zipped(names):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, PHOTO)
    return buffer.getvalue()


def tarred(names):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name in names:
            entry = tarfile.TarInfo(name)
            entry.size = len(PHOTO)
            archive.addfile(entry, io.BytesIO(PHOTO))
    return buffer.getvalue()


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """An empty cache, and every address at a closed port on loopback."""
    monkeypatch.setenv("AMEAN_CACHE_DIR", str(tmp_path / "cache"))
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        base = f"http://127.0.0.1:{unheard.getsockname()[1]}/"
        for table in (addresses.DIGITS, addresses.PHOTOS, addresses.DOMAINNET):
            for key, files in table.items():
                moved = [dataclasses.replace(file, url=base + file.name) for file in files]
                monkeypatch.setitem(table, key, moved)
        yield


def publish(server, table, key, contents):
    pairs = zip(table[key], contents, strict=True)
    table[key] = [server.offer(file.name, content, bool(file.checksum)) for file, content in pairs]


def test_digit5_downloads_prepares_and_trains(server, tmp_path, monkeypatch, capsys):
    grey = PIXELS[:, :28, :28, 0]
    idx = [
        gzip.compress(struct.pack(">4I", 2051, 20, 28, 28) + grey.tobytes()),
        gzip.compress(struct.pack(">2I", 2049, 20) + LABELS.astype(np.uint8).tobytes()),
    ]
    libsvm = "".join(
        f"{label + 1} "
        + " ".join(f"{n}:{v / 127.5 - 1:f}" for n, v in enumerate(x.ravel(), 1))
        + "\n"
        for label, x in zip(LABELS, grey[:, :16, :16], strict=True)
    )
    for domain, contents in {
        "mnist": idx,
        "mnistm": [parquet({"image": image_column(PIXELS), "label": LABELS})],
        "svhn": [matlab(np.where(LABELS == 0, 10, LABELS))],
        "synth": [matlab(LABELS)],
        "usps": [bz2.compress(libsvm.encode())],
    }.items():
        publish(server, addresses.DIGITS, domain, contents * 2)
    monkeypatch.chdir(tmp_path)
    flags = ["--dataset=digit5", "--backbone=1", "--steps=2", "--meta_steps=4"]
    monkeypatch.setattr(sys, "argv", ["run.py", *flags])

    with pytest.raises(SystemExit) as ended:
        runpy.run_path(str(ROOT / "launch" / "run.py"))

    assert ended.value.code == 0 and "Downloading 12 files, about" in capsys.readouterr().out
    (results,) = tmp_path.glob("runs/*/results.json")
    assert len(json.loads(results.read_text())["accuracy_by_domain"]) == 4
    expected = {"mnist": grey[..., None], "usps": grey[:, :16, :16, None]}
    for domain in addresses.DIGITS:
        prepared = np.load(tmp_path / "cache" / "data" / "digit5" / f"{domain}_test.npz")
        np.testing.assert_array_equal(prepared["images"], expected.get(domain, PIXELS))
        np.testing.assert_array_equal(prepared["labels"], LABELS)
    server.requests.clear()
    load_dataset({"dataset": "digit5"})
    assert not server.requests


def test_without_a_network_it_says_which_files_to_put_where(amean, tmp_path):
    status, _, error = amean("run", "--dataset=digit5", "--backbone=1")
    assert status == 2 and f"Put these files in {tmp_path}/cache/data/digit5" in error
    for files in addresses.DIGITS.values():
        assert all(f"{file.name} from {file.url}" in error for file in files)


def test_digits_that_a_user_already_has_are_used_and_drawn_from(tmp_path, monkeypatch):
    monkeypatch.setattr(digits, "DRAWN", {"train": 12, "test": 5})
    home = tmp_path / "digit5"
    for split in ("train", "test"):
        (home / "mnist_m" / f"mnist_m_{split}").mkdir(parents=True)
        for number, image in enumerate(PIXELS):
            (home / "mnist_m" / f"mnist_m_{split}" / f"{number}.png").write_bytes(encoded(image))
        lines = "".join(f"{number}.png {label}\n" for number, label in enumerate(LABELS))
        (home / "mnist_m" / f"mnist_m_{split}_labels.txt").write_text(lines)
        content = parquet({"image": image_column(PIXELS), "label": LABELS})
        (home / "usps").mkdir(exist_ok=True)
        (home / "usps" / f"{split}-00000-of-00001.parquet").write_bytes(content)
        np.savez(home / f"mnist_{split}.npz", images=PIXELS, labels=LABELS)

    loaded = digits.load(tmp_path, ["mnist", "mnistm", "usps"])
    for train, test in loaded:
        assert (len(train), len(test)) == (12, 5)
        np.testing.assert_array_equal(train.images, loaded[0][0].images)
        assert train.labels == loaded[0][0].labels != LABELS[:12].tolist()


def test_office31_downloads_and_unpacks(server):
    names = [f"{d}/images/{c}/0.jpg" for d in CATALOGUE["office31"].domains for c in ("mug", "pen")]
    publish(server, addresses.PHOTOS, "office31", [tarred(names)])
    inputs, found = load_dataset({"dataset": "office31", "source": "dslr"})
    assert inputs.source.labels == ["mug", "pen"] and inputs.validation is None
    assert [part.name for part in inputs.evaluations] == ["amazon", "webcam"] and len(
        found["targets"]
    ) == 2


@pytest.mark.parametrize(
    ("name", "domains"),
    [
        ("officehome", ["Art", "Clipart", "Product", "Real World"]),
        ("pacs", ["art_painting", "cartoon", "photo", "sketch"]),
    ],
)
def test_parquet_sets_download_and_unpack(name, domains, server):
    columns = {"image": image_column(PIXELS[:8]), "domain": domains * 2, "label": [0] * 4 + [1] * 4}
    parts = len(addresses.PHOTOS[name])
    publish(server, addresses.PHOTOS, name, [parquet(columns, ["TV", "Table"])] * parts)
    inputs, _ = load_dataset({"dataset": name})
    for part in (inputs.source, *inputs.targets):
        assert part.labels == ["TV"] * parts + ["Table"] * parts


def test_domainnet_follows_its_lists_and_keeps_a_class_that_the_source_lacks(server):
    for domain, trained in (("painting", "ab"), ("sketch", "abc")):
        lists = [
            "".join(f"{domain}/{c}/{split}.jpg {n}\n" for n, c in enumerate(classes)).encode()
            for split, classes in (("train", trained), ("test", "abc"))
        ]
        archive = zipped(f"{domain}/{c}/{split}.jpg" for c in "abc" for split in ("train", "test"))
        publish(server, addresses.DOMAINNET, domain, [archive, *lists])
    inputs, _ = load_dataset({"dataset": "domainnet", "source": "painting", "targets": ("sketch",)})
    assert inputs.source.labels == ["a", "b"] and sorted(inputs.known_classes) == list("abc")
    assert all(item.endswith("test.jpg") for item in inputs.evaluations[0].items)


@pytest.mark.parametrize(
    ("name", "layout", "folders"),
    [
        ("office31", "office31/{}", ["amazon", "dslr"]),
        ("office31", "Office-31/domain_adaptation_images/{}/images", ["amazon", "dslr"]),
        ("officehome", "officehome/OfficeHomeDataset_10072016/{}", ["Art", "Real World"]),
        ("officehome", "office_home/{}", ["art", "real"]),
        ("office31", "{}/images", ["amazon", "dslr"]),
        ("pacs", "PACS/{}", ["art_painting", "cartoon"]),
    ],
)
def test_a_users_own_copy_is_found(name, layout, folders, tmp_path):
    for folder in folders:
        write_folder(tmp_path / layout.format(folder), striped("x", 3, 0, 0))
    target = "real_world" if name == "officehome" else folders[1]
    settings = {"dataset": name, "data_dir": str(tmp_path)}
    assert load_dataset({**settings, "targets": (target,)})[0].targets[0].labels == list("abc")
    if not layout.startswith("{}"):
        with pytest.raises(UserError, match="has no folder for the domain"):
            load_dataset(settings)


def test_office_homes_own_archive_is_verified_and_used(server, tmp_path, monkeypatch):
    content = zipped(f"OfficeHome/{d}/{c}/0.jpg" for d in ("Art", "Real World") for c in "ab")
    archive = tmp_path / "officehome" / addresses.OFFICEHOME_ARCHIVE.name
    archive.parent.mkdir()
    archive.write_bytes(content)
    settings = {"dataset": "officehome", "data_dir": str(tmp_path), "targets": ("real_world",)}
    with pytest.raises(UserError, match="fails its checksum"):
        load_dataset(settings)
    monkeypatch.setattr(addresses, "OFFICEHOME_ARCHIVE", server.offer(archive.name, content))
    assert load_dataset(settings)[0].targets[0].labels == ["a", "b"] and not server.requests


@pytest.mark.parametrize(
    ("fault", "expected"),
    [("cut", "cut off"), ("page", "web page"), ("other", "checksum"), ("gone", "status 404")],
)
def test_a_bad_download_leaves_nothing_and_says_what_to_put_where(
    fault, expected, server, tmp_path
):
    download = server.offer("data.bin", b"the right bytes")
    if fault == "cut":
        server.cut.add("data.bin")
    elif fault == "gone":
        del server.files["data.bin"]
    else:
        server.files["data.bin"] = b"<!DOCTYPE html>Quota" if fault == "page" else b"other bytes"
    with pytest.raises(UserError, match=rf"{expected}.* in {tmp_path}/data:\n  data.bin from http"):
        fetch([download], tmp_path / "data")
    assert {path.name for path in (tmp_path / "data").iterdir()} <= {".lock"}


def test_a_wrong_file_put_there_by_hand_is_refused_and_kept(server, tmp_path):
    (tmp_path / "x.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(UserError, match="not a whole Parquet file"):
        fetch([server.offer("x.parquet", b"", checksum=False)], tmp_path)
    assert (tmp_path / "x.parquet").exists()


@pytest.mark.parametrize(("name", "pack"), [("x.zip", zipped), ("x.tar.gz", tarred)])
def test_an_archive_entry_that_climbs_out_is_refused(name, pack, tmp_path):
    (tmp_path / name).write_bytes(pack(["fine.jpg", "../outside.jpg"]))
    with pytest.raises(UserError, match=r"'../outside.jpg' points outside"):
        unpack(tmp_path / name, tmp_path / "inner" / "unpacked")
    assert [path.name for path in tmp_path.iterdir()] == [name]
