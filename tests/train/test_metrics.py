from math import cosh, log

import numpy as np
import pytest
from support import assert_close, normal
from train_support import passing_through

import pytfjs as tf


@pytest.mark.parametrize(
    ("name", "y_true", "y_pred", "expected"),
    [
        ("mean_absolute_error", [0, 1], [2, 0], 1.5),
        ("mean_absolute_percentage_error", [2, -4], [3, -4], 25),
        ("mean_squared_logarithmic_error", [0, 3], [-5, 1], log(2) ** 2 / 2),
        ("huber", [0, 0], [0.5, 3], (0.125 + 2.5) / 2),
        ("logcosh", [0, 0], [1, -200], (log(cosh(1)) + 200 - log(2)) / 2),
        ("hinge", [1, -1], [2, 0.5], 0.75),
        ("squared_hinge", [1, -1], [2, 1], 2),
        ("categorical_hinge", [1, 0], [0.5, 0.25], 0.75),
        ("binary_crossentropy", [1, 0], [0.5, 0.75], log(8) / 2),
        ("categorical_crossentropy", [0, 1], [3, 1], log(4)),
        ("categorical_crossentropy", [0, 1], [1, 0], -log(1e-7)),
        ("sparse_categorical_crossentropy", 1, [0.75, 0.25], log(4)),
        ("kullback_leibler_divergence", [1, 0], [0.5, 0.5], log(2)),
        ("poisson", [2, 0], [1, 3], 2),
        ("cosine_proximity", [1, 0], [3, 4], -0.6),
        ("binary_accuracy", [1, 1], [0.6, 0.4], 0.5),
        ("sparse_categorical_accuracy", [1], [0.4, 0.6], 1),
        ("sparse_top_k_categorical_accuracy", 0, [1, 2, 3, 4, 5, 6], 0),
        ("top_k_categorical_accuracy", [0, 1, 0, 0, 0, 0], [1, 2, 3, 4, 5, 6], 1),
        ("recall", [1, 1, 1, 0], [1, 0, 0, 1], 1 / 3),
        ("precision", [1, 0], [0, 0], 0),
        ("r2_score", [0, 2], [0, 1], 0.5),
        ("root_mean_squared_error", [0, 0], [1, 7], 5),
    ],
)
def test_a_measure_follows_its_formula(name, y_true, y_pred, expected):
    assert_close(getattr(tf.metrics, name)(y_true, y_pred), expected)


def test_a_row_is_not_broadcast_against_a_column():
    with pytest.raises(ValueError, match=r"shape \[2, 1\], got \[2\]"):
        tf.metrics.mse([1, 2], [[1], [2]])


@pytest.mark.parametrize(
    ("loss", "y", "expected"),
    [
        ("categoricalCrossentropy", [[1, 0], [1, 0]], 0.5),
        ("sparse_categorical_crossentropy", [0, 0], 0.5),
        ("binary_crossentropy", [[1, 1], [0, 1]], 0.75),
    ],
)
def test_accuracy_takes_the_form_that_fits_the_loss(loss, y, expected):
    model = passing_through(2, loss, "accuracy")
    assert model.evaluate([[0.9, 0.1], [0.2, 0.8]], y, return_dict=True)["acc"] == expected


def test_a_loss_on_logits_moves_the_threshold_to_zero():
    model = passing_through(2, tf.losses.sigmoid_cross_entropy, ["accuracy", "recall"])
    assert_close(model.evaluate([[0.1, -0.1]], [[1, 1]])[1:], [0.5, 0.5])


@pytest.mark.parametrize("batch_size", [1, 5])
def test_precision_and_recall_count_over_all_batches(batch_size):
    model = passing_through(1, "binary_crossentropy", ["precision", tf.metrics.recall])
    x, y = [[0.9], [0.8], [0.1], [0.2], [0.3]], [1, 0, 1, 1, 0]
    logs = model.evaluate(x, y, batch_size=batch_size, return_dict=True)
    assert (logs["precision"], logs["recall"]) == (1 / 2, 1 / 3)


def test_r2_and_rmse_span_all_batches_even_far_from_zero():
    y = 10_000 + normal(12, 1)
    x = y + 0.5 * normal(12, 1, seed=1)
    model = passing_through(1, "mse", ["r2_score", "root_mean_squared_error"])
    _, r2, rmse = model.evaluate(x, y, batch_size=4)
    error = np.mean(np.float64(x - y) ** 2)
    assert_close(r2, 1 - error / np.float64(y).var(), rtol=1e-3)
    assert_close(rmse, error**0.5)


def test_a_function_is_a_metric_under_its_own_name():
    def worst(y_true, y_pred):
        return tf.max(tf.abs(y_true - y_pred), -1)

    model = passing_through(2, "mse", [worst, worst])
    logs = model.evaluate([[1, 3], [0, 1]], np.zeros([2, 2]), return_dict=True)
    assert logs == {"loss": 2.75, "worst": 2, "worst_1": 2}


@pytest.mark.parametrize(
    ("loss", "y", "error", "message"),
    [
        ("categorical_crossentropy", [0, 1], ValueError, "use a sparse_ form"),
        ("sparse_categorical_crossentropy", np.eye(2), ValueError, "are class numbers"),
        (
            "sparse_categorical_crossentropy",
            [1, 2],
            IndexError,
            "classes 0 to 1, but a target is 2",
        ),
        ("sparse_categorical_crossentropy", [-1, 1], IndexError, "but a target is -1"),
        ("sparse_categorical_crossentropy", ["a", "b"], ValueError, "targets are text"),
    ],
)
def test_targets_that_do_not_fit_the_loss_are_explained(loss, y, error, message):
    with pytest.raises(error, match=message):
        passing_through(2, loss).evaluate([[0.9, 0.1], [0.2, 0.8]], y)


def test_an_unknown_name_is_answered_with_the_known_ones():
    with pytest.raises(ValueError, match=r"unknown loss 'l2'.*mean_squared_error"):
        passing_through(1, "l2")
