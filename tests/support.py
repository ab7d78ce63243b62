"""Small configurations and data, and NumPy forms of the formulas."""

import csv
import io
import time
from pathlib import Path

import keras
import numpy as np
from PIL import Image
from scipy.special import log_softmax, softmax

from amean_tf.backbones.loading import load_backbone
from amean_tf.config import METHODS as METHOD_NAMES
from amean_tf.data.arrays import from_arrays
from amean_tf.data.image_set import Inputs
from amean_tf.data.sampling import Sampler
from amean_tf.data.task import prepare
from amean_tf.job import run_job
from amean_tf.methods import new_method
from amean_tf.presets import resolve
from amean_tf.training.feed import feed
from amean_tf.training.loop import step_function
from amean_tf.training.run_folder import with_plan
from amean_tf.training.strategy import new_strategy

ROOT = Path(__file__).parents[1]
CLASSES = 3
METHODS = {
    **{name: {"method": name} for name in METHOD_NAMES if name != "amean"},
    "joint": {"method": "amean", "update": "joint"},
    "alternating": {"method": "amean", "update": "alternating"},
}


def small_config(**settings):
    small = {
        "dataset": "digit5",
        "source": "mnist",
        "backbone": "1",
        "k": 2,
        "steps": 4,
        "batch_size": 16,
    }
    return resolve({**small, "image_size": 16, "meta_steps": 4, "precision": "float32", **settings})


def striped(name, count, brightness, seed):
    """Noisy images whose class is the position of a stripe."""
    labels = np.arange(count) % CLASSES
    images = np.random.default_rng(seed).integers(0, 60, (count, 16, 16, 3)) + brightness
    for image, label in zip(images, labels, strict=True):
        image[5 * label : 5 * label + 4] += 70
    return from_arrays(name, images, labels)


def small_inputs(count=30):
    targets = [striped("dark", count, 0, 1), striped("bright", count - 6, 120, 2)]
    return Inputs(striped("plain", 36, 60, 0), targets, targets)


def small_task(inputs=None):
    return prepare(inputs or small_inputs(), load_backbone(small_config()).encode)


def small_sampler(config):
    data = small_task().training
    rows = np.arange(len(data.target))
    return Sampler(config, data, rows % config.k, rows % CLASSES)


def small_run(folder, inputs=None, **settings):
    config = small_config(run_dir=str(folder), **settings)
    return run_job(config, inputs or small_inputs(), time.monotonic())


def stepper(method):
    """Returns a function that takes the step of that number, on the small task."""
    take_step, sampler = step_function(method), small_sampler(method.config)
    return lambda step: take_step(step, next(feed(method.distribute_strategy, sampler, step)))


def unaugmented(config):
    return with_plan(config, {"augment": "none", "augmentations": []})


def layers_of(model, kind):
    return [layer for layer in model._flatten_layers() if isinstance(layer, kind)]


def built_method(config, replicas=1, steady=False, optimizer=None):
    """`steady` turns dropout off and freezes batch norm, so that rows do not affect each other."""
    keras.utils.set_random_seed(0)
    with new_strategy(replicas).scope():
        config, backbone = unaugmented(config), load_backbone(config)
        method = new_method(config, lambda: backbone.new_network(CLASSES, config))
        if steady:
            for layer in layers_of(method, keras.layers.Dropout):
                layer.rate = 0.0
            for layer in layers_of(method, keras.layers.BatchNormalization):
                layer.trainable = False
        method.compile(optimizer and optimizer())
    return method


def np_cross_entropy(logits, labels):
    return -log_softmax(logits, axis=1)[np.arange(len(labels)), labels].mean()


def np_entropy(logits):
    return -(softmax(logits, axis=1) * log_softmax(logits, axis=1)).sum(axis=1).mean()


def np_divergence(reference, logits):
    gap = log_softmax(reference, axis=1) - log_softmax(logits, axis=1)
    return (softmax(reference, axis=1) * gap).sum(axis=1).mean()


def np_domain_loss(ones, zeros):
    return -(np.log(1 / (1 + np.exp(-ones))).mean() + np.log(1 / (1 + np.exp(zeros))).mean()) / 2


def np_confusion(logits):
    uniform = np.full(logits.shape, 1 / logits.shape[1])
    return -(uniform * log_softmax(logits, axis=1)).sum(axis=1).mean()


def write_folder(folder, images, names=("a", "b", "c"), suffix=".png"):
    """Saves an image set as class folders."""
    for number, (image, label) in enumerate(zip(images.images, images.labels, strict=True)):
        path = folder / names[label] / f"{number:03d}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.ascontiguousarray(image)).save(path)
    return folder


def encoded(image, form="PNG", **options):
    buffer = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
        buffer, form, **options
    )
    return buffer.getvalue()


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
