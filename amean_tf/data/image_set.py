"""Images as a reader finds them, before any resizing."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from amean_tf.errors import UserError

Label = str | int
Images = np.ndarray | Sequence[Path | np.ndarray]
"""One uint8 RGB array, or files and arrays of any sizes."""


@dataclass(frozen=True)
class ImageSet:
    name: str
    items: Sequence[str]
    images: Images
    labels: Sequence[Label] | None = None
    why_unlabelled: str = "Give labels with the images."
    """What to tell a user who needs labels that this set lacks."""

    def __len__(self) -> int:
        return len(self.items)

    def require_labels(self) -> Sequence[Label]:
        if self.labels is None:
            raise UserError(f"{self.name} needs labels. {self.why_unlabelled}")
        return self.labels

    def take(self, rows: Sequence[int] | np.ndarray) -> "ImageSet":
        images = self.images
        return dataclasses.replace(
            self,
            items=[self.items[row] for row in rows],
            images=images[rows] if isinstance(images, np.ndarray) else [images[r] for r in rows],
            labels=None if self.labels is None else [self.labels[row] for row in rows],
        )


@dataclass(frozen=True)
class Inputs:
    """All that a run was given. `validation` is source images kept out of training."""

    source: ImageSet
    targets: Sequence[ImageSet]
    evaluations: Sequence[ImageSet] = ()
    validation: ImageSet | None = None
    hold_out: bool = False
    """Whether to take the validation images from the source."""
    known_classes: Sequence[Label] = ()
    """A benchmark's classes, of which its source may lack some."""


def joined(name: str, parts: Sequence[ImageSet]) -> ImageSet:
    """One pile, without labels."""
    items = [item for part in parts for item in part.items]
    return ImageSet(name, items, [image for part in parts for image in part.images])


def numbered(name: str, count: int) -> list[str]:
    """Names the rows of an array."""
    return [f"{name}[{row}]" for row in range(count)]
