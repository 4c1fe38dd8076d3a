"""Ops whose results' shapes depend on what they find, where the table cannot describe them."""

from __future__ import annotations

from pytfjs.engine.dispatch import run, run_many
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.ops.plumbing import integers
from pytfjs.graph_model.registry import Ints, Role, graph_op
from pytfjs.ops import basic


@graph_op("Where", role=Role.DYNAMIC)
def where(condition: Tensor) -> Tensor:
    return run("Where", basic.cast(condition, "bool"))


@graph_op("UniqueV2", role=Role.DYNAMIC, results=2)
def unique_along(x: Tensor, axis: Ints) -> list[Tensor]:
    return run_many("Unique", x, axis=axis[0] if axis else 0)


@graph_op("NonMaxSuppressionV5", role=Role.DYNAMIC, results=3)
def soft_suppression(
    boxes: Tensor, scores: Tensor, most: int, overlap: float, lowest: float, sigma: float
) -> list[Tensor]:
    """TensorFlow also gives the count, which TF.js's kernel does not."""
    limits = {"max_output_size": most, "iou_threshold": overlap, "score_threshold": lowest}
    kept = run_many("NonMaxSuppressionV5", boxes, scores, **limits, soft_nms_sigma=sigma)
    return [*kept, integers(len(kept[0]))]


@graph_op("RaggedGather", role=Role.DYNAMIC, results=None)
def ragged_gather(first: Tensor, *others: Tensor) -> list[Tensor]:
    *splits, values, indices = first, *others
    return run_many("RaggedGather", values, indices, *splits)
