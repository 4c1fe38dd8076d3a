"""Non-max suppression: keep the best boxes, and drop those that overlap a better one."""

from __future__ import annotations

import math

import numpy as np

from pytfjs.core.dtypes import DTYPE_OF_NUMPY, HostArray
from pytfjs.kernels.registration import host_kernel

# Boxes are compared a block at a time, so work stops soon after enough of them are kept.
_BLOCK = 64
# A block meets this many kept boxes at a time, which fits the cache and lets it shrink on the way.
_COMPARED = 192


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


def _measured(boxes: HostArray) -> HostArray:
    """A column for each box: its top, left, bottom and right, and its area."""
    corners = boxes.T.astype(np.float64, order="C")
    low, high = np.minimum(corners[:2], corners[2:]), np.maximum(corners[:2], corners[2:])
    return np.concatenate([low, high, (high - low).prod(0, keepdims=True)])


def _overlaps(first: HostArray, second: HostArray) -> HostArray:
    """The intersection over union of each pair of measured boxes. It is 0 for an empty box."""
    a = first[:, :, None]
    height, width = (
        np.maximum(np.minimum(a[low + 2], second[low + 2]) - np.maximum(a[low], second[low]), 0)
        for low in (0, 1)
    )
    shared = height * width
    ratios: HostArray = np.fmax(shared / (a[4] + second[4] - shared), 0)
    return ratios


def _clear_of(kept: HostArray, measured: HostArray, iou_threshold: float) -> HostArray:
    """Which of the measured boxes overlap none that is kept."""
    clear = np.arange(measured.shape[1])
    for start in range(0, kept.shape[1], _COMPARED):
        overlaps = _overlaps(measured.take(clear, 1), kept[:, start : start + _COMPARED])
        clear = clear[(overlaps < iou_threshold).all(1)]
    return clear


def _survivors(clashes: HostArray) -> list[int]:
    """Which boxes, from the best on, clash with no earlier survivor."""
    rows = np.packbits(clashes, axis=1, bitorder="little")
    waiting, kept = (1 << len(rows)) - 1, []
    while waiting:
        best = waiting & -waiting
        kept.append(best.bit_length() - 1)
        waiting &= ~(best | int.from_bytes(rows[kept[-1]], "little"))
    return kept


@host_kernel("NonMaxSuppressionV3")
@np.errstate(all="ignore")
def non_max_suppression(
    boxes: HostArray,
    scores: HostArray,
    *,
    max_output_size: int,
    iou_threshold: float = 0.5,
    score_threshold: float = -math.inf,
) -> HostArray:
    order = _candidates(boxes, scores, max_output_size, iou_threshold, score_threshold)
    order = order[np.argsort(-scores[order], kind="stable")]
    kept, measured_kept = order[:0], _measured(boxes[:0])
    for start in range(0, len(order), _BLOCK):
        if len(kept) >= max_output_size:
            break
        block = order[start : start + _BLOCK]
        measured = _measured(boxes[block])
        clear = _clear_of(measured_kept, measured, iou_threshold)
        rivals = measured.take(clear, 1)
        chosen = clear[_survivors(_overlaps(rivals, rivals) >= iou_threshold)]
        kept = np.append(kept, block[chosen])
        measured_kept = np.append(measured_kept, measured.take(chosen, 1), 1)
    return kept[:max_output_size].astype(np.int32)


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
@np.errstate(all="ignore")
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
    if not soft_nms_sigma:
        thresholds = {"iou_threshold": iou_threshold, "score_threshold": score_threshold}
        chosen = non_max_suppression(boxes, scores, max_output_size=max_output_size, **thresholds)
        return chosen, scores[chosen]
    numbers = _candidates(boxes, scores, max_output_size, iou_threshold, score_threshold)
    measured, decayed = _measured(boxes[numbers]), scores[numbers].astype(np.float64)
    kept: dict[int, float] = {}
    while len(numbers) and len(kept) < max_output_size:
        best = decayed.argmax()
        if not decayed[best] > score_threshold:
            break
        kept[numbers[best]] = decayed[best]
        (overlaps,) = _overlaps(measured[:, best, None], measured)
        near = np.flatnonzero(overlaps)
        decayed[near] *= np.exp(-0.5 / soft_nms_sigma * overlaps[near] ** 2)
        decayed[overlaps >= iou_threshold] = decayed[best] = -math.inf
    return np.array(list(kept), np.int32), np.array(list(kept.values()), np.float32)
