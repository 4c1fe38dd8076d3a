"""Metrics over many batches: the compiled step gives sums, and the score follows from their totals.

So a score does not depend on the batch size, as a mean of each batch's precision would.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import pytfjs as tf
import pytfjs.train.losses as losses
import pytfjs.train.metrics as metrics
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.tensor import Tensor
from pytfjs.train.arguments import folded, look_up


def along(factors: Tensor, values: Tensor) -> Tensor:
    """Weights or a mask for the leading axes of `values`, spread over the rest."""
    if factors.shape != values.shape[: factors.rank]:
        raise ValueError(
            f"weights of shape {list(factors.shape)} do not fit losses of shape "
            f"{list(values.shape)}: both need a value for each row, or for each of its steps"
        )
    column = tf.reshape(factors, factors.shape + (1,) * (values.rank - factors.rank))
    return tf.broadcast_to(column, values.shape)


def total(values: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
    """The sum and the number of the values that count."""
    if mask is None or values.rank < mask.rank:
        return tf.sum(values), tf.scalar(values.size)
    counted = along(mask, values)
    return tf.sum(tf.where(counted, values, 0.0)), tf.sum(tf.cast(counted, "float32"))


class Score(ABC):
    # How many sums it needs.
    width: ClassVar[int] = 2

    def __init__(self, measure: Callable[..., Any], loss: object = None) -> None:
        self.measure, self._loss = measure, loss

    def probabilities(self, y_pred: Tensor) -> Tensor:
        """The predictions, unless the loss tells that they are logits."""
        if self._loss is tf.losses.sigmoid_cross_entropy:
            return tf.sigmoid(y_pred)
        return tf.softmax(y_pred) if self._loss is tf.losses.softmax_cross_entropy else y_pred

    @abstractmethod
    def sums(self, y_true: Tensor, y_pred: Tensor, mask: Tensor | None) -> Sequence[Tensor]: ...

    def terms(self, sums: Any) -> Any:
        """What a batch adds to the totals, in float64. Each sum may be an array over batches."""
        return sums

    def result(self, totals: Sequence[float]) -> float:
        return totals[0] / totals[1] if totals[1] else 0.0


class Mean(Score):
    def sums(self, y_true: Tensor, y_pred: Tensor, mask: Tensor | None) -> Sequence[Tensor]:
        values = tf.cast(as_tensor(self.measure(y_true, y_pred)), "float32")
        return total(values if values.rank else tf.broadcast_to(values, y_pred.shape[:1]), mask)


class _RootMean(Mean):
    def result(self, totals: Sequence[float]) -> float:
        return math.sqrt(super().result(totals))


class _Hits(Score):
    """Precision or recall, where a probability above 0.5 predicts a 1."""

    def sums(self, y_true: Tensor, y_pred: Tensor, mask: Tensor | None) -> Sequence[Tensor]:
        self.measure(y_true, y_pred)  # for its check of the shapes
        wanted, given = (tf.cast(y > 0.5, "float32") for y in (y_true, self.probabilities(y_pred)))
        base = given if self.measure is metrics.precision else wanted
        return total(wanted * given, mask)[0], total(base, mask)[0]


class _Explained(Score):
    """R². Each batch's spread is about its own mean, since float32 squares would drown it."""

    width = 4

    def sums(self, y_true: Tensor, y_pred: Tensor, mask: Tensor | None) -> Sequence[Tensor]:
        self.measure(y_true, y_pred)  # for its check of the shapes
        whole, number = total(y_true, mask)
        mean = tf.div_no_nan(whole, number)
        errors, spread = (total(tf.square(y_true - y), mask)[0] for y in (y_pred, mean))
        return errors, spread, whole, number

    def terms(self, sums: Any) -> Any:
        _, _, whole, number = sums
        return [*sums, whole**2 / (number + (number == 0))]

    def result(self, totals: Sequence[float]) -> float:
        errors, within, whole, number, squared_means = totals
        spread = within + squared_means - whole**2 / max(number, 1)
        return 1 - errors / spread if spread else math.nan


class _Fitting(Mean):
    """The binary, categorical or sparse form of a measure, whichever fits the loss and the data."""

    def __init__(self, forms: Sequence[losses.Measure], loss: object) -> None:
        super().__init__(forms[0], loss)
        self._forms = forms
        self._is_binary = loss in (
            losses.binary_crossentropy,
            tf.losses.log_loss,
            tf.losses.sigmoid_cross_entropy,
        )

    def sums(self, y_true: Tensor, y_pred: Tensor, mask: Tensor | None) -> Sequence[Tensor]:
        binary, categorical, sparse = self._forms
        if self._is_binary or y_pred.shape[-1] == 1:
            form = binary
        else:
            form = categorical if y_true.shape == y_pred.shape else sparse
        return Mean(form).sums(y_true, self.probabilities(y_pred), mask)


_FORMS = {
    "acc": (
        metrics.binary_accuracy,
        metrics.categorical_accuracy,
        metrics.sparse_categorical_accuracy,
    ),
    "ce": (
        losses.binary_crossentropy,
        losses.categorical_crossentropy,
        losses.sparse_categorical_crossentropy,
    ),
}
# The logs' names, as in TF.js.
SHORT_NAMES = {"accuracy": "acc", "acc": "acc", "crossentropy": "ce", "ce": "ce"}
BY_NAME = {name: getattr(metrics, name) for name in metrics.__all__} | losses.BY_NAME


def score_for(metric: Any, loss: object) -> tuple[str, Score]:
    """The name in the logs and the score, for a metric's name or function."""
    if not callable(metric) and (short := SHORT_NAMES.get(folded(str(metric)))):
        return short, _Fitting(_FORMS[short], loss)
    measure = metric if callable(metric) else look_up("metric", metric, BY_NAME)
    name = name_of(metric)
    if measure is metrics.root_mean_squared_error:
        return name, _RootMean(losses.mean_squared_error)
    if measure in (metrics.precision, metrics.recall):
        return name, _Hits(measure, loss)
    return name, _Explained(measure) if measure is metrics.r2_score else Mean(measure)


def name_of(given: Any) -> str:
    function = getattr(given, "func", given)
    return given if isinstance(given, str) else getattr(function, "__name__", type(given).__name__)
