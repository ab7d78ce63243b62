"""Random changes to training images."""

import numpy as np


def shift_and_flip(images: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Takes three uniform draws an image, and shifts it by up to a sixteenth of its side.

    A pretrained backbone reads the central seven eighths, so for it this is a random crop.
    """
    side = images.shape[1]
    reach = side // 16
    padded = np.pad(images, ((0, 0), (reach, reach), (reach, reach), (0, 0)), mode="edge")
    corners = (draws[:, :2] * (2 * reach + 1)).astype(int)
    return np.stack(
        [
            image[top : top + side, left : left + side][:, :: -1 if flip else 1]
            for image, (top, left), flip in zip(padded, corners, draws[:, 2] < 0.5, strict=True)
        ]
    )
