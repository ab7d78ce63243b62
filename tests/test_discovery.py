import types

import keras
import numpy as np
import pytest
import tensorflow as tf
from sklearn.metrics import normalized_mutual_info_score
from support import built_method, small_config, small_task

from amean_tf.data.task import Labelled, TrainingData
from amean_tf.discovery.inputs import SHARES, MetaInputs
from amean_tf.discovery.matching import assign_with_reseeding, matching
from amean_tf.discovery.meta_learner import MetaLearner, fit_steps
from amean_tf.losses import clustering

random = np.random.default_rng(0)


def np_q(codes, centroids):
    q = np.array([[1 / (1 + np.sum((z - mu) ** 2)) for mu in centroids] for z in codes])
    return q / q.sum(axis=1, keepdims=True)


def np_p(q):
    p = np.array([[row[j] ** 2 / q[:, j].sum() for j in range(len(row))] for row in q])
    return p / p.sum(axis=1, keepdims=True)


def np_perceptron(model, inputs):
    weights = model.get_weights()
    for layer in range(0, len(weights), 2):
        inputs = (np.maximum(inputs, 0) if layer else inputs) @ weights[layer] + weights[layer + 1]
    return inputs


def new_learner(**settings):
    config, task = small_config(**settings), small_task()
    return MetaLearner(config, built_method(config).network, task.training), task


def test_assignments_and_their_goal_match_numpy():
    codes, centroids = random.normal(size=(9, 3)), random.normal(size=(4, 3))
    q = clustering.soft_assignments(tf.constant(codes), tf.constant(centroids))
    np.testing.assert_allclose(q, np_q(codes, centroids))
    np.testing.assert_allclose(clustering.sharpened(q), np_p(np_q(codes, centroids)))


def test_a_clustering_step_matches_numpy():
    learner, _ = new_learner(k=3)
    model = learner.autoencoder
    learner.optimizer = keras.optimizers.SGD(1.0)
    learner.optimizer.build(model.trainable_weights)
    vectors = learner.inputs.calibrate(np.arange(20), feedback=True)
    centroids = random.normal(size=(3, 3)).astype(np.float32)
    model.centroids.assign(centroids)
    codes = np_perceptron(model.encoder, vectors)
    error = np_perceptron(model.decoder, codes) - vectors
    q = np_q(codes, centroids)
    p = np_p(q)

    logs = learner.descend(vectors, p.astype(np.float32), 0.1)

    assert float(logs["meta_learner/reconstruction"]) == pytest.approx(np.mean(error**2), 1e-4)
    divergence = (p * np.log(p / q)).sum(axis=1).mean()
    assert float(logs["meta_learner/divergence"]) == pytest.approx(divergence, 1e-3)
    gap = codes[:, None] - centroids
    pull = 2 * ((p - q) / (1 + (gap**2).sum(axis=2)))[..., None] * gap
    np.testing.assert_allclose(model.centroids, centroids + 0.1 * pull.mean(axis=0), atol=1e-6)
    bias = model.decoder.get_weights()[-1]
    np.testing.assert_allclose(bias, -2 * error.mean(axis=0) / error.shape[1], atol=1e-6)


def test_fits_find_the_domains_keep_their_ids_and_assign_by_argmax_q():
    learner, task = new_learner(meta_steps=8)
    learner.fit(0)
    assert normalized_mutual_info_score(task.scoring.target_domains, learner.clusters) == 1

    swapped = learner.clusters = 1 - learner.clusters
    assert learner.fit(500)["meta_learner/moved"] == 0
    np.testing.assert_array_equal(learner.clusters, swapped)
    codes = np_perceptron(learner.autoencoder.encoder, learner.inputs.vectors(np.arange(54)))
    q = np_q(codes, learner.autoencoder.centroids.numpy())
    np.testing.assert_array_equal(learner.clusters, q.argmax(axis=1))


def test_the_first_fit_reads_the_image_alone_and_later_ones_balance_the_blocks():
    learner, _ = new_learner()
    rows, edges = np.arange(54), [16 * 16 * 3, learner.inputs.width - 3]
    assert not learner.inputs.calibrate(rows, feedback=False)[:, edges[0] :].any()
    blocks = np.split(learner.inputs.calibrate(rows, feedback=True), edges, axis=1)
    variances = np.array([block.var(axis=0).sum() for block in blocks])
    np.testing.assert_allclose(variances / learner.inputs.width, SHARES, rtol=1e-3)


def test_cached_features_lose_their_class_means():
    labels, domains = np.arange(60) % 3, np.arange(60) % 2
    source = 5 * np.eye(8, dtype=np.float32)[labels]
    target = source + np.eye(8, dtype=np.float32)[6 + domains]
    network = types.SimpleNamespace(example=[np.zeros((1, 2))] * 2)
    inputs = MetaInputs(network, TrainingData("abc", Labelled(source, labels), target, ""))
    vectors = inputs.calibrate(np.arange(60), feedback=False)
    np.testing.assert_allclose(vectors[:, :6], 0, atol=1e-4)
    np.testing.assert_array_equal(vectors[:, 7] > 0, domains)


def test_matching_undoes_a_renaming():
    previous = random.integers(4, size=200)
    current = np.array([2, 0, 3, 1])[previous]
    current[:20] = 0
    np.testing.assert_array_equal(matching(previous, current, 4)[current][20:], previous[20:])


def test_an_empty_cluster_is_reseeded():
    codes = random.normal(size=(200, 2))
    clusters, _ = assign_with_reseeding(codes, np.array([[0.0, 0], [50, 50], [-50, 50]]))
    assert np.bincount(clusters, minlength=3).min() > 10


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"steps": 200_000}, range(0, 200_000, 20_000)),
        ({"steps": 200_000, "backbone": "2"}, range(0, 200_000, 10_000)),
        ({"steps": 1200}, [0, 500, 1000]),
    ],
)
def test_refits_follow_table_4_and_stay_500_steps_apart(settings, expected):
    assert list(fit_steps(small_config(**settings))) == list(expected)
