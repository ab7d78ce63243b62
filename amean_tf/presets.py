"""Resolves what a user gave into a whole configuration, with the presets in flags/."""

from pathlib import Path
from typing import Any

from amean_tf.config import AUTO, DIGIT_BACKBONES, Config, Settings
from amean_tf.flagfiles import read_flagfile

_PACKAGE = Path(__file__).parent
# The wheel carries the presets inside the package; a checkout has them beside it.
PRESETS = _PACKAGE / "flags" if (_PACKAGE / "flags").is_dir() else _PACKAGE.parent / "flags"
PAPERS_DATASETS = ("digit5", "office31", "officehome")


def preset(name: str) -> dict[str, Any]:
    return read_flagfile(PRESETS / f"{name}.cfg")


def resolve(settings: Settings) -> Config:
    """Layers the presets: the backbone's column of the paper's Table 4, then the method's.

    The user's settings win.
    """
    backbone, finetune = settings["backbone"], settings.get("finetune", "none")
    is_papers_task = settings.get("dataset") in PAPERS_DATASETS
    method = settings.get("method", default_method(settings))
    if backbone in DIGIT_BACKBONES:
        kind, values = "digits", preset(f"backbone{backbone}")
    else:
        kind, values = finetune, preset("alexnet" if backbone == "alexnet" else "resnet50")
        if finetune != "all":
            values |= preset(f"finetune_{finetune}")
    if method == "amean_plus" or not is_papers_task:
        values["augment"] = AUTO

    for name in (f"methods/{method}", f"methods/{method}_{kind}"):
        if (PRESETS / f"{name}.cfg").exists():
            values |= preset(name)
    if settings.get("dataset") == "demo":
        values |= preset("demo")
    k = len(settings["targets"]) if method == "amean" and settings.get("targets") else AUTO
    return Config(**{**values, "method": method, "k": k, **settings})


def default_method(settings: Settings) -> str:
    return "amean" if settings.get("dataset") in PAPERS_DATASETS else "amean_plus"
