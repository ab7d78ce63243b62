"""Pretrained backbones, fine-tuning and the feature cache."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view
from support import encoded, small_config, striped

import amean_tf
from amean_tf.backbones import alexnet
from amean_tf.backbones.frozen import FrozenBackbone
from amean_tf.backbones.hub import model_folder
from amean_tf.backbones.loading import load_backbone
from amean_tf.backbones.names import CUSTOM, default_backbone
from amean_tf.networks.layers import Stack
from amean_tf.serving.inference import inference_model
from amean_tf.serving.predictor import Predictor

random = np.random.default_rng(0)
SOURCE, TARGET = striped("plain", 30, 60, 0), striped("field", 12, 70, 1)


def tiny_extractor(seed=0, activation="relu"):
    keras.utils.set_random_seed(seed)
    images = keras.Input((16, 16, 3))
    x = keras.layers.Conv2D(8, 3, 2, activation=activation)(keras.layers.Rescaling(1 / 255)(images))
    x = x + keras.layers.BatchNormalization()(keras.layers.Conv2D(8, 3, padding="same")(x))
    model = keras.Model(images, keras.layers.Conv2D(16, 7)(x))
    model.trainable = False
    return model


def custom(extractor, **settings):
    return load_backbone(small_config(backbone=CUSTOM, **settings), extractor)


@pytest.mark.parametrize(("finetune", "trained"), [("none", 0), ("last", 2), ("all", 8)])
def test_finetune_trains_what_it_says_and_the_export_holds_the_backbone(
    finetune, trained, tmp_path
):
    extractor = tiny_extractor()
    before = extractor.get_weights()
    result = amean_tf.adapt(
        (SOURCE.images, SOURCE.labels), (TARGET.images, TARGET.labels), backbone=extractor,
        finetune=finetune, method="amean", steps=12, k=2, meta_steps=4, augment="none",
        replicas=2, run_dir=tmp_path, precision="float32",
    )  # fmt: skip
    np.testing.assert_equal(extractor.get_weights(), before)

    start = result.backbone.new_network(3, small_config()).weight_groups().get("pretrained", [])
    end = result.model.layers[-1].network.weight_groups().get("pretrained", [])
    assert len(end) == trained
    assert all(
        (a.numpy() != b.numpy()).any() for a, b in zip(start, end, strict=True) if a.ndim > 1
    )
    served = np.stack(list(Predictor(result.folder).probabilities(TARGET)))
    np.testing.assert_allclose(served, result.model(TARGET.images), atol=1e-5)
    assert 100 * np.mean(served.argmax(axis=1) == TARGET.labels) == result.scores["accuracy"]
    result.export(tmp_path / "model.keras")
    portable = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(portable(TARGET.images), served, atol=1e-4)


def test_the_cache_is_keyed_by_content_model_and_preprocessing(tmp_path, monkeypatch):
    monkeypatch.setenv("AMEAN_CACHE_DIR", str(tmp_path))
    seen, extract = [], FrozenBackbone._extract.func
    counting = property(
        lambda self: lambda pixels: seen.append(len(pixels)) or extract(self)(pixels)
    )
    monkeypatch.setattr(FrozenBackbone, "_extract", counting)
    files = [tmp_path / f"{name}.png" for name in "abc"]
    for file, image in zip(files, np.array(SOURCE.images[[0, 1, 0]]), strict=True):
        file.write_bytes(encoded(image))

    def extracted(backbone):
        seen.clear()
        return backbone.encode(files).rows, sum(seen)

    first, count = extracted(custom(tiny_extractor()))
    assert count == 2
    np.testing.assert_allclose(
        first, tiny_extractor()(SOURCE.images[[0, 1, 0]])[:, 0, 0], atol=1e-5
    )
    np.testing.assert_equal(extracted(custom(tiny_extractor())), (first, 0))
    files[1].write_bytes(encoded(np.array(SOURCE.images[2])))
    assert extracted(custom(tiny_extractor()))[1] == 1
    assert extracted(custom(tiny_extractor(seed=1)))[1] == 2
    assert extracted(custom(tiny_extractor(activation="tanh")))[1] == 2
    assert extracted(custom(tiny_extractor(), finetune="last"))[1] == 2


def test_the_cache_is_shared_by_two_runs_and_survives_a_killed_one(tmp_path, monkeypatch):
    monkeypatch.setenv("AMEAN_CACHE_DIR", str(tmp_path))
    backbones = [custom(tiny_extractor()) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(lambda backbone: backbone.encode(SOURCE.images).rows, backbones)
    np.testing.assert_array_equal(one, other)

    (cache,) = tmp_path.glob("features/*.sqlite")
    killed_while_writing = f"""
import os, sqlite3
cache = sqlite3.connect({str(cache)!r})
cache.execute("PRAGMA cache_size = 1")
cache.execute("UPDATE features SET row = zeroblob(99999)")
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", killed_while_writing]).returncode == -9
    assert cache.stat().st_size > 99_999
    np.testing.assert_array_equal(backbones[0].encode(SOURCE.images).rows, one)


def test_a_run_can_tell_extractors_with_the_same_weights_apart():
    relu, again, tanh = (custom(tiny_extractor(activation=a)) for a in ("relu", "relu", "tanh"))
    assert relu.fingerprint == again.fingerprint != tanh.fingerprint


def test_small_images_default_to_a_digit_backbone_and_photos_to_dinov2():
    assert [default_backbone(side) for side in (28, 64, 65, 3000)] == ["1", "1", "dinov2", "dinov2"]


@pytest.mark.parametrize(
    ("name", "width", "last_block"),
    [
        ("dinov2", 384, 1_776_000),
        ("resnet50", 2048, 4_462_592),
        ("hf://timm/resnet18.a1_in1k", 512, 4_720_640),
    ],
)
def test_hub_models_compute_the_same_wherever_they_are_cut(name, width, last_block):
    try:
        backbones = [
            load_backbone(small_config(backbone=name, finetune=finetune, image_size=64))
            for finetune in ("none", "last", "all")
        ]
    except amean_tf.UserError as error:
        if "could not be downloaded" not in str(error):
            raise
        pytest.skip("needs the Hugging Face Hub")
    networks = [backbone.new_network(3, small_config()) for backbone in backbones]
    for network in networks[1:]:
        groups = networks[0].weight_groups()["network"], network.weight_groups()["network"]
        for ours, theirs in zip(*groups, strict=True):
            theirs.assign(ours)
    assert [network.has_early_map() for network in networks] == [False, *[name != "dinov2"] * 2]
    assert networks[0].row_spec.shape[1:] == (width,)
    assert sum(np.prod(w.shape) for w in networks[1].weight_groups()["pretrained"]) == last_block
    images = np.array(SOURCE.images[:2])
    whole, *cut = (inference_model(*pair)(images) for pair in zip(backbones, networks, strict=True))
    np.testing.assert_allclose(cut, [whole, whole], atol=1e-5)


def test_the_default_photo_backbone_exports_in_every_format(tmp_path):
    try:
        result = amean_tf.adapt(
            (SOURCE.images, SOURCE.labels), TARGET.images, backbone="dinov2", image_size=32,
            method="source_only", steps=4, run_dir=tmp_path / "run",
        )  # fmt: skip
    except amean_tf.UserError as error:
        if "could not be downloaded" not in str(error):
            raise
        pytest.skip("needs the Hugging Face Hub")
    # An export that does not give the trained model's answers is not written.
    for name in ("model.keras", "model.tflite"):
        result.export(tmp_path / name)
        assert (tmp_path / name).stat().st_size > 80e6


def test_a_folder_that_keras_hub_cannot_load_is_explained(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "unheard_of"}')
    assert model_folder(str(tmp_path)) == tmp_path
    with pytest.raises(amean_tf.UserError, match="keras-hub cannot load"):
        load_backbone(small_config(backbone=str(tmp_path)))


def caffe_forward(weights, rgb):
    """Caffe's deploy network, in NumPy."""

    def convolve(x, name, stride=1, pad=0, groups=1):
        kernel, bias = weights[name]
        x = np.pad(x, ((pad, pad), (pad, pad), (0, 0)))
        windows = sliding_window_view(x, kernel.shape[:2], (0, 1))[::stride, ::stride]
        pairs = zip(np.split(windows, groups, 2), np.split(kernel, groups, 3), strict=True)
        return np.maximum(np.dstack([np.einsum("yxcij,ijco->yxo", *p) for p in pairs]) + bias, 0)

    def pool(x):
        return sliding_window_view(x, (3, 3), (0, 1))[::2, ::2].max(axis=(3, 4))

    def norm(x):
        squares = sliding_window_view(np.pad(x**2, ((0, 0), (0, 0), (2, 2))), 5, 2).sum(axis=3)
        return x / (1 + 1e-4 / 5 * squares) ** 0.75

    x = pool(norm(convolve(rgb[..., ::-1] - (104.007, 116.669, 122.679), "conv1", stride=4)))
    x = convolve(pool(norm(convolve(x, "conv2", pad=2, groups=2))), "conv3", pad=1)
    x = pool(convolve(convolve(x, "conv4", pad=1, groups=2), "conv5", pad=1, groups=2)).ravel()
    for name in ("fc6", "fc7"):
        x = np.maximum(x @ weights[name][0] + weights[name][1], 0)
    return x


def test_alexnet_is_downloaded_and_converted_to_match_an_independent_pass(
    server, monkeypatch, tmp_path
):
    """The layers are an eighth as wide as the published ones."""
    shapes = {
        "conv1": (11, 11, 3, 12), "conv2": (5, 5, 6, 32), "conv3": (3, 3, 32, 48),
        "conv4": (3, 3, 24, 48), "conv5": (3, 3, 24, 32), "fc6": (1152, 512), "fc7": (512, 512),
    }  # fmt: skip
    weights = {
        name: [
            random.normal(0, np.sqrt(2 / np.prod(shape[:-1])), shape).astype(np.float32),
            random.normal(size=shape[-1]).astype(np.float32),
        ]
        for name, shape in shapes.items()
    }
    np.save(tmp_path / "w.npy", weights)
    monkeypatch.setattr(
        alexnet, "WEIGHTS", server.offer("w.npy", (tmp_path / "w.npy").read_bytes())
    )
    image = random.integers(256, size=(1, 256, 256, 3), dtype=np.uint8)
    expected = caffe_forward(weights, image[0, 14:241, 14:241])

    frozen = load_backbone(small_config(backbone="alexnet", image_size=256))
    np.testing.assert_allclose(frozen.encode(image).rows[0], expected, atol=1e-2)
    front, back = alexnet.load_alexnet(256).split("last")
    cut = Stack(*front, *back)(tf.cast(image[:, 14:241, 14:241], tf.float32))
    np.testing.assert_allclose(cut[0], expected, atol=1e-2)
    assert (expected > 1).sum() > 100 and back[0].count_params() == 512 * 513
