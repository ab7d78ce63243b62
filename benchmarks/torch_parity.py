"""Compares our frozen ResNet-50 features with a PyTorch pass over the same weights.

    python benchmarks/torch_parity.py FOLDER_OF_PHOTOS

It needs torch, which the project does not install.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

IMAGES = 32


def torch_features(weights_file: str, pixels: np.ndarray) -> np.ndarray:
    """torchvision's ResNet-50, written out, on the central 224 pixels."""
    import torch
    from safetensors.torch import load_file
    from torch.nn import functional

    weights = load_file(weights_file)

    def unit(x: torch.Tensor, convolution: str, norm: str, stride: int = 1) -> torch.Tensor:
        kernel = weights[f"{convolution}.weight"]
        x = functional.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2)
        names = ("running_mean", "running_var", "weight", "bias")
        mean, variance, scale, shift = (weights[f"{norm}.{name}"] for name in names)
        return functional.batch_norm(x, mean, variance, scale, shift)

    x = torch.tensor(pixels[:, 16:240, 16:240]) / 255
    x = (x - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    x = functional.max_pool2d(unit(x.permute(0, 3, 1, 2), "conv1", "bn1", 2).relu(), 3, 2, 1)
    for stage, blocks in enumerate((3, 4, 6, 3), 1):
        for block in range(blocks):
            name, stride = f"layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1
            y = unit(x, f"{name}.conv1", f"{name}.bn1").relu()
            y = unit(y, f"{name}.conv2", f"{name}.bn2", stride).relu()
            if block == 0:
                x = unit(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
            x = (x + unit(y, f"{name}.conv3", f"{name}.bn3")).relu()
    return x.mean(dim=(2, 3)).numpy()


def compare(folder: str) -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    from amean_tf.runtime import import_tensorflow

    import_tensorflow()
    from amean_tf.backbones.hub import model_folder
    from amean_tf.backbones.loading import load_backbone
    from amean_tf.backbones.names import PINNED
    from amean_tf.data.folders import read_folder
    from amean_tf.data.resizing import resized
    from amean_tf.presets import resolve

    files = read_folder(Path(folder)).images
    pixels = resized(files[:: max(1, len(files) // IMAGES)][:IMAGES], 256)
    ours = load_backbone(resolve({"backbone": "resnet50", "k": 1})).encode(pixels).rows
    with tempfile.TemporaryDirectory() as scratch:
        exchange = Path(scratch, "arrays.npy")
        np.save(exchange, pixels)
        weights = model_folder(PINNED["resnet50"]) / "model.safetensors"
        # PyTorch and TensorFlow are kept in separate processes: their runtimes can clash.
        subprocess.run([sys.executable, __file__, weights, exchange], check=True)
        theirs = np.load(exchange)
    gap = np.abs(ours - theirs).max()
    print(f"{len(ours)} images: features up to {theirs.max():.1f}, largest difference {gap:.1e}")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        compare(sys.argv[1])
    else:
        np.save(sys.argv[2], torch_features(sys.argv[1], np.load(sys.argv[2])))
