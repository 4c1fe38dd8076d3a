import numpy as np
import pytest
from support import assert_close, assert_gradient, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")

LABELS = np.array([[0.1, 0.9, 0.3], [1, 0, 0.6]], np.float32)
GUESSES = np.array([[0.7, 0.2, 0.4], [0.8, 0.5, 0.15]], np.float32)


def cross_entropy(y, p):
    return -y * np.log(p) - (1 - y) * np.log(1 - p)


# Each loss with its options, and its values before they are reduced.
LOSSES = {
    "absolute_difference": ({}, lambda y, p: abs(y - p)),
    "mean_squared_error": ({}, lambda y, p: (y - p) ** 2),
    "cosine_distance": ({"axis": 1}, lambda y, p: 1 - (y * p).sum(1, keepdims=True)),
    "hinge_loss": ({}, lambda y, p: np.maximum(1 - (2 * y - 1) * p, 0)),
    "huber_loss": (
        {"delta": 0.3},
        lambda y, p: np.where(abs(y - p) < 0.3, (y - p) ** 2 / 2, 0.3 * (abs(y - p) - 0.15)),
    ),
    "log_loss": ({}, cross_entropy),
    "sigmoid_cross_entropy": (
        {"label_smoothing": 0.2},
        lambda y, z: cross_entropy(0.8 * y + 0.1, 1 / (1 + np.exp(-z))),
    ),
    "softmax_cross_entropy": (
        {"label_smoothing": 0.3},
        lambda y, z: ((0.7 * y + 0.1) * (np.logaddexp.reduce(z, 1, keepdims=True) - z)).sum(1),
    ),
}


@pytest.mark.parametrize("name", LOSSES)
def test_losses_match_their_formulas(name):
    options, formula = LOSSES[name]
    losses = getattr(tf.losses, name)(LABELS, GUESSES, reduction=tf.Reduction.NONE, **options)
    assert_close(losses, formula(LABELS, GUESSES))


@pytest.mark.parametrize("name", LOSSES)
def test_gradients_hold_to_second_order_for_labels_predictions_and_weights(name):
    def loss(labels, guesses, weights):
        return getattr(tf.losses, name)(labels, guesses, weights=weights, **LOSSES[name][0])

    assert_gradient(loss, LABELS, GUESSES, [[2], [0.5]])


@pytest.mark.parametrize(
    ("reduction", "expected"),
    [("NONE", [[3, 0], [9, 0]]), ("SUM", 12), ("MEAN", 2), ("SUM_BY_NONZERO_WEIGHTS", 6)],
)
def test_reductions_count_each_copy_of_a_broadcast_weight(reduction, expected):
    loss = tf.losses.compute_weighted_loss([[1, 2], [3, 4]], [3, 0], tf.Reduction[reduction])
    assert_close(loss, expected)


def test_a_tiny_sigmoid_cross_entropy_keeps_its_precision():
    assert_close(tf.losses.sigmoid_cross_entropy([1], [30]), np.exp(-30), atol=0)


def test_sigmoid_cross_entropy_is_smooth_at_a_logit_of_zero():
    slope = tf.grad(lambda z: tf.losses.sigmoid_cross_entropy(1, z))
    assert_close([slope(0), tf.grad(slope)(0)], [-0.5, 0.25])


def test_label_smoothing_counts_classes_on_the_last_axis():
    logits, labels = normal(2, 5, 3), np.broadcast_to([1.0, 0, 0], (2, 5, 3))
    smoothed = tf.losses.softmax_cross_entropy(labels, logits, label_smoothing=0.3)
    assert_close(smoothed, tf.losses.softmax_cross_entropy(0.7 * labels + 0.1, logits))


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="huber_loss: labels and predictions need one shape"):
        tf.losses.huber_loss([1, 2], [[1, 2]])
    with pytest.raises(ValueError, match=r"reduction must be a tf\.Reduction, got 'sum'"):
        tf.losses.compute_weighted_loss([1], reduction="sum")
