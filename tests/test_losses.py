import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax
from support import np_confusion, np_cross_entropy, np_divergence, np_domain_loss, np_entropy

from amean_tf.losses import adversarial, classification, vat

random = np.random.default_rng(0)
A, B = random.normal(0, 2, (2, 7, 5)).astype(np.float32)
LABELS = random.integers(5, size=7).astype(np.int32)


@pytest.mark.parametrize(
    ("ours", "reference", "arguments"),
    [
        (classification.cross_entropy, np_cross_entropy, (A, LABELS)),
        (classification.entropy, np_entropy, (A,)),
        (classification.divergence, np_divergence, (A, B)),
        (adversarial.domain_loss, np_domain_loss, (A[:, 0], B[:4, 0])),
        (adversarial.confusion_loss, np_confusion, (A,)),
    ],
)
def test_loss_matches_numpy_and_survives_saturation(ours, reference, arguments):
    assert float(ours(*map(tf.constant, arguments))) == pytest.approx(reference(*arguments), 1e-5)

    saturated = [tf.constant(a * 1e4 if a.dtype == np.float32 else a) for a in arguments]
    floats = [tensor for tensor in saturated if tensor.dtype.is_floating]
    with tf.GradientTape() as tape:
        tape.watch(floats)
        loss = ours(*saturated)
    assert np.isfinite(loss)
    assert np.isfinite(tape.gradient(loss, floats[-1])).all()


def test_accuracies():
    assert float(classification.accuracy(tf.eye(4), tf.constant([0, 1, 2, 0]))) == 75
    assert float(adversarial.domain_accuracy(tf.constant([1.0, -1]), tf.constant([-1.0, -2]))) == 75


def test_reversal_is_the_identity_with_a_negated_gradient():
    values = tf.constant(A)
    with tf.GradientTape() as tape:
        tape.watch(values)
        passed = adversarial.reverse_gradient(values, tf.constant(0.3))
        loss = tf.reduce_sum(passed * B)
    np.testing.assert_array_equal(passed, A)
    np.testing.assert_allclose(tape.gradient(loss, values), -0.3 * B, rtol=1e-6)


def test_vat_and_its_gradient_match_numpy_on_a_linear_model():
    weights = random.normal(size=(5, 3)).astype(np.float32)
    clean = softmax(A @ weights, axis=1)
    direction = (softmax((A + B) @ weights, axis=1) - clean) @ weights.T
    moved = A + 0.7 * direction / np.linalg.norm(direction, axis=1, keepdims=True)

    variable = tf.Variable(weights)
    with tf.GradientTape() as tape:
        inputs = tf.constant(A)
        loss = vat.vat_loss(lambda x: x @ variable, inputs, inputs @ variable, tf.constant(B), 0.7)

    assert float(loss) == pytest.approx(np_divergence(A @ weights, moved @ weights), 1e-4)
    # Neither the clean prediction nor the direction passes a gradient.
    expected = moved.T @ (softmax(moved @ weights, axis=1) - clean) / len(A)
    np.testing.assert_allclose(tape.gradient(loss, variable), expected, atol=1e-5)


def test_unit_rows_survives_tiny_and_zero_rows():
    rows = vat.unit_rows(tf.constant([[3e-30, 4e-30], [0, 0], [-3e20, 4e20]]))
    np.testing.assert_allclose(rows, [[0.6, 0.8], [0, 0], [-0.6, 0.8]], rtol=1e-6)
