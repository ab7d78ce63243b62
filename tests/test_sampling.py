import numpy as np
import pytest
from support import small_config, small_task

from amean_tf.data.augmentation import shift_and_flip
from amean_tf.data.sampling import Sampler


def test_balanced_sampling_repeats_a_small_cluster_and_skips_an_empty_one():
    data = small_task().training
    clusters = np.array([0] * 40 + [1] * 13 + [3])
    sampler = Sampler(small_config(target_sampling="balanced", batch_size=24), data, clusters)
    batch = sampler.batch(7)
    assert np.bincount(batch.clusters).tolist() == [4, 4, 0, 4]
    for image, cluster in zip(batch.target, batch.clusters, strict=True):
        assert any((image == member).all() for member in data.target[clusters == cluster])


@pytest.mark.parametrize("augment", ["none", "standard"])
def test_a_batch_depends_on_seed_and_step_alone_and_splits_into_shards(augment):
    data = small_task().training
    sampler = Sampler(small_config(augment=augment), data)
    whole = sampler.batch(3)
    shards = [sampler.batch(3, shard, 2) for shard in range(2)]
    np.testing.assert_equal([np.concatenate(p) for p in zip(*shards, strict=True)], list(whole))
    assert (sampler.batch(4).source != whole.source).any()
    assert (Sampler(small_config(augment=augment, seed=1), data).batch(3)[0] != whole[0]).any()


def test_only_labelled_target_rows_are_drawn_and_the_source_can_be_balanced():
    data, labels = small_task().training, np.full(54, -1)
    labels[[3, 9]] = 2, 0
    config = small_config(source_sampling="balanced", batch_size=24)
    batch = Sampler(config, data, pseudo_labels=labels).batch(0)
    np.testing.assert_array_equal(batch.target, data.target[np.where(batch.pseudo_labels, 3, 9)])
    assert np.bincount(batch.labels).tolist() == [4, 4, 4]


def test_a_shift_makes_the_central_crop_a_random_one():
    images = np.random.default_rng(0).integers(256, size=(2, 32, 32, 3))
    moved = shift_and_flip(images, np.array([[0, 0.99, 0.9], [0.5, 0.5, 0.1]]))
    np.testing.assert_array_equal(moved[0, 2:30, 2:30], images[0, :28, 4:])
    np.testing.assert_array_equal(moved[1], images[1, :, ::-1])
