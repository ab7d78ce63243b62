"""Arrays, .npz files and datasets as users bring them."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from support import striped, write_folder

from amean_tf.data.readers import read, read_all
from amean_tf.errors import UserError

SET = striped("plain", 6, 60, 0)
PIXELS, LABELS = np.array(SET.images), np.array(SET.labels)


@pytest.mark.parametrize(
    "images", [PIXELS, PIXELS / 255, PIXELS.astype(np.float32), PIXELS.astype(int), list(PIXELS)]
)
def test_every_range_gives_the_same_pixels(images):
    np.testing.assert_array_equal(read(images, "source", {}).images, PIXELS)


@pytest.mark.parametrize(
    ("images", "expected"),
    [
        (np.linspace(-1, 1, 48).reshape(1, 4, 4, 3), "from -1 to 1"),
        (np.linspace(0, 2.5, 48).reshape(1, 4, 4, 3), "from 0 to 2.5"),
        (np.full((1, 5, 5), 4095, np.uint16), "from 4095 to 4095"),
        (np.full((1, 5, 5), np.nan), "from nan"),
        (np.zeros((2, 3, 8, 8)), r"shape \(2, 3, 8, 8\)"),
        ([np.zeros((8, 8, 4))] * 2, r"shape \(1, 8, 8, 4\)"),
        ([np.zeros((3, 8, 8))] * 2, r"shape \(1, 3, 8, 8\)"),
        ([PIXELS[0], PIXELS[1] / 255], "mixes whole numbers and floats"),
        (np.zeros((2, 784)), r"shape \(2, 784\)"),
        (np.zeros((0, 8, 8)), "no images"),
    ],
)
def test_other_ranges_and_shapes_are_refused(images, expected):
    with pytest.raises(UserError, match=expected):
        read_all(images, "target", {})


def test_grey_arrays_and_mixed_sizes():
    grey = read(PIXELS[..., 0], "source", {}).images
    np.testing.assert_array_equal(grey, PIXELS[..., :1].repeat(3, axis=3))
    # A dark image takes the range of the whole set.
    mixed = read([np.full((4, 5), 1.0), np.full((6, 6, 3), 200.0)], "source", {}).images
    assert [(image.shape, image.max()) for image in mixed] == [((4, 5, 3), 1), ((6, 6, 3), 200)]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (LABELS * 7 + 1, [1, 8, 15]),
        (LABELS[:, None] + 1.0, [1, 2, 3]),
        (np.eye(3)[LABELS], [0, 1, 2]),
        (["x", "y", "z"] * 2, ["x", "y", "z"]),
        (np.array([b"x", b"y", b"z"] * 2), ["x", "y", "z"]),
    ],
)
def test_labels_stay_the_users_own(labels, expected):
    assert read((PIXELS, labels), "source", {}).labels == expected * 2


@pytest.mark.parametrize(
    "labels", [LABELS[:5], LABELS + 0.5, np.ones((6, 3)), ["a"] * 5 + [np.nan], ["a"] * 5 + [None]]
)
def test_unclear_labels_are_refused(labels):
    with pytest.raises(UserError, match="labels"):
        read((PIXELS, labels), "source", {})


def test_npz_files(tmp_path):
    np.savez(tmp_path / "good.npz", images=PIXELS, labels=LABELS)
    assert read(tmp_path / "good.npz", "source", {}).labels == SET.labels
    np.savez(tmp_path / "named.npz", x=PIXELS)
    np.savez(tmp_path / "pickled.npz", images=np.array([PIXELS, None], object))
    (tmp_path / "text.npz").write_text("hello")
    for name, expected in (("named", "holds x"), ("pickled", "pickled"), ("text", "not a zip")):
        with pytest.raises(UserError, match=expected):
            read(tmp_path / f"{name}.npz", "source", {})


@pytest.mark.parametrize("batch", [None, 4])
@pytest.mark.parametrize("element", [(PIXELS, LABELS), {"image": PIXELS / 255, "label": LABELS}])
def test_datasets(element, batch):
    dataset = tf.data.Dataset.from_tensor_slices(element)
    images = read(dataset.batch(batch) if batch else dataset, "source", {})
    np.testing.assert_array_equal(images.images, PIXELS)
    assert images.labels == SET.labels
    with pytest.raises(UserError, match="repeats for ever"):
        read(dataset.repeat(), "source", {})


def test_a_keras_folder_dataset_keeps_its_class_names(tmp_path):
    dataset = keras.utils.image_dataset_from_directory(write_folder(tmp_path, SET), shuffle=False)
    assert read(dataset, "source", {}).labels == list("aabbcc")


def test_tfds_builders(tmp_path, monkeypatch):
    import tensorflow_datasets as tfds

    class AmeanStripes(tfds.core.GeneratorBasedBuilder):
        VERSION = "1.0.0"

        def _info(self):
            label = tfds.features.ClassLabel(names=["top", "middle", "low"])
            features = tfds.features.FeaturesDict({"image": tfds.features.Image(), "label": label})
            return tfds.core.DatasetInfo(builder=self, features=features)

        def _split_generators(self, manager):
            return {"train": self._generate_examples(6), "test": self._generate_examples(2)}

        def _generate_examples(self, count):
            return ((n, {"image": PIXELS[n], "label": LABELS[n]}) for n in range(count))

    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)
    assert sorted(read("tfds:amean_stripes", "source", {}).labels)[::2] == ["low", "middle", "top"]
    assert len(read("tfds:amean_stripes", "evaluation", {})) == 2
    assert len(read("tfds:amean_stripes@train[:3]", "source", {})) == 3
    with pytest.raises(UserError, match="train, test"):
        read("tfds:amean_stripes@other", "source", {})


@pytest.mark.parametrize(
    ("given", "sizes"),
    [
        (PIXELS, {"target": 6}),
        (list(PIXELS), {"target": 6}),
        ([Image.fromarray(image) for image in PIXELS], {"target": 6}),
        (PIXELS[0], {"target": 1}),
        ((PIXELS, None), {"target": 6}),
        ((PIXELS, tuple(LABELS)), {"target": 6}),
        ((PIXELS, LABELS), {"target": 6}),
        ((PIXELS, PIXELS[:2]), {"target 1": 6, "target 2": 2}),
        ({"north": (PIXELS, LABELS), "south": PIXELS[:2]}, {"north": 6, "south": 2}),
    ],
)
def test_one_target_or_several(given, sizes):
    assert {part.name: len(part) for part in read_all(given, "target", {})} == sizes
