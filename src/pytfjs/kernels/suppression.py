"""Non-max suppression: keep the best boxes, and drop those that overlap a better one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from pytfjs.compiler import language
from pytfjs.compiler.language import FALSE, Array, IndexLike, Program, Scalar, clamped_index
from pytfjs.compiler.lowering import infer_outputs
from pytfjs.core.backend import Runner
from pytfjs.core.dtypes import DTYPE_OF_NUMPY, HostArray
from pytfjs.core.registry import Kernel
from pytfjs.core.shapes import MAX_ELEMENTS, Spec
from pytfjs.kernels.registration import host_kernel

# Candidates go through compiled code so many at a time, until enough of them are kept.
_BATCH = 128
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


def _best_first(numbers: HostArray, scores: HostArray) -> HostArray:
    """Ties stay in order. One plain sort of packed keys is ten times as fast as a stable one."""
    bits = (0 - scores[numbers]).view(np.int32).astype(np.int64)
    rising = np.where(bits < 0, bits ^ 0x7FFFFFFF, bits)
    order: HostArray = np.sort(rising << 32 | numbers) & 0xFFFFFFFF
    return order


def _edges(corners: Any, lib: ModuleType) -> list[Any]:
    """Top, left, bottom and right. `lib` is NumPy for arrays, or the kernel language."""
    sides = (lib.minimum, lib.maximum)
    return [side(corners[axis], corners[axis + 2]) for side in sides for axis in (0, 1)]


def _overlap(a: Sequence[Any], b: Sequence[Any], lib: ModuleType) -> Any:
    """Intersection over union, from edges. For two empty boxes it is NaN."""
    height, width = (
        lib.maximum(lib.minimum(a[axis + 2], b[axis + 2]) - lib.maximum(a[axis], b[axis]), 0)
        for axis in (0, 1)
    )
    areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1])
    return height * width / (areas - height * width)


def _survivors(batch: Array, kept: Array, counts: Array, threshold: Array) -> list[Array]:
    """The rows of a batch that clash with no kept box nor an earlier survivor, and their number.

    `counts` tells how many rows of `batch` and of `kept` are in use.
    """

    def edges(boxes: Array, row: IndexLike) -> list[Scalar]:
        return _edges([boxes[row, side] for side in range(4)], language)

    def clashes(a: list[Scalar], b: list[Scalar]) -> Scalar:
        overlap: Scalar = _overlap(a, b, language)
        return overlap >= threshold[()]

    # Against the kept boxes, where most of the work is, the rows are independent: a vector's lanes.
    program = Program((_BATCH,))
    own, is_hit = [*map(program.local, edges(batch, *program.index))], program.local(FALSE)
    with program.loop(clamped_index(counts[1], 0, kept.shape[0])) as rival:
        program.assign(is_hit, is_hit | clashes(own, edges(kept, rival)))
    program.store(program.output(program.grid, "bool"), program.index, is_hit)
    (is_dropped,) = program.finish()

    program = Program(())
    rows = program.output((_BATCH,), "int32", language.filled((_BATCH,), 0, "int32"))
    count = program.local(0)
    with program.loop(clamped_index(counts[0], 0, _BATCH)) as row, program.when(~is_dropped[row]):
        own, is_hit = [*map(program.local, edges(batch, row))], program.local(FALSE)
        with program.loop(clamped_index(count, 0, _BATCH)) as earlier:
            rival = clamped_index(rows[earlier], 0, _BATCH - 1)
            program.assign(is_hit, is_hit | clashes(own, edges(batch, rival)))
        with program.when(~is_hit):
            program.store(rows, [clamped_index(count, 0, _BATCH - 1)], row)
            program.assign(count, count + 1)
    program.store(program.output((), "int32"), (), count)
    return program.finish()


@cache
def _compiled_survivors(room: int) -> Runner:
    # A host kernel's data is on the host, so this runs there whichever backend is in use.
    from pytfjs.backends import find_backend

    kernel = Kernel("Survivors", _survivors, is_built_in=True)
    boxes = [Spec((rows, 4), "float32") for rows in (_BATCH, room)]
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
    order = _candidates(boxes, scores, max_output_size, iou_threshold, score_threshold)
    order = _best_first(order, scores)
    # Even boxes that lie apart overlap by 0.
    limit = min(max_output_size, len(order), MAX_ELEMENTS if iou_threshold else 1)
    if limit <= 1:
        return order[:limit].astype(np.int32)
    room = _GROWTH ** max(math.ceil(math.log(limit + _BATCH, _GROWTH)), 2)
    survivors: Any = _compiled_survivors(room)
    batch, kept = np.zeros((_BATCH, 4), np.float32), np.empty((room, 4), np.float32)
    chosen, count = np.empty(limit + _BATCH, np.int32), 0
    threshold = np.array(iou_threshold, np.float32)
    for start in range(0, len(order), _BATCH):
        numbers = order[start : start + _BATCH]
        boxes.take(numbers, 0, batch[: len(numbers)])
        rows, found = survivors(batch, kept, np.array([len(numbers), count], np.int32), threshold)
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
    edges = _edges(boxes[numbers].T, np)
    decayed = scores[numbers].astype(np.float64)
    kept: dict[int, float] = {}
    while len(numbers) and len(kept) < max_output_size:
        best = decayed.argmax()
        if not decayed[best] > score_threshold:
            break
        kept[numbers[best]] = decayed[best]
        overlaps = _overlap([edge[best] for edge in edges], edges, np)
        near = np.flatnonzero(overlaps > 0)
        ratios = overlaps[near]
        decayed[near] *= np.exp(-0.5 / soft_nms_sigma * ratios**2)
        decayed[near[ratios >= iou_threshold]] = decayed[best] = -math.inf
    return np.array(list(kept), np.int32), np.array(list(kept.values()), np.float32)
