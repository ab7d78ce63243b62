"""Blending-target domain adaptation in Keras."""

__version__ = "0.1.0"
