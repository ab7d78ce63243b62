"""A view of an image that colour, brightness, contrast and polarity cannot change."""

from typing import Any

from keras import ops

HUE_GAIN = 2.5
"""Colour edges are fainter than those of brightness, and shading and texture spoil them less."""


def edges(images: Any) -> Any:
    """Gives each pixel's edge strength, and its orientation as the cosine and sine of twice it.

    These are the structure tensor summed over the colour channels, scaled by the image's mean
    edge energy. Keras's own operations let a .keras file hold them without this package.
    """
    # Whole planes are several times faster to work on than pixels of three values.
    planes = [images[:, :, :, channel] for channel in range(3)]
    grey = (planes[0] + planes[1] + planes[2]) * ((1 - HUE_GAIN) / 3)
    xx = yy = xy = 0
    for plane in planes:
        vivid = plane * HUE_GAIN + grey
        across = vivid[:, 1:-1, 2:] - vivid[:, 1:-1, :-2]
        down = vivid[:, 2:, 1:-1] - vivid[:, :-2, 1:-1]
        xx, yy, xy = across * across + xx, down * down + yy, across * down + xy
    strength = ops.sqrt(xx + yy + 1e-8)
    gain = ops.rsqrt(ops.mean(xx + yy, axis=(1, 2), keepdims=True) + 1e-5)
    turn = gain / strength
    view = ops.stack([strength * gain * 1.5 - 1, (xx - yy) * turn, xy * turn * 2], axis=1)
    return ops.transpose(ops.pad(view, ((0, 0), (0, 0), (1, 1), (1, 1))), (0, 2, 3, 1))
