"""The one configuration. The flags are generated from it; presets in flags/ fill the gaps."""

import dataclasses
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Annotated, Any

from amean_tf.errors import UserError, near_matches, require_choice

Settings = Mapping[str, Any]
"""Some of the fields of `Config`, as a user or a preset gives them."""

DIGIT_BACKBONES = ("1", "2")
READER_SETTINGS = ("list_root", "replace_prefix", "skip_unreadable")
Paths = Annotated[tuple[str, ...], "paths"]


def setting(
    description: str,
    default: Any = dataclasses.MISSING,
    *,
    choices: tuple[str, ...] = (),
    least: float | None = None,
    most: float | None = None,
    location: bool = False,
) -> Any:
    """Declares a field. A `location` says where things are, and does not change the model."""
    return dataclasses.field(
        default=default,
        metadata={
            "description": description,
            "choices": choices,
            "least": least,
            "most": most,
            "location": location,
        },
    )


@dataclass(frozen=True, kw_only=True)
class Config:
    """Every resolved setting of a run. A field without a default takes a preset's value."""

    source_data: str = setting(
        "Your labelled images: class folders, an image list, a CSV, an .npz or tfds:NAME.",
        "",
        location=True,
    )
    target_data: Paths = setting(
        "Your unlabelled images, in the same forms. Repeat it or use commas for several.",
        (),
        location=True,
    )
    eval_data: Paths = setting("Labelled target images, for scoring only.", (), location=True)
    list_root: str = setting(
        "The folder that a list's relative paths start from; by default the list's own.",
        "",
        location=True,
    )
    replace_prefix: str = setting(
        "OLD=NEW replaces the start of each path in a list.", "", location=True
    )
    skip_unreadable: bool = setting(
        "Leave out files that cannot be read, and list them.", False, location=True
    )

    dataset: str = setting(
        "A built-in task; by default the demo.",
        "",
        choices=("demo", "digit5", "office31", "officehome", "pacs", "domainnet"),
    )
    source: str = setting("The labelled domain of --dataset; by default its first.", "")
    targets: tuple[str, ...] = setting("The domains to blend; by default all the others.", ())
    data_dir: str = setting(
        "Holds one folder a data set; by default $AMEAN_DATA_DIR, else your cache folder.",
        "",
        location=True,
    )
    run_dir: str = setting(
        "Where the outputs go; by default under runs/, named from the settings and the data.",
        "",
        location=True,
    )

    backbone: str = setting(
        "1, 2, alexnet, resnet50, dinov2, hf://org/model or a model's folder; "
        "by default 1 for small images and dinov2 for photos."
    )
    finetune: str = setting(
        "How much of a pretrained backbone to train.", "none", choices=("none", "last", "all")
    )
    init_from: str = setting("A finished run whose model this one starts from.", "")
    method: str = setting("How to adapt.", "amean", choices=("amean", "revgrad", "source_only"))
    update: str = setting("AMEAN's update rule.", choices=("joint", "alternating"))
    k: int = setting(
        "How many hidden domains to look for; by default a data set's number of targets, else 4.",
        least=1,
    )
    steps: int = setting("Training steps. Every schedule stretches to fit.", least=1)
    seed: int = setting("Seeds the weights, batches and noise.", 0, least=0, most=2**31 - 1)
    replicas: int = setting("Devices to train on; 0 is every GPU, or else one CPU.", 0, least=0)
    precision: str = setting(
        "auto computes in bfloat16 where the hardware has it.", "auto", choices=("auto", "float32")
    )

    image_size: int = setting("The side that images are resized to.", least=16)
    augment: str = setting(
        "standard is a random crop and flip.", "none", choices=("none", "standard")
    )
    batch_size: int = setting("Rows a step, half source and half target.", least=4)
    target_sampling: str = setting(
        "balanced draws the same number of rows from each cluster.",
        choices=("uniform", "balanced"),
    )
    optimizer: str = setting("The optimiser.", choices=("adam", "sgd"))
    learning_rate: float = setting("The rate at step 0.", least=0)
    pretrained_rate: float = setting("The share of it that pretrained layers get.", 0.1, least=0)
    momentum: float = setting("SGD's momentum, or Adam's beta1.", least=0, most=0.999)
    decay: str = setting("The rate's schedule.", choices=("constant", "cosine", "inverse"))

    lambda_st: float = setting("Weight of the source-or-target loss, joint update.", least=0)
    lambda_swapped: float = setting(
        "Weight of that loss with swapped labels, alternating update.", 0.01, least=0
    )
    gamma: float = setting("Weight of the loss between clusters.", least=0)
    gamma_schedule: str = setting("linear rises from 0 to gamma.", choices=("constant", "linear"))
    beta: float = setting("Weight of the entropy penalty.", least=0)
    rho: float = setting("Weight of VAT on the target.", least=0)
    reversal_ramp: float = setting(
        "The share of the run over which gradient reversal ramps up.", least=0.001
    )
    vat_radius: float = setting(
        "Length of VAT's perturbation, as a share of the row's on cached features; 0 is off.",
        least=0,
    )
    vat_probe: float = setting("Length of the probe that finds its direction.", least=1e-6)

    refits: int = setting("Meta-learner fits in a run, at least 500 steps apart.", least=1)
    meta_sample: int = setting("The most target images that a fit uses.", 5120, least=256)
    meta_steps: int = setting(
        "The most steps in each phase of the first fit; a refit takes a quarter.", 160, least=4
    )

    def __post_init__(self) -> None:
        check_settings(vars(self))
        if self.k > self.meta_sample:
            raise UserError(f"--k must be at most --meta_sample, which is {self.meta_sample}.")
        if self.finetune != "none" and self.backbone in DIGIT_BACKBONES:
            raise UserError(
                f"Backbone {self.backbone} is not pretrained, so --finetune does not apply."
            )
        if self.augment != "none" and self.caches_features:
            raise UserError("--augment needs --finetune=all: a frozen layer sees each image once.")

    @property
    def caches_features(self) -> bool:
        return self.backbone not in DIGIT_BACKBONES and self.finetune != "all"

    def identity(self) -> dict[str, Any]:
        """Returns the settings that decide which model comes out, given the data."""
        return {n: v for n, v in vars(self).items() if not FIELDS[n].metadata["location"]}


FIELDS = {field.name: field for field in dataclasses.fields(Config)}
_ACCEPTED: dict[object, Any] = {str: str, int: int, float: float, bool: bool}


def check_settings(settings: Settings) -> None:
    for name, value in settings.items():
        if name not in FIELDS:
            raise UserError(f"There is no setting '{name}'.{near_matches(name, FIELDS)}")
        rules = FIELDS[name].metadata
        if not isinstance(value, _ACCEPTED.get(FIELDS[name].type, tuple)):
            raise UserError(f"--{name} cannot be {value!r}: that is the wrong type.")
        if rules["choices"] and value != FIELDS[name].default:
            require_choice(f"--{name}", value, rules["choices"])
        if rules["least"] is not None and not rules["least"] <= value < math.inf:
            raise UserError(f"--{name} must be a number of at least {rules['least']}, not {value}.")
        if rules["most"] is not None and value > rules["most"]:
            raise UserError(f"--{name} must be at most {rules['most']}, not {value}.")


def from_python(name: str, value: Any) -> Any:
    """Gives a setting the type that its flag would have, where that loses nothing."""
    wanted = FIELDS[name].type if name in FIELDS else None
    if isinstance(value, os.PathLike) or name == "backbone":
        return str(value)
    if wanted is float and isinstance(value, Real):
        return float(value)
    if wanted is int and isinstance(value, Integral):
        return int(value)
    return tuple(value) if isinstance(value, list) else value
