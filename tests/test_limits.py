import numpy as np
import pytest

from amean_tf import limits
from amean_tf.data import arrays
from amean_tf.data.classes import class_names_of
from amean_tf.data.image_set import Inputs
from amean_tf.data.lists import read_list
from amean_tf.errors import UserError


def test_too_many_classes():
    count = limits.MAX_CLASSES + 1
    source = arrays.from_arrays("source", np.zeros((count, 2, 2), np.uint8), np.arange(count))
    with pytest.raises(UserError, match="10,001 classes, over the limit of 10,000"):
        class_names_of(Inputs(source, []))


def test_a_list_with_too_many_lines_or_bytes(tmp_path):
    (path := tmp_path / "list.txt").write_text("a\n" * (limits.MAX_LIST_LINES + 1))
    with pytest.raises(UserError, match="over the limit of 10,000,000 lines"):
        read_list(path)
    with path.open("wb") as file:
        file.truncate(limits.MAX_LIST_BYTES + 1)
    with pytest.raises(UserError, match="over the limit of 2 GiB"):
        read_list(path)


def test_an_array_with_too_many_pixels_and_an_npz_that_unpacks_too_large(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="over the limit of 120,000,000 pixels"):
        arrays.from_arrays("huge", np.broadcast_to(np.float32(0), (1, 11_000, 11_000)))
    np.savez_compressed(tmp_path / "a.npz", images=np.zeros((99, 99, 99), np.uint8))
    monkeypatch.setattr(arrays, "MAX_ARRAY_BYTES", 100_000)
    with pytest.raises(UserError, match="unpacks to more than the limit"):
        arrays.read_npz(tmp_path / "a.npz")
