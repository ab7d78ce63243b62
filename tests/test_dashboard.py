import numpy as np
import tensorflow as tf
from PIL import Image
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator


def test_tensorboard_holds_curves_galleries_hparams_and_the_projector(finished_run):
    folder = finished_run.folder.tensorboard
    events = EventAccumulator(str(folder)).Reload()
    assert set(events.PluginTagToContent("scalars")) >= {
        *(f"loss/{term}" for term in ("total", "cls", "pseudo", "source_only")),
        "schedule/learning_rate",
        *(f"accuracy_by_domain/{name}" for name in ("paper", "photo", "fog", "sign")),
        *(f"cluster_sizes/{cluster}" for cluster in range(4)),
        "teacher/labelled",
    }
    assert len(events.PluginTagToContent("images")) == 4
    assert events.PluginTagToContent("hparams")
    last = events.Tensors("accuracy/equal_weight")[-1]
    assert last.step == 100
    assert np.isclose(tf.make_ndarray(last.tensor_proto), finished_run.scores["accuracy_ew"])

    assert "features.tsv" in (folder / "projector_config.pbtxt").read_text()
    points = len((folder / "features.tsv").read_text().splitlines())
    assert len((folder / "points.tsv").read_text().splitlines()) == points + 1 == 1501
    with Image.open(folder / "points.png") as sprite:
        assert sprite.size == (39 * 32, 39 * 32)
