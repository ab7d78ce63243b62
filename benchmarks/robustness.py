"""Awkward targets, on which amean_plus must end no more than a point under source-only.

    python benchmarks/robustness.py [--cases=skewed,missing] [--seeds=0,1]

It takes the flags of a run, and builds each case from that data set: by default the demo.
"""

import dataclasses
from collections.abc import Callable

import harness  # isort: skip
import numpy as np

from amean_tf.data.arrays import from_arrays
from amean_tf.data.catalogue import load_dataset
from amean_tf.data.classes import class_ids, class_names_of
from amean_tf.data.image_set import ImageSet, Inputs

Case = Callable[[Inputs, np.random.Generator], Inputs]
HUES = np.array([(1, 0.25, 0.25), (0.25, 1, 0.25), (0.3, 0.3, 1), (1, 1, 0.25)])


def no_shift(inputs: Inputs, random: np.random.Generator) -> Inputs:
    rows = random.permutation(len(inputs.source))
    source, target = map(inputs.source.take, np.array_split(rows, 2))
    return Inputs(source, [target], [inputs.validation or target])


def thinned(inputs: Inputs, random: np.random.Generator, shares: np.ndarray) -> Inputs:
    """Keeps a share of each class, in the target and in the scored images alike."""
    names, shares = class_names_of(inputs), random.permutation(shares)

    def thin(part: ImageSet) -> ImageSet:
        return part.take(np.flatnonzero(random.random(len(part)) < shares[class_ids(part, names)]))

    return Inputs(inputs.source, [*map(thin, inputs.targets)], [*map(thin, inputs.evaluations)])


def skewed(inputs: Inputs, random: np.random.Generator) -> Inputs:
    return thinned(inputs, random, np.geomspace(1, 0.1, len(class_names_of(inputs))))


def missing(inputs: Inputs, random: np.random.Generator) -> Inputs:
    return thinned(inputs, random, np.arange(len(class_names_of(inputs))) % 2)


def rare_domain(inputs: Inputs, random: np.random.Generator) -> Inputs:
    *common, rare = (inputs.targets[n] for n in random.permutation(len(inputs.targets)))
    rows = random.permutation(len(rare))[: round(sum(map(len, common)) * 3 / 97)]
    return dataclasses.replace(inputs, targets=[*common, rare.take(rows)])


def few_images(inputs: Inputs, random: np.random.Generator) -> Inputs:
    each = 200 // len(inputs.targets)
    targets = [part.take(random.permutation(len(part))[:each]) for part in inputs.targets]
    return dataclasses.replace(inputs, targets=targets)


def colour_as_class(inputs: Inputs, random: np.random.Generator) -> Inputs:
    """Tints each image at random. The tint is its class, whatever it shows. Needs arrays."""

    def tinted(part: ImageSet) -> ImageSet:
        labels = random.integers(len(HUES), size=len(part))
        grey = np.mean(np.asarray(part.images), axis=-1, keepdims=True)
        return from_arrays(part.name, (grey * HUES[labels, None, None]).astype(np.uint8), labels)

    targets, evaluations = ([*map(tinted, p)] for p in (inputs.targets, inputs.evaluations))
    return Inputs(tinted(inputs.source), targets, evaluations)


CASES: dict[str, Case] = {
    case.__name__: case
    for case in (no_shift, skewed, missing, rare_domain, few_images, colour_as_class)
}


def main() -> None:
    settings = harness.arguments(cases=f"Any of {', '.join(CASES)}.", seeds="Default: 0,1.")
    cases = settings.pop("cases", ",".join(CASES)).split(",")
    seeds = [int(seed) for seed in settings.pop("seeds", "0,1").split(",")]
    whole, found = load_dataset(settings)
    for case in cases:
        figures = []
        for seed in seeds:
            inputs = CASES[case](whole, np.random.default_rng(seed))
            given = {**settings, **found, "seed": seed}
            ours = harness.Experiment({**given, "method": "amean_plus"}, inputs).run()
            plain = harness.Experiment(
                {**given, "method": "source_only", "augment": "none"}, inputs
            )
            models = (ours, ours["source_only"], plain.run())
            figures.append(
                [*(model["accuracy_ew"] for model in models), ours["k"], ours["fell_back"]]
            )
        adapted, auto, none, k, fell_back = np.mean(figures, axis=0)
        print(
            f"{case}: amean_plus {adapted:.1f}, source only {auto:.1f} (auto) and "
            f"{none:.1f} (none), margin {adapted - max(auto, none):+.1f}, "
            f"k {k:g}, fell back in {fell_back:.0%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
