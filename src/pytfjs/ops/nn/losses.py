"""`tf.losses`: how far predictions are from labels.

Each function multiplies its losses by `weights`, which are broadcast, and then applies `reduction`.
"""

from __future__ import annotations

from enum import IntEnum

from pytfjs.core.shapes import broadcast_shapes
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.basic import broadcast_to, log, maximum, minimum, relu, softplus, squared_difference
from pytfjs.ops.namespaces import publish
from pytfjs.ops.nn.normalization import log_softmax
from pytfjs.ops.operands import as_type, operands

__all__ = [
    "absolute_difference",
    "compute_weighted_loss",
    "cosine_distance",
    "hinge_loss",
    "huber_loss",
    "log_loss",
    "mean_squared_error",
    "sigmoid_cross_entropy",
    "softmax_cross_entropy",
]
publish(__name__)


class Reduction(IntEnum):
    """What becomes of the weighted losses.

    `NONE` keeps them and `SUM` adds them. `MEAN` divides that sum by the sum of the weights, and
    `SUM_BY_NONZERO_WEIGHTS` by the number of weights that are not zero.

    >>> tf.losses.compute_weighted_loss([1, 2], [1, 3], tf.Reduction.MEAN).array()
    1.75
    """

    NONE = 0
    MEAN = 1
    SUM = 2
    SUM_BY_NONZERO_WEIGHTS = 3


def compute_weighted_loss(
    losses: TensorLike,
    weights: TensorLike | None = None,
    reduction: Reduction = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """Weight losses and reduce them.

    >>> tf.losses.compute_weighted_loss([1, 2, 3], [2, 0, 1]).array()
    2.5
    """
    if reduction not in list(Reduction):
        raise ValueError(f"losses: reduction must be a tf.Reduction, got {reduction!r}")
    weighted = as_tensor(losses)
    if weights is not None:
        weighted, weights = operands(weighted, weights)
        weights = broadcast_to(weights, broadcast_shapes(weighted.shape, weights.shape))
        weighted = weighted * weights
    if reduction == Reduction.NONE:
        return weighted
    if reduction == Reduction.SUM:
        return weighted.sum()
    if weights is None:
        return as_type(weighted, "float32").mean()
    shares = weights if reduction == Reduction.MEAN else weights != 0
    return weighted.sum() / as_type(shares.sum(), "float32")


def _paired(op: str, labels: TensorLike, predictions: TensorLike) -> tuple[Tensor, Tensor]:
    labels, predictions = as_tensor(labels), as_tensor(predictions)
    if labels.shape != predictions.shape:
        shapes = f"{list(labels.shape)} and {list(predictions.shape)}"
        raise ValueError(f"{op}: labels and predictions need one shape, got {shapes}")
    return labels, predictions


def absolute_difference(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike | None = None,
    reduction: Reduction = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """`abs(labels - predictions)`.

    >>> tf.losses.absolute_difference([1, 2], [2, 0]).array()
    1.5
    """
    labels, predictions = _paired("absolute_difference", labels, predictions)
    return compute_weighted_loss(abs(labels - predictions), weights, reduction)


def mean_squared_error(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike | None = None,
    reduction: Reduction = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """`(labels - predictions) ** 2`.

    >>> tf.losses.mean_squared_error([1, 2], [2, 0]).array()
    2.5
    """
    errors = squared_difference(*_paired("mean_squared_error", labels, predictions))
    return compute_weighted_loss(errors, weights, reduction)


def cosine_distance(
    labels: TensorLike,
    predictions: TensorLike,
    axis: int,
    weights: TensorLike | None = None,
    reduction: Reduction = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """One less the dot product along an axis, for vectors that already have length 1.

    >>> tf.losses.cosine_distance([[1, 0]], [[0, 1]], 1).array()
    1.0
    """
    labels, predictions = _paired("cosine_distance", labels, predictions)
    distances = 1.0 - (labels * predictions).sum(axis, keep_dims=True)
    return compute_weighted_loss(distances, weights, reduction)


def hinge_loss(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike | None = None,
    reduction: Reduction = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """How far predictions fall short of 1 where the label is 1, and of -1 where it is 0.

    >>> tf.losses.hinge_loss([1, 0], [2, 0]).array()
    0.5
    """
    labels, predictions = _paired("hinge_loss", labels, predictions)
    return compute_weighted_loss(relu(1 - (2.0 * labels - 1) * predictions), weights, reduction)


def huber_loss(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike | None = None,
    delta: float = 1.0,
    reduction: Reduction = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """Half the squared error up to an error of `delta`, and a straight line from there.

    >>> tf.losses.huber_loss([0, 0], [1, 3], reduction=tf.Reduction.NONE).array()
    [0.5, 2.5]
    """
    labels, predictions = _paired("huber_loss", labels, predictions)
    error = as_type(predictions - labels, "float32")
    bounded = minimum(maximum(error, -delta), delta)
    return compute_weighted_loss(bounded * (error - 0.5 * bounded), weights, reduction)


def log_loss(
    labels: TensorLike,
    predictions: TensorLike,
    weights: TensorLike | None = None,
    epsilon: float = 1e-7,
    reduction: Reduction = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """The cross-entropy of predicted probabilities. `epsilon` keeps each logarithm finite.

    >>> round(tf.losses.log_loss([1, 0], [0.5, 0.5]).array(), 3)
    0.693
    """
    labels, p = _paired("log_loss", labels, predictions)
    losses = (labels - 1.0) * log(1.0 - p + epsilon) - labels * log(as_type(p, "float32") + epsilon)
    return compute_weighted_loss(losses, weights, reduction)


def _smoothed(labels: Tensor, smoothing: float, classes: int) -> Tensor:
    return labels * (1.0 - smoothing) + smoothing / classes if smoothing > 0 else labels


def sigmoid_cross_entropy(
    multi_class_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike | None = None,
    label_smoothing: float = 0,
    reduction: Reduction = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """The cross-entropy of `sigmoid(logits)`. `label_smoothing` moves labels towards a half.

    >>> tf.losses.sigmoid_cross_entropy([1, 0], [200, 200]).array()
    100.0
    """
    labels, logits = _paired("sigmoid_cross_entropy", multi_class_labels, logits)
    labels, logits = _smoothed(labels, label_smoothing, 2), as_type(logits, "float32")
    # Neither term is negative, so a small loss is not lost to cancellation.
    losses = labels * softplus(-logits) + (1.0 - labels) * softplus(logits)
    return compute_weighted_loss(losses, weights, reduction)


def softmax_cross_entropy(
    onehot_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike | None = None,
    label_smoothing: float = 0,
    reduction: Reduction = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """The cross-entropy of `softmax(logits)`. `label_smoothing` moves labels towards uniform.

    There is one loss for each vector along the last axis.

    >>> tf.losses.softmax_cross_entropy([[1, 0]], [[0, 200]]).array()
    200.0
    """
    labels, logits = _paired("softmax_cross_entropy", onehot_labels, logits)
    surprises = -log_softmax(logits)
    labels = _smoothed(labels, label_smoothing, max(logits.shape[-1], 1))
    return compute_weighted_loss((labels * surprises).sum(-1), weights, reduction)
