"""`tf.metrics`: functions of `(y_true, y_pred)` that tell how good predictions are."""

from __future__ import annotations

import pytfjs as tf
from pytfjs.engine.tensor import Tensor
from pytfjs.train.losses import (
    binary_crossentropy,
    categorical_crossentropy,
    categorical_hinge,
    cosine_proximity,
    hinge,
    huber,
    kullback_leibler_divergence,
    labels_of,
    logcosh,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_squared_error,
    mean_squared_logarithmic_error,
    of_equal_shapes,
    of_floats,
    poisson,
    sparse_categorical_crossentropy,
    squared_hinge,
)

__all__ = [
    "binary_accuracy",
    "binary_crossentropy",
    "categorical_accuracy",
    "categorical_crossentropy",
    "categorical_hinge",
    "cosine_proximity",
    "hinge",
    "huber",
    "kullback_leibler_divergence",
    "logcosh",
    "mae",
    "mape",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_squared_error",
    "mean_squared_logarithmic_error",
    "mse",
    "poisson",
    "precision",
    "r2_score",
    "recall",
    "root_mean_squared_error",
    "sparse_categorical_accuracy",
    "sparse_categorical_crossentropy",
    "sparse_top_k_categorical_accuracy",
    "squared_hinge",
    "top_k_categorical_accuracy",
]

mae, mape, mse = mean_absolute_error, mean_absolute_percentage_error, mean_squared_error

_TOP = 5


@of_equal_shapes
def binary_accuracy(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """For each row, the share of probabilities on the same side of 0.5 as their target, 0 or 1."""
    return tf.mean(tf.cast(y_true == tf.cast(y_pred > 0.5, "float32"), "float32"), -1)


@of_equal_shapes
def categorical_accuracy(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """1 for each row whose highest score is where its highest target is, and else 0.

    >>> tf.metrics.categorical_accuracy([[0, 1], [1, 0]], [[0.2, 0.8], [0.4, 0.6]]).array()
    [1.0, 0.0]
    """
    return tf.cast(tf.argmax(y_true, -1) == tf.argmax(y_pred, -1), "float32")


@of_floats
def sparse_categorical_accuracy(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """`categorical_accuracy` for targets that are class numbers."""
    return tf.cast(labels_of(y_true, y_pred) == tf.argmax(y_pred, -1), "float32")


@of_equal_shapes
def top_k_categorical_accuracy(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """1 for each row whose right class is among the five highest scores, and else 0."""
    return sparse_top_k_categorical_accuracy(tf.argmax(y_true, -1), y_pred)


@of_floats
def sparse_top_k_categorical_accuracy(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """`top_k_categorical_accuracy` for targets that are class numbers."""
    hits = tf.in_top_k(y_pred[None], labels_of(y_true, y_pred)[None], min(_TOP, y_pred.shape[-1]))
    return tf.cast(hits[0], "float32")


@of_equal_shapes
def precision(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """Of all predictions that are 1, the share whose target is 1.

    >>> tf.metrics.precision([1, 0, 1, 1], [1, 1, 0, 0]).array()
    0.5
    """
    return recall(y_pred, y_true)


@of_equal_shapes
def recall(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """Of all targets that are 1, the share whose prediction is 1."""
    found, missed = (tf.sum(tf.cast((y_true == 1) & (y_pred == y), "float32")) for y in (1, 0))
    return tf.div_no_nan(found, found + missed)


@of_equal_shapes
def root_mean_squared_error(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The root of the mean of all squared errors."""
    return tf.sqrt(tf.mean(tf.square(y_pred - y_true)))


@of_equal_shapes
def r2_score(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The share of the targets' variance that the predictions explain."""
    return 1 - tf.sum(tf.square(y_true - y_pred)) / tf.sum(tf.square(y_true - tf.mean(y_true)))
