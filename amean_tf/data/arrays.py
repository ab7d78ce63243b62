"""Arrays and .npz files."""

import zipfile
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from amean_tf.data.image_set import ImageSet, Label, numbered
from amean_tf.errors import UserError


def to_rgb_bytes(name: str, images: np.ndarray) -> np.ndarray:
    """Takes (N, H, W) or (N, H, W, 1 or 3), as whole numbers or floats in 0..1 or 0..255."""
    shape = images.shape
    if images.ndim == 3:
        images = images[..., None]
    if images.ndim != 4 or images.shape[-1] not in (1, 3) or images.dtype.kind not in "buif":
        raise UserError(
            f"{name} has shape {shape} and type {images.dtype}. Images must be numbers of "
            "shape (N, height, width) or (N, height, width, 1 or 3)."
        )
    if images.size == 0:
        raise UserError(f"{name} holds no images.")
    if images.dtype != np.uint8:
        low, high = float(images.min()), float(images.max())
        # Resizing floats in 0..1 overshoots by a rounding error.
        unit = images.dtype.kind in "bf" and high <= 1.001
        # Floats that peak just over 1 were standardised or scaled, not left in 0..255.
        unclear = images.dtype.kind == "f" and not unit and high < 16
        if unclear or not (low >= -0.001 and high <= 255.001):
            raise UserError(
                f"{name} has values from {low:g} to {high:g}. Scale them to 0..1 or 0..255."
            )
        images = np.rint(images * np.float32(255 if unit else 1)).astype(np.uint8)
    return np.broadcast_to(images, (*images.shape[:3], 3))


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
    return [v.decode() if isinstance(v, bytes) else str(v) for v in values.tolist()]


def from_arrays(name: str, images: ArrayLike, labels: ArrayLike | None = None) -> ImageSet:
    pixels = to_rgb_bytes(name, np.asarray(images))
    return ImageSet(
        name,
        numbered(name, len(pixels)),
        pixels,
        None if labels is None else to_labels(name, labels, len(pixels)),
    )


def read_npz(path: Path) -> ImageSet:
    try:
        with zipfile.ZipFile(path), np.load(path, allow_pickle=False) as archive:
            found = archive.files
            arrays = {key: archive[key] for key in ("images", "labels") if key in found}
    except (ValueError, zipfile.BadZipFile) as error:
        raise UserError(
            f"{path} cannot be read: {error}. Save plain arrays with numpy.savez; "
            "pickled objects are refused."
        ) from None
    if "images" not in arrays:
        raise UserError(
            f"{path} holds {', '.join(found)}. Name the arrays 'images' and, if any, 'labels'."
        )
    return from_arrays(path.name, arrays["images"], arrays.get("labels"))
