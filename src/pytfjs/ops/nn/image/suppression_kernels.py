"""The host kernels of non-max suppression. They are here because they call on a backend."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from pytfjs.backends import find_backend
from pytfjs.compiler.lowering import infer_outputs
from pytfjs.core.backend import Runner
from pytfjs.core.dtypes import DTYPE_OF_NUMPY, HostArray
from pytfjs.core.registry import Kernel
from pytfjs.core.shapes import MAX_ELEMENTS, Spec
from pytfjs.kernels.registration import host_kernel
from pytfjs.kernels.sorting import falling_order_in_numpy
from pytfjs.kernels.suppression import BATCH, edges_of, overlap_of, survivors

# The room for kept boxes is a power of this, so that few sizes are ever compiled.
_GROWTH = 32


def _candidates(
    boxes: HostArray, scores: HostArray, limit: int, iou_threshold: float, score_threshold: float
) -> HostArray:
    """The numbers of the boxes that score above the threshold."""
    if boxes.ndim != 2 or boxes.shape[1] != 4:
        raise ValueError(f"boxes must have shape [count, 4], got {list(boxes.shape)}")
    if scores.shape != boxes.shape[:1]:
        raise ValueError(f"scores must have shape [{len(boxes)}], got {list(scores.shape)}")
    for name, values in (("boxes", boxes), ("scores", scores)):
        if values.dtype != np.float32:
            raise TypeError(f"{name} must be float32, got {DTYPE_OF_NUMPY[values.dtype]}")
    if limit < 0:
        raise ValueError(f"max_output_size cannot be negative, got {limit}")
    if not 0 <= iou_threshold <= 1:
        raise ValueError(f"iou_threshold must be in [0, 1], got {iou_threshold}")
    return np.flatnonzero(scores > np.float64(score_threshold))


def _batches(numbers: HostArray, scores: HostArray, likely: int) -> Iterator[HostArray]:
    """The numbers from the best score on. All but the `likely` best are sorted on demand."""
    values = scores.take(numbers)
    least = np.partition(values, -likely)[-likely] if len(values) > likely else -math.inf
    for is_wanted in (values >= least, values < least):
        group = numbers[is_wanted]
        order = group.take(falling_order_in_numpy(scores.take(group)))
        yield from (order[start : start + BATCH] for start in range(0, len(order), BATCH))


@cache
def _compiled_survivors(room: int) -> Runner:
    """The data is on the host, so this runs there whichever backend is in use."""
    kernel = Kernel("Survivors", survivors, is_built_in=True)
    boxes = [Spec((rows, 4), "float32") for rows in (BATCH, room)]
    inputs = [*boxes, Spec((2,), "int32"), Spec((), "float32")]
    return find_backend("cpu").prepare_kernel(kernel, inputs, {}, infer_outputs(kernel, inputs, {}))


@host_kernel("NonMaxSuppressionV3")
def non_max_suppression(
    boxes: HostArray,
    scores: HostArray,
    *,
    max_output_size: int,
    iou_threshold: float = 0.5,
    score_threshold: float = -math.inf,
) -> HostArray:
    candidates = _candidates(boxes, scores, max_output_size, iou_threshold, score_threshold)
    # Even boxes that lie apart overlap by 0.
    limit = min(max_output_size, len(candidates), MAX_ELEMENTS if iou_threshold else 1)
    room = _GROWTH ** math.ceil(math.log(limit + BATCH, _GROWTH))
    judge: Any = _compiled_survivors(room)
    batch, kept = np.zeros((BATCH, 4), np.float32), np.empty((room, 4), np.float32)
    chosen, count = np.empty(limit + BATCH, np.int32), 0
    threshold = np.array(iou_threshold, np.float32)
    for numbers in _batches(candidates, scores, likely=4 * limit + BATCH):
        boxes.take(numbers, 0, batch[: len(numbers)])
        rows, found = judge(batch, kept, np.array([len(numbers), count], np.int32), threshold)
        rows = rows[:found]
        chosen[count : count + len(rows)] = numbers[rows]
        batch.take(rows, 0, kept[count : count + len(rows)])
        count += len(rows)
        if count >= limit:
            break
    return chosen[: min(count, limit)]


@host_kernel("NonMaxSuppressionV4")
def non_max_suppression_padded(
    boxes: HostArray,
    scores: HostArray,
    *,
    max_output_size: int,
    iou_threshold: float = 0.5,
    score_threshold: float = -math.inf,
    pad_to_max_output_size: bool = False,
) -> tuple[HostArray, HostArray]:
    thresholds = {"iou_threshold": iou_threshold, "score_threshold": score_threshold}
    kept = non_max_suppression(boxes, scores, max_output_size=max_output_size, **thresholds)
    padding = max_output_size - len(kept) if pad_to_max_output_size else 0
    return np.pad(kept, (0, padding)), np.array(len(kept), np.int32)


@host_kernel("NonMaxSuppressionV5")
def non_max_suppression_with_score(
    boxes: HostArray,
    scores: HostArray,
    *,
    max_output_size: int,
    iou_threshold: float = 0.5,
    score_threshold: float = -math.inf,
    soft_nms_sigma: float = 0,
) -> tuple[HostArray, HostArray]:
    if not soft_nms_sigma >= 0:
        raise ValueError(f"soft_nms_sigma cannot be negative, got {soft_nms_sigma}")
    if not soft_nms_sigma or not iou_threshold:
        thresholds = {"iou_threshold": iou_threshold, "score_threshold": score_threshold}
        chosen = non_max_suppression(boxes, scores, max_output_size=max_output_size, **thresholds)
        return chosen, scores[chosen]
    numbers = _candidates(boxes, scores, max_output_size, iou_threshold, score_threshold)
    edges = edges_of(boxes[numbers].T, np)
    decayed = scores[numbers].astype(np.float64)
    kept: dict[int, float] = {}
    while len(numbers) and len(kept) < max_output_size:
        best = decayed.argmax()
        if not decayed[best] > score_threshold:
            break
        kept[numbers[best]] = decayed[best]
        overlaps = overlap_of([edge[best] for edge in edges], edges, np)
        near = np.flatnonzero(overlaps > 0)
        ratios = overlaps[near]
        decayed[near] *= np.exp(-0.5 / soft_nms_sigma * ratios**2)
        decayed[near[ratios >= iou_threshold]] = decayed[best] = -math.inf
    return np.array(list(kept), np.int32), np.array(list(kept.values()), np.float32)
