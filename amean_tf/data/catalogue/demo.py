"""A small blended task made from what scikit-learn and Matplotlib ship.

The source is print and most of the target is handwriting, a gap that no augmentation closes.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from amean_tf.data.arrays import from_arrays
from amean_tf.data.image_set import ImageSet

SIDE = 28
FONTS = (
    "DejaVuSans",
    "DejaVuSans-Bold",
    "DejaVuSerif-Bold",
    "DejaVuSansMono-Bold",
    "STIXGeneralBol",
)
SIZES = {"train": 1000, "test": 500}

Style = Callable[[np.ndarray, np.random.Generator], np.ndarray]
"""Paints ink, (N, side, side, 1) in 0..1, as colour images in 0..1."""


def _chalk(ink: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return ink


def _paper(ink: np.ndarray, random: np.random.Generator) -> np.ndarray:
    paper = random.uniform(0.75, 1.0, (len(ink), 1, 1, 3))
    pen = random.uniform(0.0, 0.4, (len(ink), 1, 1, 3))
    return paper + ink * (pen - paper)


def _photo(ink: np.ndarray, random: np.random.Generator) -> np.ndarray:
    from sklearn.datasets import load_sample_images

    photos = np.stack(load_sample_images().images)
    count, height, width, _ = photos.shape
    corners = random.integers((count, height - SIDE, width - SIDE), size=(len(ink), 3))
    patches = np.stack([photos[n, y : y + SIDE, x : x + SIDE] for n, y, x in corners])
    return np.abs(patches / 255 - ink)


def _fog(ink: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return 0.4 + 0.3 * ink + random.normal(0, 0.06, ink.shape)


def _sign(ink: np.ndarray, random: np.random.Generator) -> np.ndarray:
    board = random.uniform(0.0, 0.6, (len(ink), 1, 1, 3))
    return board + ink * (1 - board)


STYLES: dict[str, Style] = {
    "chalk": _chalk,
    "paper": _paper,
    "photo": _photo,
    "fog": _fog,
    "sign": _sign,
}


def _handwriting(split: str) -> tuple[list[Image.Image], np.ndarray]:
    """No handwritten digit is both trained on and scored."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    splits = np.resize(["train", "train", "test"], len(digits.target))
    rows = np.random.default_rng(0).permutation(splits) == split
    pixels = (digits.images[rows] * (255 / 16)).astype(np.uint8)
    return [Image.fromarray(glyph) for glyph in pixels], digits.target[rows]


def _print() -> tuple[list[Image.Image], np.ndarray]:
    import matplotlib

    glyphs = []
    for name in FONTS:
        font = ImageFont.truetype(Path(matplotlib.get_data_path(), f"fonts/ttf/{name}.ttf"), 30)
        for digit in range(10):
            glyphs.append(Image.new("L", (SIDE, SIDE)))
            centre = (SIDE / 2, SIDE / 2)
            ImageDraw.Draw(glyphs[-1]).text(centre, str(digit), 255, font, anchor="mm")
    return glyphs, np.tile(np.arange(10), len(FONTS))


def _place(glyph: Image.Image, random: np.random.Generator) -> np.ndarray:
    side = int(random.integers(20, 25))
    margin = (SIDE - side) // 2
    canvas = Image.new("L", (SIDE, SIDE))
    corner = (margin + int(random.integers(-1, 2)), margin + int(random.integers(-1, 2)))
    canvas.paste(glyph.resize((side, side), Image.Resampling.BICUBIC), corner)
    return np.asarray(canvas.rotate(random.uniform(-10, 10), Image.Resampling.BILINEAR))


def _domain(domain: str, split: str) -> ImageSet:
    random = np.random.default_rng([list(STYLES).index(domain), list(SIZES).index(split)])
    glyphs, labels = _print() if domain in ("chalk", "sign") else _handwriting(split)
    rows = np.resize(random.permutation(len(glyphs)), SIZES[split])
    ink = np.stack([_place(glyphs[row], random) for row in rows])[..., None] / 255
    return from_arrays(domain, STYLES[domain](ink, random).clip(0, 1), labels[rows])


def load(data_dir: Path, domains: Sequence[str]) -> list[tuple[ImageSet, ImageSet]]:
    return [(_domain(domain, "train"), _domain(domain, "test")) for domain in domains]
