"""Arrays and .npz files."""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from amean_tf.data.decoding import as_shown
from amean_tf.data.image_set import Images, ImageSet, Label, numbered
from amean_tf.errors import UserError
from amean_tf.limits import MAX_ARRAY_BYTES, MAX_PIXELS


def is_one_image(shape: Sequence[int | None]) -> bool:
    return len(shape) == 2 or (len(shape) == 3 and shape[-1] in (1, 3))


def looks_like_one_image(given: Any) -> bool:
    """Also true of RGBA and channels-first images, so that they are refused and not cut up."""
    shape: Sequence[int] = getattr(given, "shape", ())
    misshapen = len(shape) == 3 and (shape[-1] == 4 or shape[0] == 3)
    return isinstance(given, Image.Image) or is_one_image(shape) or misshapen


def to_rgb_bytes(name: str, batches: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Takes whole numbers, or floats in 0..1 or 0..255. One range holds for all the batches."""
    if not batches or any(batch.size == 0 for batch in batches):
        raise UserError(f"{name} holds no images.")
    for batch in batches:
        if batch.dtype.kind not in "buif" or not is_one_image(batch.shape[1:]):
            raise UserError(
                f"{name} has shape {batch.shape} and type {batch.dtype}. Images must be numbers "
                "of shape (N, height, width) or (N, height, width, 1 or 3)."
            )
        if batch.shape[1] * batch.shape[2] > MAX_PIXELS:
            raise UserError(f"{name} has images over the limit of {MAX_PIXELS:,} pixels.")
    if len({batch.dtype.kind == "f" for batch in batches}) > 1:
        raise UserError(f"{name} mixes whole numbers and floats. Give all its images one type.")
    if any(batch.dtype != np.uint8 for batch in batches):
        scale = np.float32(_scale_to_bytes(name, batches))
        batches = [np.rint(batch * scale).astype(np.uint8) for batch in batches]
    return [np.broadcast_to(b.reshape(*b.shape[:3], -1), (*b.shape[:3], 3)) for b in batches]


def _scale_to_bytes(name: str, batches: Sequence[np.ndarray]) -> int:
    extremes = np.array([(batch.min(), batch.max()) for batch in batches], np.float64)
    low, high, whole = extremes.min(), extremes.max(), batches[0].dtype.kind in "ui"
    # Resizing floats overshoots by a rounding error.
    if low >= -0.001 and high <= 1.001 and not whole:
        return 255
    # Floats that peak a little over 1 were standardised or scaled, not left in 0..255.
    if low >= -0.001 and high <= 255.001 and (whole or high >= 16):
        return 1
    raise UserError(f"{name} has values from {low:g} to {high:g}. Scale them to 0..1 or 0..255.")


def to_labels(name: str, labels: ArrayLike, count: int) -> list[Label]:
    """Takes whole numbers, strings or one-hot rows."""
    values = np.asarray(labels)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    elif values.ndim == 2 and np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all():
        values = values.argmax(axis=1)
    if values.shape != (count,):
        raise UserError(
            f"{name} has {count} images and labels of shape {values.shape}. "
            "Give one label, or one one-hot row, an image."
        )
    if values.dtype.kind in "buif":
        if not (np.isfinite(values).all() and (values % 1 == 0).all()):
            raise UserError(f"{name} has labels that are not whole numbers or names.")
        return values.astype(int).tolist()
    given = np.asarray(labels, object).ravel().tolist()
    if not all(isinstance(label, str | bytes | int) for label in given):
        raise UserError(f"{name} has labels that are missing, or not whole numbers or names.")
    return [label.decode() if isinstance(label, bytes) else str(label) for label in given]


def from_arrays(name: str, images: Any, labels: ArrayLike | None = None) -> ImageSet:
    """Takes one array of images, a list of images of any sizes, or one colour image."""
    shape: Sequence[int] = getattr(images, "shape", ())
    if isinstance(images, Image.Image) or (len(shape) == 3 and shape[-1] in (1, 3, 4)):
        images = [images]
    pixels: Images
    if isinstance(images, list | tuple):
        arrays = [as_shown(i) if isinstance(i, Image.Image) else np.asarray(i) for i in images]
        pixels = [batch[0] for batch in to_rgb_bytes(name, [array[None] for array in arrays])]
    else:
        (pixels,) = to_rgb_bytes(name, [np.asarray(images)])
    return ImageSet(
        name,
        numbered(name, len(pixels)),
        pixels,
        None if labels is None else to_labels(name, labels, len(pixels)),
    )


def read_npz(path: Path) -> ImageSet:
    try:
        with zipfile.ZipFile(path) as zipped, np.load(path, allow_pickle=False) as archive:
            found = archive.files
            fits = sum(entry.file_size for entry in zipped.infolist()) <= MAX_ARRAY_BYTES
            arrays = {key: archive[key] for key in ("images", "labels") if key in found and fits}
    except (ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(
            f"{path} cannot be read: {error}. Save plain arrays with numpy.savez; "
            "pickled objects are refused."
        ) from None
    if not fits:
        raise UserError(
            f"{path} unpacks to more than the limit of {MAX_ARRAY_BYTES / 2**30:g} GiB. "
            "Save its images as files, which are read from disk as they are needed."
        )
    if "images" not in arrays:
        raise UserError(
            f"{path} holds {', '.join(found)}. Name the arrays 'images' and, if any, 'labels'."
        )
    return from_arrays(str(path), arrays["images"], arrays.get("labels"))
