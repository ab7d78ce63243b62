"""Says what was found, before training starts."""

from amean_tf.data.image_set import Inputs
from amean_tf.data.task import class_names_of


def describe(inputs: Inputs) -> str:
    source, targets = inputs.source, inputs.targets
    return (
        f"Source: {len(source):,} images of {len(class_names_of(source))} classes ({source.name})\n"
        f"Target: {sum(map(len, targets)):,} images ({', '.join(part.name for part in targets)})"
    )
