"""The values of --backbone. Importing this does not start TensorFlow."""

from pathlib import Path

from amean_tf.config import DIGIT_BACKBONES
from amean_tf.errors import UserError, near_matches

CUSTOM = "<keras>"
"""Stands in flags.cfg for an extractor that came from Python."""
HUB_PREFIX = "hf://"
PINNED = {
    "resnet50": "hf://timm/resnet50.tv_in1k@78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
    "dinov2": "hf://facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056",
}
NAMED = (*DIGIT_BACKBONES, "alexnet", *PINNED)
LARGEST_SMALL_SIDE = 64


def default_backbone(typical_side: int) -> str:
    return "1" if typical_side <= LARGEST_SMALL_SIDE else "dinov2"


def checked_backbone(name: str, has_extractor: bool) -> str:
    """Returns the name as flags.cfg records it."""
    if name == CUSTOM and not has_extractor:
        raise UserError("This run took its backbone from Python. Pass it to amean_tf.adapt again.")
    if name in (*NAMED, CUSTOM) or name.startswith(HUB_PREFIX):
        return name
    if Path(name, "config.json").expanduser().is_file():
        return str(Path(name).expanduser().resolve())
    raise UserError(
        f"--backbone cannot be '{name}'. Give {', '.join(NAMED)}, hf://org/model, or a folder "
        f"with a config.json.{near_matches(name, NAMED)}"
    )
