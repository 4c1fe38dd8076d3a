"""The losses that `compile` knows by name. Each reduces the last axis, and so scores every row."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

import pytfjs as tf
from pytfjs.engine.convert import TensorLike
from pytfjs.engine.tensor import Tensor

Measure: TypeAlias = Callable[[TensorLike, TensorLike], Tensor]

_EPSILON = 1e-7


def of_floats(function: Callable[[Tensor, Tensor], Tensor]) -> Measure:
    @functools.wraps(function)
    def measure(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
        return function(tf.cast(y_true, "float32"), tf.cast(y_pred, "float32"))

    return measure


def of_equal_shapes(function: Callable[[Tensor, Tensor], Tensor]) -> Measure:
    """Broadcasting a column against a row would quietly compare every row with every other."""

    @functools.wraps(function)
    def measure(y_true: Tensor, y_pred: Tensor) -> Tensor:
        if y_true.shape != y_pred.shape or not y_pred.rank:
            shapes = f"the predictions' shape {list(y_pred.shape)}, got {list(y_true.shape)}"
            if y_true.shape in (y_pred.shape[:-1], (*y_pred.shape[:-1], 1)):
                shapes += " (for class numbers, use a sparse_ form or tf.one_hot)"
            raise ValueError(f"{function.__name__} needs targets of {shapes}")
        return function(y_true, y_pred)

    return of_floats(measure)


def labels_of(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """A class number for each row of scores. One that is out of range raises an IndexError."""
    rows = y_pred.shape[:-1]
    if y_true.shape not in (rows, (*rows, 1)) or not y_pred.rank:
        raise ValueError(
            f"sparse targets are class numbers: for predictions of shape {list(y_pred.shape)} "
            f"they need the shape {list(rows)}, got {list(y_true.shape)}"
        )
    classes = np.arange(y_pred.shape[-1], dtype=np.int32)
    labels = tf.floor(tf.reshape(y_true, rows))
    # A missing label must not pass for class 0, which the cast would make of NaN.
    return tf.gather(classes, tf.cast(tf.where(tf.is_finite(labels), labels, -1.0), "int32"))


def _probabilities(x: Tensor) -> Tensor:
    return tf.clip_by_value(x, _EPSILON, 1 - _EPSILON)


@of_equal_shapes
def mean_squared_error(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """`mean((y_pred - y_true) ** 2)`.

    >>> tf.metrics.mean_squared_error([[0, 1], [0, 0]], [[0, 3], [0, 0]]).array()
    [2.0, 0.0]
    """
    return tf.mean(tf.square(y_pred - y_true), -1)


@of_equal_shapes
def mean_absolute_error(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """`mean(abs(y_pred - y_true))`."""
    return tf.mean(tf.abs(y_pred - y_true), -1)


@of_equal_shapes
def mean_absolute_percentage_error(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """`100 * mean(abs((y_pred - y_true) / y_true))`."""
    return 100 * tf.mean(tf.abs(y_pred - y_true) / tf.maximum(tf.abs(y_true), _EPSILON), -1)


@of_equal_shapes
def mean_squared_logarithmic_error(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The mean squared error of `log(1 + y)`, where a negative `y` counts as zero."""
    return mean_squared_error(*(tf.log1p(tf.maximum(y, _EPSILON)) for y in (y_true, y_pred)))


@of_equal_shapes
def huber(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The mean of half the squared error, continued as a straight line from an error of 1."""
    return tf.mean(tf.losses.huber_loss(y_true, y_pred, reduction=tf.Reduction.NONE), -1)


@of_equal_shapes
def logcosh(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """`mean(log(cosh(y_pred - y_true)))`."""
    error = y_pred - y_true
    return tf.mean(error + tf.softplus(-2 * error) - math.log(2), -1)


@of_equal_shapes
def hinge(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """`mean(max(1 - y_true * y_pred, 0))`, for targets of -1 and 1."""
    return tf.mean(tf.relu(1 - y_true * y_pred), -1)


@of_equal_shapes
def squared_hinge(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """`mean(max(1 - y_true * y_pred, 0) ** 2)`, for targets of -1 and 1."""
    return tf.mean(tf.square(tf.relu(1 - y_true * y_pred)), -1)


@of_equal_shapes
def categorical_hinge(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """How far the right class's score is from leading every other by 1."""
    return tf.relu(1 + tf.max((1 - y_true) * y_pred, -1) - tf.sum(y_true * y_pred, -1))


@of_equal_shapes
def binary_crossentropy(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The cross-entropy of independent probabilities, as a sigmoid gives them."""
    p = _probabilities(y_pred)
    return -tf.mean(y_true * tf.log(p) + (1 - y_true) * tf.log1p(-p), -1)


@of_equal_shapes
def categorical_crossentropy(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The cross-entropy of the classes' probabilities, as a softmax gives them."""
    if y_pred.shape[-1] == 1:
        raise ValueError(
            "categorical_crossentropy of one class is always 0: use binary_crossentropy"
        )
    return -tf.sum(y_true * tf.log(_probabilities(y_pred / tf.sum(y_pred, -1, True))), -1)


@of_floats
def sparse_categorical_crossentropy(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """`categorical_crossentropy` for targets that are class numbers."""
    chosen = labels_of(y_true, y_pred)[..., None] == np.arange(y_pred.shape[-1], dtype=np.int32)
    return categorical_crossentropy(chosen, _probabilities(y_pred))


@of_equal_shapes
def kullback_leibler_divergence(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """`sum(y_true * log(y_true / y_pred))`."""
    wanted, given = (tf.clip_by_value(y, _EPSILON, 1) for y in (y_true, y_pred))
    return tf.sum(y_true * tf.log(wanted / given), -1)


@of_equal_shapes
def poisson(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """`mean(y_pred - y_true * log(y_pred))`, for targets that are counts."""
    return tf.mean(y_pred - y_true * tf.log(y_pred + _EPSILON), -1)


@of_equal_shapes
def cosine_proximity(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """Minus the cosine of the angle between the two rows."""
    a, b = (y / tf.sqrt(tf.maximum(tf.sum(y * y, -1, True), _EPSILON)) for y in (y_true, y_pred))
    return -tf.sum(a * b, -1)


# TF.js can load a model that was compiled with one of these.
IN_TFJS = (
    mean_squared_error,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_squared_logarithmic_error,
    logcosh,
    hinge,
    squared_hinge,
    categorical_hinge,
    binary_crossentropy,
    categorical_crossentropy,
    sparse_categorical_crossentropy,
    kullback_leibler_divergence,
    poisson,
    cosine_proximity,
)
BY_NAME: dict[str, Measure] = {loss.__name__: loss for loss in (*IN_TFJS, huber)} | {
    "mse": mean_squared_error,
    "mae": mean_absolute_error,
    "mape": mean_absolute_percentage_error,
    "msle": mean_squared_logarithmic_error,
    "kld": kullback_leibler_divergence,
    "kl_divergence": kullback_leibler_divergence,
    "cosine": cosine_proximity,
}
