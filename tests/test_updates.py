"""What one step of each method does to the weights."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from support import (
    METHODS,
    built_method,
    np_confusion,
    np_cross_entropy,
    np_domain_loss,
    np_entropy,
    small_config,
    small_sampler,
    stepper,
)

from amean_tf.data.sampling import Batch
from amean_tf.losses.adversarial import confusion_loss, domain_loss
from amean_tf.losses.classification import cross_entropy, entropy

WEIGHTS = {"lambda_st": 0.7, "lambda_swapped": 0.2, "gamma": 0.4, "beta": 0.3, "vat_radius": 0.0}
HALFWAY_REVERSAL = 2 / (1 + np.exp(-5)) - 1


def plain_sgd():
    return keras.optimizers.SGD(1.0)


def halfway(name, **settings):
    config = small_config(**METHODS[name], **{**WEIGHTS, **settings})
    method = built_method(config, steady=True, optimizer=plain_sgd)
    method.step.assign(config.steps // 2)
    return method, small_sampler(config)


def passes(method, batch):
    source, target = (method.network(method.network.scale(x)) for x in (batch.source, batch.target))
    return source, target, method.discriminator(list(source)), method.discriminator(list(target))


@pytest.mark.parametrize("backbone", ["1", "2"])
@pytest.mark.parametrize("name", ["revgrad", "joint", "alternating"])
def test_each_part_descends_its_own_loss_and_no_other(name, backbone):
    method, sampler = halfway(name, backbone=backbone, gamma_schedule="linear")
    batch, gamma = sampler.batch(0), 0.4 / 2
    with tf.GradientTape(persistent=True) as tape:
        source, target, on_source, on_target = passes(method, batch)
        cls = cross_entropy(source.logits, batch.labels)
        st = domain_loss(on_source.is_source, on_target.is_source)
        if name == "revgrad":
            for_discriminator = 0.7 * st
            for_network = cls - HALFWAY_REVERSAL * for_discriminator
        elif name == "joint":
            for_discriminator = 0.7 * st + gamma * cross_entropy(on_target.cluster, batch.clusters)
            for_network = cls + 0.3 * entropy(target.logits) - HALFWAY_REVERSAL * for_discriminator
        else:
            mt = cross_entropy(on_target.cluster, batch.clusters)
            for_discriminator = st + mt + confusion_loss(on_source.cluster)
            swapped = domain_loss(on_target.is_source, on_source.is_source)
            flat = -entropy(on_target.cluster)
            for_network = cls + 0.2 * swapped + gamma * flat + 0.3 * entropy(target.logits)
    expected = [
        (weight, weight.numpy() - tape.gradient(loss, weight.value).numpy())
        for part, loss in ((method.network, for_network), (method.discriminator, for_discriminator))
        for weight in part.trainable_weights
    ]

    stepper(method)(0)

    assert len(expected) == len(method.trainable_weights)
    for weight, value in expected:
        np.testing.assert_allclose(weight.numpy(), value, atol=2e-5, err_msg=weight.path)


@pytest.mark.parametrize("name", ["joint", "alternating"])
def test_logged_terms_match_numpy(name):
    method, sampler = halfway(name, vat_radius=1.0, rho=0.5)
    batch = sampler.batch(0)
    source, target, on_source, on_target = tf.nest.map_structure(np.array, passes(method, batch))
    terms = {
        "cls": np_cross_entropy(source.logits, batch.labels),
        "ent": np_entropy(target.logits),
        "st": np_domain_loss(on_source.is_source, on_target.is_source),
        "mt": np_cross_entropy(on_target.cluster, batch.clusters),
    }

    logs = stepper(method)(0)

    assert logs["loss/vat_source"] > 0 and logs["loss/vat_target"] > 0
    shared = terms["cls"] + 0.3 * terms["ent"] + logs["loss/vat_source"]
    shared += 0.5 * logs["loss/vat_target"]
    if name == "joint":
        terms["total"] = shared + 0.7 * terms["st"] + 0.4 * terms["mt"]
    else:
        terms["conf"] = np_confusion(on_source.cluster)
        terms["flat"] = -np_entropy(on_target.cluster)
        terms["st_swapped"] = np_domain_loss(on_target.is_source, on_source.is_source)
        terms["total"] = shared + 0.2 * terms["st_swapped"] + 0.4 * terms["flat"]
        terms["discriminator"] = terms["st"] + terms["mt"] + terms["conf"]
    for term, value in terms.items():
        assert logs[f"loss/{term}"] == pytest.approx(value, 1e-5), term


def weights_after_a_step(config, change=lambda batch: batch):
    method = built_method(config)
    batch = Batch(*map(tf.constant, change(small_sampler(config).batch(0))))
    logs = method.distribute_strategy.run(method.train_step, (batch,))
    return method, logs


def test_source_only_never_reads_the_target():
    config = small_config(method="source_only")
    first, _ = weights_after_a_step(config)
    second, _ = weights_after_a_step(config, lambda batch: batch._replace(target=~batch.target))
    np.testing.assert_equal(first.get_weights(), second.get_weights())


def test_only_the_clean_target_pass_moves_batch_norm_statistics():
    def statistics(method):
        return [weight.numpy() for weight in method.network.non_trainable_weights]

    untouched = built_method(small_config())
    plain, _ = weights_after_a_step(small_config(vat_radius=0.0))
    other, _ = weights_after_a_step(
        small_config(vat_radius=3.0, rho=1.0), lambda batch: batch._replace(source=~batch.source)
    )
    np.testing.assert_equal(statistics(plain), statistics(other))
    assert all(
        (a != b).any() for a, b in zip(statistics(plain), statistics(untouched), strict=True)
    )


def test_vat_does_not_mistake_dropout_for_the_perturbation():
    _, logs = weights_after_a_step(small_config(vat_radius=1e-6, rho=1.0))
    assert abs(float(logs["loss/vat_source"])) < 1e-6
    assert abs(float(logs["loss/vat_target"])) < 1e-6


def test_a_term_with_weight_zero_is_not_computed():
    _, logs = weights_after_a_step(small_config(beta=0.0, rho=0.0, gamma=0.0))
    computed = {name for name in logs if name.startswith("loss/")}
    assert computed == {"loss/total", "loss/cls", "loss/st", "loss/vat_source"}
