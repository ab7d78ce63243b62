import keras
import numpy as np
import pytest
import tensorflow as tf
from support import METHODS, built_method, small_config, small_sampler, stepper

from amean_tf.data.sampling import Batch
from amean_tf.training import strategy
from amean_tf.training.repeatable import ordered_sums


@pytest.mark.parametrize("name", ["source_only", "joint", "alternating", "vada"])
def test_two_replicas_make_the_update_of_one(name, monkeypatch):
    # VAT stays on, with the same probe for every row.
    monkeypatch.setattr(tf.random, "stateless_normal", lambda shape, seed: tf.ones(shape))
    config = small_config(**METHODS[name], beta=0.1, rho=0.5, optimizer="sgd", learning_rate=0.1)
    start = built_method(config).network.get_weights()
    methods = [built_method(config, replicas, steady=True) for replicas in (1, 2)]
    logs = []
    for method in methods:
        take_step = stepper(method)
        logs.append([take_step(step) for step in range(2)][-1])

    one, two = methods
    assert logs[1] == pytest.approx(logs[0], abs=1e-4)
    assert np.abs(one.network.get_weights()[0] - start[0]).max() > 1e-3
    for ours, theirs in zip(one.weights, two.weights, strict=True):
        for copy in theirs.value.values:
            np.testing.assert_allclose(copy.numpy(), ours.numpy(), atol=1e-5, err_msg=ours.path)


@pytest.mark.parametrize("name", ["revgrad", "alternating"])
def test_compile_and_fit_train_under_mirrored_strategy(name):
    config = small_config(**METHODS[name], steps=30)
    method = built_method(config, replicas=2, optimizer=lambda: keras.optimizers.Adam(0.005))
    sampler = small_sampler(config)
    batches = [sampler.batch(step) for step in range(10)]
    dataset = tf.data.Dataset.from_tensor_slices(Batch(*map(np.stack, zip(*batches, strict=True))))
    before = [weight.numpy() for weight in method.trainable_weights]

    losses = method.fit(dataset, epochs=3, shuffle=False, verbose=0).history["loss/cls"]

    assert int(method.step.numpy()) == 30
    assert losses[-1] < 0.75 * np.log(3)
    assert all(
        (w.numpy() != b).any() for w, b in zip(method.trainable_weights, before, strict=True)
    )
    for weight in method.weights:
        np.testing.assert_array_equal(*(copy.numpy() for copy in weight.value.values))


def test_dropout_differs_by_replica_step_and_stream_and_by_nothing_else():
    method = built_method(small_config(), replicas=2)
    inputs = tf.random.stateless_normal((4, 16, 16, 3), (0, 0))

    def masks(stream):
        outputs = method.distribute_strategy.run(
            lambda: method.forward(method.network, inputs, stream).features == 0
        )
        return [mask.numpy() for mask in outputs.values]

    first = masks("source")
    np.testing.assert_equal(masks("source"), first)
    assert (first[0] != first[1]).any()
    assert (masks("target")[0] != first[0]).any()
    method.step.assign(1)
    assert (masks("source")[0] != first[0]).any()


def test_the_batch_is_rounded_up_for_the_replicas(capsys):
    config = strategy.fit_to_replicas(small_config(batch_size=100), 4)
    assert (config.batch_size, config.replicas) == (104, 4)
    assert "from 100 to 104" in capsys.readouterr().out


@pytest.mark.parametrize("backbone", ["1", "2"])
@pytest.mark.parametrize("on_gpu", [False, True])
def test_mixed_precision_takes_a_step_close_to_float32(on_gpu, backbone, monkeypatch):
    """The GPU's dtype policy is tried on the CPU. The CPU's rewrite acts only with bfloat16."""
    config = small_config(backbone=backbone, vat_radius=0.0 if backbone == "2" else 1.0)
    exact = stepper(built_method(config, steady=True))(0)
    with monkeypatch.context() as patch:
        patch.setattr(strategy, "uses_bfloat16", lambda config: True)
        patch.setattr(strategy, "_gpus", lambda: on_gpu)
        with strategy.mixed_precision(config):
            patch.undo()
            method = built_method(config, steady=True)
            mixed = stepper(method)(0)

    features, logits = method.network.example
    assert (features.dtype, logits.dtype) == (tf.bfloat16 if on_gpu else tf.float32, tf.float32)
    assert mixed["loss/total"] == pytest.approx(exact["loss/total"], 0.03)
    assert keras.config.dtype_policy().name == "float32"


@pytest.mark.parametrize("name", ["cdan", "revgrad"])
def test_a_step_gives_the_same_bits_however_its_threads_are_timed(name):
    method = built_method(small_config(method=name), replicas=2)
    take_step, start, outcomes = stepper(method), method.state(), set()
    with ordered_sums():
        for _ in range(25):
            method.restore(start)
            take_step(0)
            outcomes.add(b"".join(array.tobytes() for array in method.state().values()))
    assert len(outcomes) == 1
