"""Folders and image files as users bring them."""

import unicodedata

import numpy as np
import pytest
from PIL import Image
from support import encoded, striped, write_folder

from amean_tf.data import decoding
from amean_tf.data.classes import class_ids, class_names_of
from amean_tf.data.decoding import decode
from amean_tf.data.folders import read_folder
from amean_tf.data.image_set import Inputs
from amean_tf.data.own_data import load_own_data
from amean_tf.data.survey import readable, survey
from amean_tf.errors import UserError

IMAGES = striped("plain", 6, 60, 0)
LABELS = list("aabbcc")


@pytest.fixture
def studio(tmp_path):
    return write_folder(tmp_path / "studio", IMAGES)


def test_an_extra_level_changes_nothing(tmp_path):
    write_folder(tmp_path / "amazon" / "images", IMAGES)
    assert read_folder(tmp_path / "amazon").labels == LABELS


def test_clutter_is_ignored_and_never_a_class(studio):
    for name in (
        ".DS_Store", "a/Thumbs.db", "a/._a.jpg", "__MACOSX/a/x.jpg", "README.txt",
        ".ipynb_checkpoints/x.png", "b/.ipynb_checkpoints/x.png", "notes/README.txt",
    ):  # fmt: skip
        (studio / name).parent.mkdir(parents=True, exist_ok=True)
        (studio / name).write_text("not an image")
    (studio / "a" / "loop").symlink_to(studio)
    assert read_folder(studio).labels == LABELS


@pytest.mark.parametrize(
    ("name", "form"),
    [
        *[("x.JPG", "JPEG"), ("x.jpeg", "JPEG"), ("x.png", "PNG"), ("x.bmp", "BMP")],
        *[("x.webp", "WEBP"), ("x.tif", "TIFF"), ("x.jpg", "BMP"), ("x.jpg", "PNG")],
    ],
)
def test_formats_are_read_whatever_their_suffix(name, form, tmp_path):
    (tmp_path / name).write_bytes(encoded(Image.new("RGB", (8, 6), (200, 100, 50)), form))
    (path,) = read_folder(tmp_path).images
    np.testing.assert_allclose(decode(path), np.broadcast_to((200, 100, 50), (6, 8, 3)), atol=3)


@pytest.mark.parametrize(
    ("image", "form", "shown"),
    [
        (Image.new("L", (4, 4), 90), "PNG", (90, 90, 90)),
        (Image.new("RGB", (4, 4), (255, 0, 51)).convert("P"), "PNG", (255, 0, 51)),
        (Image.new("RGBA", (4, 4), (0, 0, 255, 0)), "PNG", (255, 255, 255)),
        (Image.new("RGBA", (4, 4), (0, 0, 255, 128)), "PNG", (127, 127, 255)),
        (Image.new("CMYK", (4, 4), (0, 255, 255, 0)), "JPEG", (255, 0, 0)),
        (Image.fromarray(np.full((4, 4), 32896, np.uint16)), "PNG", (128, 128, 128)),
        (Image.fromarray(np.full((4, 4), 32896, np.uint16)), "TIFF", (128, 128, 128)),
    ],
)
def test_modes_read_as_a_viewer_shows_them(image, form, shown, tmp_path):
    (tmp_path / "x").write_bytes(encoded(image, form))
    np.testing.assert_allclose(decode(tmp_path / "x"), np.broadcast_to(shown, (4, 4, 3)), atol=1)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    upright = np.array(IMAGES.images[0][:10])
    (tmp_path / "x").write_bytes(encoded(np.rot90(upright), exif=exif))
    np.testing.assert_array_equal(decode(tmp_path / "x"), upright)


@pytest.mark.parametrize("form", ["JPEG", "PNG"])
def test_unreadable_files_are_all_named_or_left_out(form, studio, capsys):
    content = encoded(
        np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8), form
    )
    (studio / "a" / "cut.jpg").write_bytes(content[: len(content) // 2])
    (studio / "b" / "empty.png").touch()
    (studio / "c" / "phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(UserError, match=r"cut.jpg.*empty.png.*phone.HEIC.*--skip_unreadable"):
        readable([read_folder(studio)], skip_unreadable=False)

    ((kept, _),) = readable([read_folder(studio)], skip_unreadable=True)
    assert kept.labels == LABELS
    assert capsys.readouterr().out.count(str(studio)) == 3


def test_an_image_past_the_pixel_limit_is_refused_from_its_header(tmp_path):
    content = encoded(Image.new("1", (11_000, 11_000)))
    (tmp_path / "huge.png").write_bytes(content[:200])
    with pytest.raises(UserError, match=f"huge.png .over the limit of {decoding.MAX_PIXELS:,}"):
        readable([read_folder(tmp_path)], skip_unreadable=False)


def test_numbered_classes_keep_their_names_and_order(tmp_path):
    source = read_folder(write_folder(tmp_path, IMAGES, ("10", "2", "0")))
    assert class_names_of(Inputs(source, [])) == ["0", "2", "10"]


def test_evaluation_classes_are_matched_by_name(tmp_path):
    names = ["café", "tea", "water"]
    from_a_mac = [unicodedata.normalize("NFD", "café"), "water", "water"]
    lacking = read_folder(write_folder(tmp_path / "lacking", IMAGES, from_a_mac))
    assert class_ids(lacking, names).tolist() == [0, 0, 2, 2, 2, 2]
    single = read_folder(write_folder(tmp_path / "single", IMAGES, ["tea"] * 3))
    assert set(class_ids(single, names)) == {1}
    extra = read_folder(write_folder(tmp_path / "extra", IMAGES, ("café", "Tea", "water")))
    with pytest.raises(UserError, match=r"source lacks: Tea\..*Did you mean tea"):
        class_ids(extra, names)


@pytest.mark.parametrize("names", [("", "", ""), ("x/1", "x/2/deep", ""), ("a", "a", "z")])
def test_any_target_folder_is_one_unlabelled_pile(names, studio, tmp_path):
    inputs, _ = load_own_data(studio, write_folder(tmp_path / "field", IMAGES, names), None, {})
    assert [len(part) for part in inputs.targets] == [6] and not inputs.evaluations


def test_several_targets_are_named_apart_and_scored_if_labelled(studio, tmp_path):
    paths = [write_folder(tmp_path / site / "images", IMAGES) for site in ("north", "south")]
    inputs, _ = load_own_data(studio, f"{paths[0]},{paths[1]}", None, {})
    assert [part.name for part in inputs.evaluations] == [str(path) for path in paths]


def test_the_survey_says_what_was_found(studio, capsys):
    Image.new("RGB", (300, 200)).save(studio / "a" / "large.png")
    _, side = survey(load_own_data(studio, studio / "b", None, {})[0], skip_unreadable=False)
    output = capsys.readouterr().out
    assert "7 images" in output and "16x16 to 300x200 pixels" in output and side == 16
    assert "Classes: 3 (a, b, c), 2 to 3 source images each" in output


@pytest.mark.parametrize(
    ("names", "source", "expected"),
    [
        (("a", "a", "a"), "studio", "only one class, 'a'"),
        (("", "", ""), "studio", "one folder a class"),
        (("a", "b", ""), "studio", "outside its class folders"),
        (("a", "b", "c"), "stuido", "Did you mean studio"),
        (("a", "b", "c"), "empty", "holds no images"),
    ],
)
def test_a_source_that_cannot_work_is_explained(names, source, expected, tmp_path):
    (tmp_path / "empty").mkdir()
    target = write_folder(tmp_path / "studio", IMAGES, names)
    with pytest.raises(UserError, match=expected):
        load_own_data(tmp_path / source, target, None, {})


def test_splits_are_not_mistaken_for_classes(tmp_path):
    for split in ("train", "test"):
        write_folder(tmp_path / split, IMAGES)
    with pytest.raises(UserError, match="could be test, train, or the folders in them"):
        read_folder(tmp_path).require_labels()


def test_a_flat_test_folder_beside_train_is_not_a_class(tmp_path):
    write_folder(tmp_path / "train", IMAGES)
    write_folder(tmp_path / "test", IMAGES, ("", "", ""))
    with pytest.raises(UserError, match="could be test, train, or the folders in them, a, b, c"):
        read_folder(tmp_path).require_labels()


@pytest.mark.parametrize("exif", [b"Exif\0\0garbage!", b"Exif\0\0MM\0*"])
def test_broken_exif_is_found_by_the_check(exif, studio):
    (studio / "a" / "odd.png").write_bytes(encoded(Image.new("RGB", (4, 4)), exif=exif))
    ((kept, _),) = readable([read_folder(studio)], skip_unreadable=True)
    assert len([decode(path) for path in kept.images]) == 6


def test_a_run_folder_among_the_images_is_passed_over_and_a_garbled_class_is_refused(tmp_path):
    write_folder(tmp_path, striped("plain", 6, 60, 0), ("a", "runs/first", "caf\udce9"))
    for name in ("flags.cfg", "data.json"):
        (tmp_path / "runs" / "first" / name).touch()
    found = read_folder(tmp_path)
    assert len(found) == 4
    with pytest.raises(UserError, match="must be UTF-8 text"):
        class_names_of(Inputs(found, []))
