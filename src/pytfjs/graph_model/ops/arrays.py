"""Ops on arrays that differ from their kernels in more than the spelling."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pytfjs.core.dtypes import DType, HostArray
from pytfjs.core.shapes import normalize_axes, normalize_axis
from pytfjs.engine.dispatch import run, run_many
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.attributes import PartialShape, fits
from pytfjs.graph_model.ops.plumbing import integers
from pytfjs.graph_model.registry import Ints, Operation, Pairs, Role, binder, check_inputs, graph_op
from pytfjs.graph_model.topology import Node
from pytfjs.kernels.registration import host_kernel
from pytfjs.ops import basic

if TYPE_CHECKING:
    from pytfjs.graph_model.program import Program


@graph_op("Squeeze")
def squeeze(x: Tensor, *, squeeze_dims: Ints = (), axis: Ints = ()) -> Tensor:
    ones = [position for position, size in enumerate(x.shape) if size == 1]
    dropped = normalize_axes(axis or squeeze_dims or ones, x.rank)
    if not set(dropped) <= set(ones):
        raise ValueError(f"only axes of size 1 can be squeezed, got axes {list(dropped)}")
    return run("Reshape", x, shape=tuple(n for a, n in enumerate(x.shape) if a not in dropped))


@graph_op("Pad")
def pad(x: Tensor, paddings: Pairs, *, constant_value: float = 0) -> Tensor:
    return run("PadV2", x, paddings=paddings, constant_value=constant_value)


@graph_op("Div", "RealDiv")
def divide(a: Tensor, b: Tensor) -> Tensor:
    return basic.div(a, b)


@graph_op("DivNoNan")
def divide_unless_by_zero(a: Tensor, b: Tensor) -> Tensor:
    return basic.div_no_nan(a, b)


@graph_op("Select")
def select(condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Unlike SelectV2, this lets a vector choose whole rows."""
    if condition.shape == a.shape[:1] and a.rank > 1:
        condition = run("Reshape", condition, shape=condition.shape + (1,) * (a.rank - 1))
    return run("Select", condition, a, b)


@graph_op("Where", role=Role.DYNAMIC)
def where(condition: Tensor) -> Tensor:
    return run("Where", basic.cast(condition, "bool"))


@graph_op("EuclideanNorm")
def euclidean_norm(x: Tensor, axis: Ints, *, keep_dims: bool = False) -> Tensor:
    return run("Sqrt", run("Sum", run("Square", x), axis=axis, keep_dims=keep_dims))


@graph_op("Zeros")
def zeros(shape: Ints, *, T: DType = "float32") -> Tensor:
    return basic.zeros(shape, T)


@graph_op("Ones")
def ones(shape: Ints, *, T: DType = "float32") -> Tensor:
    return basic.ones(shape, T)


@graph_op("Fill")
def fill(shape: Ints, value: Tensor, *, T: DType | None = None) -> Tensor:
    """The value may be computed, so it stays a tensor."""
    return run("BroadcastTo", basic.cast(basic.reshape(value, ()), T or value.dtype), shape=shape)


@graph_op("Pack")
def pack(first: Tensor, *others: Tensor, axis: int = 0) -> Tensor:
    """TF.js lets the shapes differ by axes of size 1."""
    fitted = (
        basic.reshape(x, first.shape)
        if x.shape != first.shape and squeeze(x).shape == squeeze(first).shape
        else x
        for x in others
    )
    return run("Pack", first, *fitted, axis=axis)


@host_kernel("ValidText", lambda x: x)
def valid_text(x: HostArray) -> HostArray:
    """Each byte that is no part of a UTF-8 character becomes the replacement character."""
    texts = x.reshape(-1).tolist()
    if b"".join(texts).isascii():
        return x
    valid = [text if text.isascii() else text.decode(errors="replace").encode() for text in texts]
    return np.array(valid, object).reshape(x.shape)


def _joined(tensors: Sequence[Tensor], axis: int) -> Tensor:
    """TF.js joins strings as text. A model that splits characters into bytes shows the effect."""
    y = run("Concat", *tensors, axis=axis)
    return (
        run("ValidText", y) if y.dtype == "string" and sum(x.size > 0 for x in tensors) > 1 else y
    )


@graph_op("Concat")
def concat(axis: int, *tensors: Tensor) -> Tensor:
    return _joined(tensors, axis)


@binder("ConcatV2")
def concat_with_axis_last(node: Node, _: Program) -> Operation:
    check_inputs(node, 2, None)
    return Operation(lambda *xs: _joined(xs[:-1], xs[-1]), readers={len(node.inputs) - 1: int})


@graph_op("Split", results=None)
def split(axis: int, x: Tensor, *, num_split: int = 1) -> list[Tensor]:
    return run_many("SplitV", x, num_or_size_splits=num_split, axis=axis)


@graph_op("Gather")
def gather(x: Tensor, indices: Tensor) -> Tensor:
    return run("GatherV2", x, basic.cast(indices, "int32"))


@graph_op("Reverse")
def reverse(x: Tensor, dims: Ints) -> Tensor:
    return run("Reverse", x, dims=tuple(axis for axis, is_chosen in enumerate(dims) if is_chosen))


@graph_op("EnsureShape")
def ensure_shape(x: Tensor, given: PartialShape = None, *, shape: PartialShape = None) -> Tensor:
    """TensorFlow has the shape as an attribute, and TF.js as an input."""
    wanted = shape if given is None else given
    if wanted is not None and not fits(x.shape, wanted):
        raise ValueError(f"the shape must be {list(wanted)}")
    return x


@graph_op("OneHot")
def one_hot(
    indices: Tensor,
    depth: int,
    on_value: float = 1,
    off_value: float = 0,
    *,
    axis: int = -1,
    T: DType = "int32",
) -> Tensor:
    values = {"on_value": on_value, "off_value": off_value, "dtype": T}
    y = run("OneHot", basic.cast(indices, "int32"), depth=depth, **values)
    order = list(range(indices.rank))
    order.insert(normalize_axis(axis, y.rank), indices.rank)
    return y if order == sorted(order) else run("Transpose", y, perm=tuple(order))


@graph_op("Bincount")
def bincount(x: Tensor, size: int, weights: Tensor) -> Tensor:
    return basic.bincount(x, weights, size)


@graph_op("SparseToDense")
def sparse_to_dense(indices: Tensor, shape: Ints, values: Tensor, default: Tensor) -> Tensor:
    return basic.sparse_to_dense(indices, values, shape, basic.cast(default, values.dtype))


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


@graph_op("RFFT")
def real_fft(x: Tensor, fft_length: int | None = None) -> Tensor:
    return run("RFFT", x, fft_length=fft_length or x.shape[-1])


@graph_op("IRFFT")
def inverse_real_fft(x: Tensor, fft_length: int | None = None) -> Tensor:
    return run("IRFFT", x, fft_length=fft_length or 2 * (x.shape[-1] - 1))
