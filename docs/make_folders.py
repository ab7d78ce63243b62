"""Writes the tutorial's folders from the demo's images: python docs/make_folders.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from amean_tf.data.catalogue import load_dataset
from amean_tf.data.image_set import ImageSet


def write(images: ImageSet, folder: Path, count: int, by_class: bool) -> None:
    for row, label in enumerate(images.require_labels()[:count]):
        place = folder / str(label) if by_class else folder
        place.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.asarray(images.images[row])).save(place / f"{images.name}_{row:03d}.png")


root = Path(sys.argv[1])
demo, _ = load_dataset({"dataset": "demo"})
write(demo.source, root / "studio", 1000, by_class=True)
for target, evaluation in zip(demo.targets, demo.evaluations, strict=True):
    write(target, root / "field", 250, by_class=False)
    write(evaluation, root / "field_labelled", 50, by_class=True)
print(f"Wrote studio, field and field_labelled in {root}")
