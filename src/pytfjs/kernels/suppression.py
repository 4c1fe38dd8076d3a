"""Non-max suppression: keep the best boxes, and drop those that overlap a better one."""

from __future__ import annotations

import math

import numpy as np

from pytfjs.core.dtypes import DTYPE_OF_NUMPY, HostArray
from pytfjs.kernels.registration import host_kernel

# Boxes are compared a block at a time, so work stops soon after enough of them are kept.
_BLOCK = 96
# A block meets this many kept boxes at a time, which fits the cache and lets it shrink on the way.
_COMPARED = 512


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


def _best_first(numbers: HostArray, scores: HostArray) -> HostArray:
    """Ties stay in order. One plain sort of packed keys is ten times as fast as a stable one."""
    bits = (0 - scores[numbers]).view(np.int32).astype(np.int64)
    rising = np.where(bits < 0, bits ^ 0x7FFFFFFF, bits)
    order: HostArray = np.sort(rising << 32 | numbers) & 0xFFFFFFFF
    return order


def _edges(boxes: HostArray) -> HostArray:
    """A column for each box: its top, left, bottom and right."""
    corners = np.ascontiguousarray(boxes.T)
    return np.concatenate([side(corners[:2], corners[2:]) for side in (np.minimum, np.maximum)])


def _overlaps(first: HostArray, second: HostArray) -> tuple[HostArray, HostArray]:
    """The pairs of boxes that intersect, as flat positions, and their intersection over union."""
    a = first[:, :, None]
    meet = (a[0] < second[2]) & (a[2] > second[0]) & (a[1] < second[3]) & (a[3] > second[1])
    pairs = np.flatnonzero(meet)
    rows = pairs // max(second.shape[1], 1)
    a = first.take(rows, 1).astype(np.float64)
    b = second.take(pairs - rows * second.shape[1], 1).astype(np.float64)
    shared = _area(np.maximum(a[:2], b[:2]), np.minimum(a[2:], b[2:]))
    # An empty box overlaps nothing, where the division would give NaN.
    return pairs, np.fmax(shared / (_area(a[:2], a[2:]) + _area(b[:2], b[2:]) - shared), 0)


def _area(low: HostArray, high: HostArray) -> HostArray:
    area: HostArray = np.multiply(*(high - low))
    return area


def _clashes(first: HostArray, second: HostArray, iou_threshold: float) -> HostArray:
    """For each pair of boxes, whether they overlap by the threshold or more."""
    clashes = np.full((first.shape[1], second.shape[1]), iou_threshold == 0)
    pairs, ratios = _overlaps(first, second)
    clashes.put(pairs, ratios >= iou_threshold)
    return clashes


def _clear_of(kept: HostArray, edges: HostArray, iou_threshold: float) -> HostArray:
    """Which boxes clash with none that is kept."""
    clear = np.arange(edges.shape[1])
    for start in range(0, kept.shape[1], _COMPARED):
        some = kept[:, start : start + _COMPARED]
        clear = clear[~_clashes(edges.take(clear, 1), some, iou_threshold).any(1)]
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
    order = _best_first(order, scores)
    kept, kept_edges = order[:0], _edges(boxes[:0])
    for start in range(0, len(order), _BLOCK):
        if len(kept) >= max_output_size:
            break
        block = order[start : start + _BLOCK]
        edges = _edges(boxes[block])
        clear = _clear_of(kept_edges, edges, iou_threshold)
        rivals = edges.take(clear, 1)
        chosen = clear[_survivors(_clashes(rivals, rivals, iou_threshold))]
        kept = np.append(kept, block[chosen])
        kept_edges = np.append(kept_edges, edges.take(chosen, 1), 1)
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
    if not soft_nms_sigma or not iou_threshold:
        thresholds = {"iou_threshold": iou_threshold, "score_threshold": score_threshold}
        chosen = non_max_suppression(boxes, scores, max_output_size=max_output_size, **thresholds)
        return chosen, scores[chosen]
    numbers = _candidates(boxes, scores, max_output_size, iou_threshold, score_threshold)
    edges, decayed = _edges(boxes[numbers]), scores[numbers].astype(np.float64)
    kept: dict[int, float] = {}
    while len(numbers) and len(kept) < max_output_size:
        best = decayed.argmax()
        if not decayed[best] > score_threshold:
            break
        kept[numbers[best]] = decayed[best]
        near, ratios = _overlaps(edges[:, best, None], edges)
        decayed[near] *= np.exp(-0.5 / soft_nms_sigma * ratios**2)
        decayed[near[ratios >= iou_threshold]] = decayed[best] = -math.inf
    return np.array(list(kept), np.int32), np.array(list(kept.values()), np.float32)
