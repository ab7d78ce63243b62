"""Each baseline's loss against NumPy, and what its step may and may not move."""

import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax
from scipy.stats import entropy
from support import (
    built_method,
    np_cross_entropy,
    np_divergence,
    np_domain_loss,
    np_entropy,
    small_config,
    small_sampler,
    stepper,
)

from amean_tf.losses.classification import class_confusion
from amean_tf.losses.discrepancy import joint_mmd, mmd
from amean_tf.methods.mcda import class_weights, mix_style
from amean_tf.networks.network import Outputs

random = np.random.default_rng(0)


def softplus(values):
    return np.logaddexp(0, values)


def np_mmd(source, target, extra=lambda i, j: 1):
    rows, n = (
        np.concatenate([source, target]).astype(float).reshape(2 * len(source), -1),
        len(source),
    )
    distance = {
        (i, j): np.sum((rows[i] - rows[j]) ** 2) for i, j in itertools.permutations(range(2 * n), 2)
    }
    width = np.mean(list(distance.values()))

    def mean(pairs):
        kernels = [
            sum(np.exp(-distance[p] / (m * width)) for m in (0.25, 0.5, 1, 2, 4)) * extra(*p)
            for p in pairs
        ]
        return np.mean(kernels)

    ours, theirs = range(n), range(n, 2 * n)
    within = sum(mean(itertools.permutations(half, 2)) for half in (ours, theirs))
    return within - 2 * mean(itertools.product(ours, theirs))


def started(name, step=0, **settings):
    """Returns a method without dropout or batch statistics, a batch, and its outputs for that."""
    config = small_config(method=name, **{"lambda_st": 0.7, **settings})
    method = built_method(config, steady=True, optimizer=lambda: keras.optimizers.SGD(0.1))
    method.step.assign(step)
    batch = small_sampler(config).batch(step)
    halves = (method.network(method.network.scale(x)) for x in (batch.source, batch.target))
    return method, batch, *(Outputs(*map(np.array, half)) for half in halves)


def moved(method, step):
    """Takes a step, and returns its logs and a test of whether a part has changed."""
    before = {id(weight): weight.numpy() for weight in method.weights}
    logs = stepper(method)(step)
    return logs, lambda part: any((w.numpy() != before[id(w)]).any() for w in part.weights)


def test_dan_matches_a_double_loop_and_ignores_scale():
    method, batch, source, target = started("dan")
    gap = np_mmd(source.features, target.features) + np_mmd(source.logits, target.logits)
    total = np_cross_entropy(source.logits, batch.labels) + 0.7 * gap
    assert stepper(method)(0)["loss/total"] == pytest.approx(total, abs=1e-4)
    a, b = random.normal(size=(2, 6, 4))
    assert float(mmd(30 * a, 30 * b)) == pytest.approx(np_mmd(a, b), abs=1e-5)
    assert float(mmd(0 * a, 0 * b)) == 0


def test_jan_multiplies_its_kernels_and_is_dan_when_predictions_are_equal():
    method, _, source, target = started("jan")
    p = softmax(np.concatenate([source.logits, target.logits]), axis=1)
    gap = np_mmd(
        source.features, target.features, lambda i, j: np.exp(-np.sum((p[i] - p[j]) ** 2) / 1.68)
    )
    assert stepper(method)(0)["loss/mmd"] == pytest.approx(gap, abs=1e-4)
    same = np.ones_like(source.logits)
    reduced = joint_mmd((source.features, same), (target.features, same))
    assert float(reduced) == pytest.approx(np_mmd(source.features, target.features), abs=1e-4)


def test_rtn_puts_the_residual_on_the_source_and_matches_outer_products():
    method, batch, source, target = started("rtn", step=2, reversal_ramp=1.0)
    first, first_bias, last, last_bias = weights = [
        random.normal(size=weight.shape) for weight in method.residual.weights
    ]
    method.residual.set_weights(weights)
    np.testing.assert_allclose(method(batch.target), target.logits, atol=1e-6)
    residual = np.maximum(source.logits @ first + first_bias, 0) @ last + last_bias
    gap = np_mmd(*(np.einsum("nd,nk->ndk", *half) for half in (source, target)))
    total = np_cross_entropy(source.logits + residual, batch.labels) + 0.7 * gap
    total += (2 / (1 + np.exp(-5)) - 1) * 0.1 * np_entropy(target.logits)
    assert stepper(method)(2)["loss/total"] == pytest.approx(total, abs=1e-4)


def test_mcc_matches_numpy_and_its_limits():
    method, _, _, target = started("mcc")
    q = softmax(target.logits / 2.5, axis=1)
    weights = 1 + np.exp(-entropy(q, axis=1))
    pairs = q.T @ np.diag(weights * len(q) / weights.sum()) @ q
    pairs /= pairs.sum(axis=1, keepdims=True)
    assert stepper(method)(0)["loss/mcc"] == pytest.approx((3 - np.trace(pairs)) / 3, abs=1e-5)
    assert float(class_confusion(1000 * tf.eye(4))) == pytest.approx(0, abs=1e-6)
    assert float(class_confusion(tf.zeros((5, 4)))) == pytest.approx(3 / 4)
    assert float(class_confusion(1000 * tf.eye(2, 4))) == 0


@pytest.mark.parametrize("side", [16, 60])
def test_cdan_weighs_rows_by_certainty_and_reads_the_outer_product_or_a_fixed_sketch(side):
    config = small_config(method="cdan", image_size=side)
    method, batch = built_method(config, steady=True), small_sampler(config).batch(0)
    images = tf.image.resize(np.concatenate([batch.source, batch.target]), (side, side))
    features, logits = map(np.array, method.network(method.network.scale(images)))
    p = softmax(logits, axis=1)
    shown = np.einsum("nk,nd->nkd", p, features).reshape(16, -1)
    if side == 60:
        for_features, for_predictions = method.projections
        assert not for_features.trainable and np.std(for_features) == pytest.approx(1, 0.02)
        shown = (features @ for_features.numpy()) * (p @ for_predictions.numpy()) / 32
    is_source = np.array(method.discriminator([shown, p]).is_source)
    weights = 1 + np.exp(-entropy(p, axis=1))
    expected = np.average(softplus(np.repeat([-1, 1], 8) * is_source), weights=weights)

    halves = dict(zip(("source", "target"), tf.split(images, 2), strict=True))
    logs = method.distribute_strategy.run(method.train_step, (batch._replace(**halves),))
    assert float(logs["loss/st"]) == pytest.approx(expected, abs=1e-4)
    with tf.GradientTape() as tape:
        tape.watch(watched := tf.constant(logits))
        product = method.shown(Outputs(features, watched)).features
    assert tape.gradient(product, watched) is None


def test_mcda_tests_each_row_by_its_class():
    method, batch, source, target = started("mcda")
    assert method.facts() == {"mixed_style": True}
    method.network.style_depth = None
    assert method.facts() == {"mixed_style": False}
    on_source, on_target = (
        np.array(method.discriminator(list(h)).is_source) for h in (source, target)
    )
    own = softplus(-on_source)[np.arange(8), batch.labels].mean()
    guessed = (softmax(target.logits, axis=1) * softplus(on_target)).sum(axis=1).mean()
    assert stepper(method)(0)["loss/st"] == pytest.approx((own + guessed) / 2, abs=1e-5)
    sure, unsure = class_weights(tf.constant([[7.0, 0, 0], [4, 0, 0]])).numpy()
    assert sure.tolist() == [1, 0, 0] and unsure[0] == pytest.approx(softmax([4, 0, 0])[0])


def test_mcda_mixes_the_targets_style_into_the_source():
    source, target = (
        random.normal((0, 3), (1, 2), (3, 6, 6, 2, 2)).transpose(4, 0, 1, 2, 3).astype("f")
    )
    np.testing.assert_allclose(mix_style(source, target, 1.0), source, atol=1e-5)
    mixed = mix_style(source, target, 0.25).numpy()
    for moment in (np.mean, np.var):
        expected = 0.25 * moment(source, (1, 2)) + 0.75 * moment(target, (1, 2))
        np.testing.assert_allclose(moment(mixed, (1, 2)), expected, rtol=1e-3)
    method, batch, outputs, _ = started("mcda")
    unmixed = np_cross_entropy(outputs.logits, batch.labels)
    assert abs(stepper(method)(0)["loss/cls"] - unmixed) > 1e-4


def test_adda_starts_its_second_phase_from_a_copy_and_moves_the_extractor_alone():
    method, _, source, target = started("adda", step=2)
    start = method.network.get_weights()
    on_source, on_target = (
        np.array(method.discriminator([h.logits, None]).is_source) for h in (source, target)
    )
    logs, has_moved = moved(method, 2)
    assert logs["loss/total"] == pytest.approx(softplus(-on_target).mean(), abs=1e-5)
    assert logs["loss/st"] == pytest.approx(np_domain_loss(on_source, on_target), abs=1e-5)
    np.testing.assert_equal(method.source_network.get_weights(), start)
    assert has_moved(method.network.extractor) and has_moved(method.discriminator)
    assert not has_moved(method.network.classifier)


def test_gta_matches_numpy_and_without_its_weights_is_source_only(monkeypatch):
    monkeypatch.setattr(tf.random, "stateless_normal", lambda shape, seed: tf.ones(shape))
    method, batch, source, target = started("gta", gta_width=2)
    drawn = [
        method.generator(np.hstack([np.eye(4)[labels], half.features, np.ones((8, 512))]))
        for labels, half in ((batch.labels, source), ([3] * 8, target))
    ]
    is_real, classes = method.critic(batch.source / 127.5 - 1)
    critic = softplus(-is_real).mean() + np_cross_entropy(classes, batch.labels)
    critic += sum(softplus(method.critic(images)[0]).mean() for images in drawn)

    logs, has_moved = moved(method, 0)

    (source_is_real, classes), (target_is_real, _) = map(method.critic, drawn)
    redrawn = np_cross_entropy(classes, batch.labels)
    total = np_cross_entropy(source.logits, batch.labels) + 0.1 * redrawn
    assert logs["loss/critic"] == pytest.approx(critic, abs=1e-4)
    assert logs["loss/generator"] == pytest.approx(
        softplus(-source_is_real).mean() + redrawn, abs=1e-4
    )
    assert logs["loss/total"] == pytest.approx(
        total + 0.03 * softplus(-target_is_real).mean(), abs=1e-4
    )
    assert has_moved(method.generator) and has_moved(method.critic)

    plain, off = (
        started("source_only")[0],
        started("gta", gta_width=2, gta_alpha=0.0, gta_beta=0.0)[0],
    )
    for each in (plain, off):
        stepper(each)(0)
    for ours, theirs in zip(off.network.weights, plain.network.weights, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
    assert (method.network.get_weights()[0] != plain.network.get_weights()[0]).any()


def test_vada_matches_numpy_and_keeps_a_moving_average():
    method, batch, source, target = started("vada", steps=80_000)
    start = method.network.get_weights()[0]
    on_source, on_target = (
        np.array(method.discriminator(list(h)).is_source) for h in (source, target)
    )
    logs = stepper(method)(0)
    total = np_cross_entropy(source.logits, batch.labels) + logs["loss/vat_source"]
    total += 0.01 * (
        np_domain_loss(on_target, on_source) + np_entropy(target.logits) + logs["loss/vat_target"]
    )
    assert logs["loss/total"] == pytest.approx(total, abs=1e-5)
    assert logs["loss/st"] == pytest.approx(np_domain_loss(on_source, on_target), abs=1e-5)
    expected = 0.998 * start + 0.002 * method.network.get_weights()[0]
    np.testing.assert_allclose(method.kept.get_weights()[0], expected, atol=2e-8)
    assert (expected != start).any()


@pytest.mark.parametrize(("name", "keeps"), [("adda", False), ("dirt_t", True)])
def test_adams_moments_reach_the_second_phase_as_in_the_released_code(name, keeps):
    method = built_method(small_config(method=name, optimizer="adam", steps=4))
    stepper(method)(0)
    moments = [variable for variable in method.optimizer.variables if variable.ndim]
    before = [moment.numpy() for moment in moments]
    assert any(moment.any() for moment in before)
    method.before_step(method.switch)
    np.testing.assert_equal([moment.numpy() for moment in moments], [keeps * m for m in before])


def test_dirt_t_follows_a_teacher_that_is_the_average_at_each_refresh():
    method, batch, _, target = started("dirt_t", step=400, steps=800)
    method.average.set_weights([0.5 * weight for weight in method.network.get_weights()])
    average, taught = method.average.get_weights(), np.array(method(batch.target))
    take_step, discriminator = stepper(method), method.discriminator.get_weights()
    logs = take_step(400)
    terms = (
        np_divergence(taught, target.logits) + np_entropy(target.logits) + logs["loss/vat_target"]
    )
    assert logs["loss/total"] == pytest.approx(0.01 * terms, abs=1e-6)
    take_step(424)
    np.testing.assert_equal(method.teacher.get_weights(), average)
    average = method.average.get_weights()
    take_step(425)
    np.testing.assert_equal(method.teacher.get_weights(), average)
    np.testing.assert_equal(method.discriminator.get_weights(), discriminator)
