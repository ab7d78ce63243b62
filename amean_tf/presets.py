"""Resolves what a user gave into a whole configuration, with the presets in flags/."""

from pathlib import Path
from typing import Any

from amean_tf.config import DIGIT_BACKBONES, Config, Settings
from amean_tf.flagfiles import read_flagfile

_PACKAGE = Path(__file__).parent
# The wheel carries the presets inside the package; a checkout has them beside it.
PRESETS = _PACKAGE / "flags" if (_PACKAGE / "flags").is_dir() else _PACKAGE.parent / "flags"


def preset(name: str) -> dict[str, Any]:
    return read_flagfile(PRESETS / f"{name}.cfg")


def resolve(settings: Settings) -> Config:
    """Starts from the backbone's column of the paper's Table 4. The user's settings win."""
    backbone, finetune = settings["backbone"], settings.get("finetune", "none")
    if backbone in DIGIT_BACKBONES:
        values = preset(f"backbone{backbone}")
    else:
        values = preset("alexnet" if backbone == "alexnet" else "resnet50")
        if finetune != "all":
            values |= preset(f"finetune_{finetune}")
    if settings.get("dataset") == "demo":
        values |= preset("demo")
    return Config(**{**values, **settings})
