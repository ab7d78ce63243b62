import json
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from support import encoded, read_rows, write_folder

from amean_tf.data.catalogue import demo
from amean_tf.data.decoding import decode
from amean_tf.data.resizing import resize, resized
from amean_tf.files import read_arrays, write_arrays
from amean_tf.serving.encoded import decode_upright
from amean_tf.serving.inference import stored_network
from amean_tf.training.run_folder import RunFolder

STANDALONE = """
import sys
sys.modules["amean_tf"] = None
import keras, numpy as np, tensorflow as tf
model, given = tf.saved_model.load("model"), np.load("given.npz")
serve = model.signatures["serving_default"]
files = [tf.io.encode_png(image) for image in given["images"]]
np.savez(
    "answers.npz",
    from_keras=keras.saving.load_model("model.keras")(given["images"]),
    from_bytes=model.signatures["serve_bytes"](images=tf.stack(files))["probabilities"],
    **{
        name: value.numpy().astype(str if name == "label" else float)
        for name, value in serve(images=given["images"]).items()
    },
)
"""


@pytest.fixture(scope="module")
def signs():
    return demo.load(None, ["sign"])[0][1]


def test_the_export_agrees_with_the_trained_model_without_this_package(
    finished_run, signs, amean, tmp_path
):
    arguments = "export", f"--run_dir={finished_run.folder.path}", f"--output={tmp_path}/model"
    (tmp_path / "model").mkdir()
    assert amean(*arguments)[0] == 0
    status, _, error = amean(*arguments)
    assert status == 2 and "not empty" in error
    assert amean(*arguments[:2], f"--output={tmp_path}/model.keras")[0] == 0

    images = tf.cast(tf.image.resize(signs.images[:50], (45, 37)), tf.uint8).numpy()
    np.savez(tmp_path / "given.npz", images=images)
    subprocess.run([sys.executable, "-I", "-c", STANDALONE], cwd=tmp_path, check=True)

    network = stored_network(finished_run.backbone, finished_run.folder)
    expected = tf.nn.softmax(network.infer(resized(images, 28)).logits).numpy()
    answers = np.load(tmp_path / "answers.npz")
    np.testing.assert_allclose(answers["probabilities"], expected, atol=1e-5)
    np.testing.assert_allclose(answers["from_bytes"], expected, atol=1e-5)
    np.testing.assert_allclose(answers["from_keras"], expected, atol=1e-4)
    assert answers["label"].tolist() == [str(digit) for digit in expected.argmax(axis=1)]
    assert len(set(answers["label"])) > 1


def test_the_saved_model_holds_each_weight_once(finished_run):
    folder = finished_run.folder
    weights = [*folder.stored("network").values(), *folder.stored("source_only").values()]
    (stored,) = folder.saved_model.glob("variables/*.data*")
    assert stored.stat().st_size == pytest.approx(sum(w.nbytes for w in weights), rel=0.1)


def test_a_run_of_scores_only_says_how_to_get_its_model(tiny_flags, amean, tmp_path):
    folder = RunFolder(tmp_path / "my run")
    run = f"--run_dir={folder.path}"
    assert amean("run", *tiny_flags, "--method=amean", "--steps=2", "--scores_only", run)[0] == 0
    assert not folder.saved_model.exists() and not folder.report.exists()
    trained = folder.trained.stat().st_mtime_ns
    images = tiny_flags[1].partition("=")[2]
    users = [
        ("predict", run, f"--images={images}", f"--output={tmp_path}/p.csv"),
        ("evaluate", run, f"--eval_data={images}"),
        ("export", run, f"--output={tmp_path}/model.keras"),
    ]
    (error,) = {amean(*command)[2] for command in users}
    assert amean(*shlex.split(error.partition("disk: amean ")[2]))[0] == 0
    assert folder.report.exists() and folder.trained.stat().st_mtime_ns == trained
    assert [amean(*command)[0] for command in users] == [0, 0, 0]


def test_predict_and_evaluate_agree_with_the_run(finished_run, signs, amean, tmp_path):
    folder = write_folder(tmp_path / "signs", signs, "0123456789")
    run = f"--run_dir={finished_run.folder.path}"
    expected = finished_run.scores["accuracy_by_domain"]["sign"]

    assert amean("predict", run, f"--images={folder}", f"--output={tmp_path}/p.csv")[0] == 0
    rows = read_rows(tmp_path / "p.csv")
    assert list(rows[0]) == ["path", "label", "confidence"]
    right = [row["label"] == row["path"].split("/")[-2] for row in rows]
    assert 100 * np.mean(right) == pytest.approx(expected)

    status, output, _ = amean("evaluate", run, f"--eval_data={folder}", f"--output={tmp_path}/s")
    assert status == 0 and f"{expected:.1f}%" in output
    scores = json.loads((tmp_path / "s").read_text())
    assert scores["accuracy_by_domain"] == {"signs": expected}
    baseline = finished_run.scores["source_only"]["accuracy_by_domain"]["sign"]
    assert scores["source_only"]["accuracy"] == baseline
    assert scores["accuracy_interval"][0] < expected <= scores["accuracy_interval"][1]

    assert (
        amean("predict", run, f"--images={folder}/3", f"--output={tmp_path}/t", "--top_k=99")[0]
        == 0
    )
    top = read_rows(tmp_path / "t")[0]
    confidences = [float(value) for name, value in top.items() if name.startswith("confidence")]
    assert sorted(v for name, v in top.items() if name.startswith("label")) == list("0123456789")
    assert confidences == sorted(confidences, reverse=True)
    assert sum(confidences) == pytest.approx(1, abs=1e-3)


def test_litert_agrees_with_the_trained_model(finished_run, signs, amean, tmp_path):
    arguments = "export", f"--run_dir={finished_run.folder.path}", f"--output={tmp_path}/m.tflite"
    assert amean(*arguments)[0] == 0
    assert json.loads((tmp_path / "m.tflite.labels.json").read_text()) == list(range(10))
    interpreter = tf.lite.Interpreter(str(tmp_path / "m.tflite"))
    interpreter.allocate_tensors()
    image = np.array(signs.images[7:8])
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image)
    interpreter.invoke()
    answer = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    np.testing.assert_allclose(answer, finished_run.model(image), atol=1e-4)
    assert "exists already" in amean(*arguments)[2]
    assert "ends in .keras" in amean(*arguments, "--format=keras")[2]


@pytest.mark.parametrize("name", ["model", "model.keras", "model.tflite"])
def test_an_export_that_differs_from_the_trained_model_is_not_written(
    name, finished_run, amean, tmp_path
):
    folder = RunFolder(shutil.copytree(finished_run.folder.path, tmp_path / "run"))
    check = read_arrays(folder.check)
    write_arrays(folder.check, {**check, "probabilities": check["probabilities"] + 0.02})
    status, _, error = amean("export", f"--run_dir={folder.path}", f"--output={tmp_path}/{name}")
    assert status == 1 and "differs from the trained model" in error
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_resizing_twice_changes_nothing():
    once = resize(np.random.default_rng(0).integers(256, size=(2, 50, 31, 3), dtype=np.uint8), 28)
    np.testing.assert_array_equal(resize(once, 28), once)


@pytest.mark.parametrize("form", ["JPEG", "PNG"])
@pytest.mark.parametrize("byte_order", "<>")
def test_the_graph_turns_an_image_as_pillow_does(form, byte_order, tmp_path):
    image = np.random.default_rng(0).integers(256, size=(9, 14, 3), dtype=np.uint8)
    for orientation in range(9):
        exif = Image.Exif()
        exif.endian = byte_order
        exif.update({0x010F: "a camera", 0x0112: orientation})
        path = tmp_path / "image.jpg"
        path.write_bytes(encoded(image, form, **({"exif": exif} if orientation else {})))
        np.testing.assert_allclose(decode_upright(path.read_bytes(), 28), decode(path), atol=2)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "I;16"])
def test_the_graph_reads_each_kind_of_png_as_pillow_does(mode, tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(9, 14, 4), dtype=np.uint8)
    image = Image.fromarray(pixels[..., 0].astype(np.uint16) * 257 if mode == "I;16" else pixels)
    (tmp_path / "image.png").write_bytes(content := encoded(image.convert(mode)))
    np.testing.assert_allclose(decode_upright(content, 28), decode(tmp_path / "image.png"), atol=1)


@pytest.mark.parametrize(("command", "flag"), [("predict", "images"), ("evaluate", "eval_data")])
def test_an_output_never_replaces_an_input_or_the_run(command, flag, finished_run, amean, tmp_path):
    (labels := tmp_path / "labels.csv").write_text("path,label\n")
    (tmp_path / "link.csv").symlink_to(labels)
    given = command, f"--run_dir={finished_run.folder.path}", f"--{flag}={labels}"
    for output in (labels, tmp_path / "link.csv", finished_run.folder.results, tmp_path):
        status, _, error = amean(*given, f"--output={output}")
        assert status == 2 and "Name a new file" in error
