"""The one configuration. The flags are generated from it; presets in flags/ fill the gaps."""

import dataclasses
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Annotated, Any

from amean_tf.errors import UserError, near_matches, require_choice
from amean_tf.limits import MAX_IMAGE_SIZE

Settings = Mapping[str, Any]
"""Some of the fields of `Config`, as a user or a preset gives them."""

DIGIT_BACKBONES = ("1", "2")
READER_SETTINGS = ("list_root", "replace_prefix", "skip_unreadable")
METHODS = (
    *("amean", "amean_plus", "source_only", "revgrad", "dan", "rtn", "jan"),
    *("adda", "gta", "vada", "dirt_t", "cdan", "mcc", "mcda"),
)
AUTO = "auto"
EDGES = "edges"
AUGMENTATIONS = (
    *(EDGES, "flip", "stroke", "clutter", "warp"),
    *("backdrop", "blur", "noise", "exposure", "tint"),
)
Paths = Annotated[tuple[str, ...], "paths"]
Count = int | str
"""A number, or `AUTO`."""


def setting(
    description: str,
    default: Any = dataclasses.MISSING,
    *,
    choices: tuple[str, ...] = (),
    least: float | None = None,
    most: float | None = None,
    location: bool = False,
) -> Any:
    """Declares a field. A `location` says what is read or written, and leaves the model alone."""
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
    scores_only: bool = setting(
        "Leave out the SavedModel and the report, as a sweep does. "
        "Repeating the run without this adds them, with no training.",
        False,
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
    method: str = setting(
        "How to adapt; by default amean on the paper's three data sets, else amean_plus.",
        choices=METHODS,
    )
    update: str = setting("AMEAN's update rule.", choices=("joint", "alternating"))
    k: Count = setting(
        "How many hidden domains to look for, or auto. By default auto, except that amean takes "
        "a built-in data set's number of targets.",
        least=1,
    )
    steps: int = setting("Training steps. Every schedule stretches to fit.", least=1)
    seed: int = setting("Seeds the weights, batches and noise.", 0, least=0, most=2**31 - 1)
    replicas: int = setting("Devices to train on; 0 is every GPU, or else one CPU.", 0, least=0)
    precision: str = setting(
        "auto computes in bfloat16 where the hardware has it.", "auto", choices=("auto", "float32")
    )

    image_size: int = setting("The side that images are resized to.", least=16, most=MAX_IMAGE_SIZE)
    augment: str = setting(
        "standard is a random crop and flip, strong is all of --augmentations, and auto is those "
        "that do not hide the source's classes. By default auto, except for the paper's methods "
        "and baselines on its data sets.",
        choices=("none", "standard", "strong", AUTO),
    )
    augmentations: tuple[str, ...] = setting(
        "What strong uses and auto chooses from; by default those that suit the backbone.",
        (),
        choices=AUGMENTATIONS,
    )
    dropout: float = setting("The rate of the network's dropout layers.", least=0, most=0.95)
    batch_size: int = setting("Rows a step, half source and half target.", least=4)
    source_sampling: str = setting(
        "balanced draws the same number of rows from each class.",
        "uniform",
        choices=("uniform", "balanced"),
    )
    target_sampling: str = setting(
        "balanced draws the same number of rows from each cluster.",
        choices=("uniform", "balanced"),
    )
    optimizer: str = setting("The optimiser.", choices=("adam", "sgd"))
    learning_rate: float = setting("The rate at step 0.", least=0)
    pretrained_rate: float = setting("The share of it that pretrained layers get.", 0.1, least=0)
    momentum: float = setting("SGD's momentum, or Adam's beta1.", least=0, most=0.999)
    decay: str = setting("The rate's schedule.", choices=("constant", "cosine", "inverse"))

    lambda_st: float = setting(
        "Weight of the loss between source and target: the discriminator's, MMD or MCC.", least=0
    )
    lambda_swapped: float = setting(
        "Weight of the discriminator's loss with swapped labels: alternating AMEAN, VADA.",
        0.01,
        least=0,
    )
    gamma: float = setting("Weight of the loss between clusters.", least=0)
    gamma_schedule: str = setting("linear rises from 0 to gamma.", choices=("constant", "linear"))
    beta: float = setting("Weight of the entropy penalty.", least=0)
    rho: float = setting("Weight of VAT on the target.", least=0)
    reversal_ramp: float = setting(
        "The share of the run over which gradient reversal, or RTN's entropy, ramps up.",
        least=0.001,
    )
    vat_radius: float = setting(
        "Length of VAT's perturbation, as a share of the row's on cached features; 0 is off.",
        least=0,
    )
    vat_probe: float = setting("Length of the probe that finds its direction.", least=1e-6)

    gta_alpha: float = setting("GTA's weight for the class of a redrawn source row.", 0.1, least=0)
    gta_beta: float = setting("GTA's weight for a redrawn target row's realness.", 0.03, least=0)
    gta_width: int = setting("The filters of GTA's outer layers; its paper has 64.", 16, least=1)

    refits: int = setting("How often the target's domains are found anew in a run.", least=1)
    taught_share: float = setting(
        "The share of the target that amean_plus has labelled by its last refit.",
        0.9,
        least=0.3,
        most=1,
    )
    meta_sample: int = setting("The most target images that a fit uses.", 5120, least=256)
    meta_steps: int = setting(
        "The most steps in each phase of the first fit; a refit takes a quarter.", 160, least=4
    )

    def __post_init__(self) -> None:
        check_settings(vars(self))
        if self.k != AUTO and int(self.k) > self.meta_sample:
            raise UserError(f"--k must be at most --meta_sample, which is {self.meta_sample}.")
        if self.finetune != "none" and self.backbone in DIGIT_BACKBONES:
            raise UserError(
                f"Backbone {self.backbone} is not pretrained, so --finetune does not apply."
            )
        if self.augment in ("standard", "strong") and self.caches_features:
            raise UserError("--augment needs --finetune=all: a frozen layer sees each image once.")
        if self.augmentations and self.caches_features:
            raise UserError(
                "--augmentations needs --finetune=all, or a backbone that is not frozen."
            )
        if self.sees_edges and self.backbone not in DIGIT_BACKBONES:
            raise UserError(
                "A pretrained backbone has learnt from colours, so it cannot see edges."
            )
        if self.method == "gta" and self.backbone not in DIGIT_BACKBONES:
            raise UserError(
                "gta redraws each image from its features, with a generator for small images that "
                "cannot draw photos. Use --backbone=1 or 2, or another method."
            )

    @property
    def sees_edges(self) -> bool:
        """Only settled once the run is planned."""
        return EDGES in self.augmentations

    @property
    def caches_features(self) -> bool:
        return self.backbone not in DIGIT_BACKBONES and self.finetune != "all"

    @property
    def normalises_images(self) -> bool:
        """That erases colour, which amean_plus only does after a check."""
        return self.backbone == "2" and self.method != "amean_plus"

    def identity(self) -> dict[str, Any]:
        """Returns the settings that decide which model comes out, given the data."""
        return {n: v for n, v in vars(self).items() if not FIELDS[n].metadata["location"]}


FIELDS = {field.name: field for field in dataclasses.fields(Config)}
_ACCEPTED: dict[object, Any] = {str: str, int: int, float: float, bool: bool, Count: Count}


def check_settings(settings: Settings) -> None:
    for name, value in settings.items():
        if name not in FIELDS:
            raise UserError(f"There is no setting '{name}'.{near_matches(name, FIELDS)}")
        rules = FIELDS[name].metadata
        if not isinstance(value, _ACCEPTED.get(FIELDS[name].type, tuple)):
            raise UserError(f"--{name} cannot be {value!r}: that is the wrong type.")
        if rules["choices"] and value != FIELDS[name].default:
            for each in value if isinstance(value, tuple) else [value]:
                require_choice(f"--{name}", each, rules["choices"])
        if FIELDS[name].type == Count and isinstance(value, str):
            if value != AUTO:
                raise UserError(f"--{name} must be a whole number or {AUTO}, not {value!r}.")
            continue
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
    if wanted in (int, Count) and isinstance(value, Integral):
        return int(value)
    return tuple(value) if isinstance(value, list) else value
