"""Resolves what a user gave into a whole configuration, with the presets in flags/."""

from pathlib import Path
from typing import Any

from amean_tf.config import FIELDS, Config, Settings
from amean_tf.flagfiles import read_flagfile

_PACKAGE = Path(__file__).parent
# The wheel carries the presets inside the package; a checkout has them beside it.
PRESETS = _PACKAGE / "flags" if (_PACKAGE / "flags").is_dir() else _PACKAGE.parent / "flags"


def preset(name: str) -> dict[str, Any]:
    return read_flagfile(PRESETS / f"{name}.cfg")


def resolve(settings: Settings) -> Config:
    """A user's settings win over the demo's preset, and that over the backbone's."""
    backbone = settings.get("backbone", FIELDS["backbone"].default)
    values = preset(f"backbone{backbone}")
    if settings.get("dataset") == "demo":
        values |= preset("demo")
    return Config(**{**values, **settings})
