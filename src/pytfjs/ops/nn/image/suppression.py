"""Non-max suppression."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from pytfjs.core.shapes import MAX_ELEMENTS
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run_many
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.nn.image import suppression_kernels  # noqa: F401  (registers them)
from pytfjs.ops.operands import integer, real_number


class PaddedSelection(NamedTuple):
    selected_indices: Tensor
    valid_outputs: Tensor


class ScoredSelection(NamedTuple):
    selected_indices: Tensor
    selected_scores: Tensor


def _suppress(
    kernel: str, boxes: TensorLike, scores: TensorLike, max_output_size: int, **given: Any
) -> list[Tensor]:
    op = "non_max_suppression"
    boxes, scores = as_tensor(boxes, "float32"), as_tensor(scores, "float32")
    most = scores.size if given.get("pad_to_max_output_size") else MAX_ELEMENTS
    limit = min(real_number(op, "max_output_size", max_output_size), most)
    attrs = {name: real_number(op, name, v) for name, v in given.items() if v is not None}
    return run_many(
        kernel, boxes, scores, max_output_size=integer(op, "max_output_size", limit), **attrs
    )


def non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: int,
    iou_threshold: float = 0.5,
    score_threshold: float = -math.inf,
) -> Tensor:
    """The numbers of the best boxes, from the best on, without those that overlap a better one.

    `boxes` is [count, 4], each [y1, x1, y2, x2]. Two overlap if their intersection over their
    union reaches `iou_threshold`. Only boxes that score above `score_threshold` are kept.

    >>> boxes = [[0, 0, 1, 1], [0, 0, 1, 0.9], [2, 2, 3, 3]]
    >>> tf.image.non_max_suppression(boxes, [0.8, 0.9, 0.1], 10).array()
    [1, 2]
    """
    thresholds = {"iou_threshold": iou_threshold, "score_threshold": score_threshold}
    return _suppress("NonMaxSuppressionV3", boxes, scores, max_output_size, **thresholds)[0]


def non_max_suppression_padded(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: int,
    iou_threshold: float = 0.5,
    score_threshold: float = -math.inf,
    pad_to_max_output_size: bool = False,
) -> PaddedSelection:
    """`non_max_suppression`, and how many boxes it kept.

    Padding adds zeros up to `max_output_size` or, if that is less, the number of boxes.

    >>> chosen, count = tf.image.non_max_suppression_padded(
    ...     [[0, 0, 1, 1], [0, 0, 1, 0.9]], [0.8, 0.9], 2, pad_to_max_output_size=True
    ... )
    >>> chosen.array(), count.array()
    ([1, 0], 1)
    """
    options = {"iou_threshold": iou_threshold, "score_threshold": score_threshold}
    options["pad_to_max_output_size"] = pad_to_max_output_size
    results = _suppress("NonMaxSuppressionV4", boxes, scores, max_output_size, **options)
    return PaddedSelection(*results)


def non_max_suppression_with_score(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: int,
    iou_threshold: float = 0.5,
    score_threshold: float = -math.inf,
    soft_nms_sigma: float = 0.0,
) -> ScoredSelection:
    """`non_max_suppression`, and the scores of the boxes that it kept.

    With a `soft_nms_sigma`, each box that is kept scales the scores of the rest by
    `exp(-0.5 * overlap**2 / soft_nms_sigma)`.

    >>> tf.image.non_max_suppression_with_score([[0, 0, 1, 1]], [0.5], 1).selected_scores.array()
    [0.5]
    """
    options = {"iou_threshold": iou_threshold, "score_threshold": score_threshold}
    options["soft_nms_sigma"] = soft_nms_sigma
    results = _suppress("NonMaxSuppressionV5", boxes, scores, max_output_size, **options)
    return ScoredSelection(*results)
