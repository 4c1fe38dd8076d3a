"""Rules for kernels that make, move, pick or reduce elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pytfjs.convert.onnx_export.builder import Builder, Edge, rule, transposed
from pytfjs.convert.onnx_export.elementwise import in_source_order
from pytfjs.core.dtypes import DType
from pytfjs.core.graph import Node
from pytfjs.core.shapes import normalize_axes
from pytfjs.graph_model.export.free_sizes import SizeError
from pytfjs.kernels.gathering import gather_axes
from pytfjs.kernels.slicing import selection, slice_subscript, strided_subscript

# As the end of a slice that runs backwards.
_PAST_THE_START = -(2**62)
_REDUCTIONS = {"Sum": "ReduceSum", "Mean": "ReduceMean", "Prod": "ReduceProd", "Min": "ReduceMin"}
_REDUCTIONS |= {"Max": "ReduceMax", "All": "ReduceMin", "Any": "ReduceMax"}


def _result_shape(g: Builder) -> Any:
    return g.derived(lambda node: node.outputs[0].spec.shape)


@rule("Identity", "StopGradient")
def identity(g: Builder, x: Edge) -> Edge:
    return x


@rule("Reshape")
def reshape(g: Builder, x: Edge) -> Edge:
    shape = g.graph.shape_of(g.node.outputs[0])
    if shape.count(None) > 1 or 0 in shape:
        return g.op("Reshape", x, _result_shape(g), allowzero=1)
    return g.op("Reshape", x, [-1 if size is None else size for size in shape])


@rule("ExpandDims")
def expand_dims(g: Builder, x: Edge, *, dim: int) -> Edge:
    return g.op("Unsqueeze", x, [dim])


@rule("Transpose")
def transpose(g: Builder, x: Edge, *, perm: Sequence[int]) -> Edge:
    return transposed(x, [axis % x.rank for axis in perm])


@rule("BroadcastTo")
def broadcast_to(g: Builder, x: Edge) -> Edge:
    return g.op("Expand", x, _result_shape(g))


@rule("Tile")
def tile(g: Builder, x: Edge, *, reps: Any) -> Edge:
    return g.op("Tile", x, reps)


@rule("Fill")
def fill(g: Builder, *, value: Any, dtype: DType) -> Edge:
    return g.op("Expand", g.cast(value, dtype), _result_shape(g))


@rule("ZerosLike", "OnesLike")
def fill_like(g: Builder, x: Edge) -> Edge:
    return g.op("Expand", g.cast(g.node.kernel.name == "OnesLike", x.dtype), g.op("Shape", x))


@rule("Range")
def count(g: Builder, *, start: Any, stop: Any, step: Any, dtype: DType) -> Edge:
    numbers = [g.cast(number, dtype) for number in (start, stop, step)]
    if g.node.attrs["step"] > 0:
        return g.op("Range", *numbers)
    # ONNX Runtime turns a gather by a range into a slice, where a stop of -1 means something else.
    return g.op("Neg", g.op("Range", *(g.op("Neg", number) for number in numbers)))


@rule("OneHot")
def one_hot(
    g: Builder, indices: Edge, *, depth: Any, on_value: float, off_value: float, dtype: DType
) -> Edge:
    """ONNX's own counts negative indices from the end, where TF.js's gives a row of `off_value`."""
    classes = g.op("Range", 0, depth, 1)
    is_on = g.op("Equal", g.op("Unsqueeze", g.as_int64(indices), [-1]), classes)
    return g.cast(g.op("Where", is_on, float(on_value), float(off_value)), dtype)


@rule("Concat")
def concat(g: Builder, *tensors: Edge, axis: int) -> Edge:
    return in_source_order(g, tensors, lambda axes, *xs: g.op("Concat", *xs, axis=axes[axis]))


@rule("Pack")
def pack(g: Builder, *tensors: Edge, axis: int) -> Edge:
    return g.op("Concat", *(g.op("Unsqueeze", x, [axis]) for x in tensors), axis=axis)


@rule("Unpack")
def unpack(g: Builder, x: Edge, *, axis: int) -> list[Edge]:
    return [g.op("Gather", x, row, axis=axis) for row in range(len(g.node.outputs))]


@rule("SplitV")
def split(g: Builder, x: Edge, *, axis: int) -> list[Edge]:
    sizes = g.derived(lambda node: [part.spec.shape[axis] for part in node.outputs])
    return g.op_with_results("Split", len(sizes), x, sizes, axis=axis)


@rule("Slice", "StridedSlice")
def subscript(g: Builder, x: Edge) -> Edge:
    def ranges(node: Node) -> list[range]:
        shape = node.inputs[0].spec.shape
        if node.kernel.name == "Slice":
            return selection(shape, slice_subscript(shape, **node.attrs))[0]
        return selection(shape, strided_subscript(**node.attrs))[0]

    def is_cut(node: Node) -> list[bool]:
        return [r != range(n) for r, n in zip(ranges(node), node.inputs[0].spec.shape, strict=True)]

    def bounds(node: Node) -> list[tuple[int, ...]]:
        cuts = [ranges(node)[axis] for axis in axes]
        stops = [_PAST_THE_START if cut.stop < 0 else cut.stop for cut in cuts]
        return [tuple(cut.start for cut in cuts), tuple(stops), tuple(cut.step for cut in cuts)]

    axes = np.flatnonzero(np.any(g.in_each_trace(is_cut), axis=0)).tolist()
    if axes:
        starts, stops, steps = g.derived(bounds)
        x = g.op("Slice", x, starts, stops, axes, steps)
    keeps_axes = g.in_each_trace(lambda n: tuple(map(len, ranges(n))) == n.outputs[0].spec.shape)
    return x if all(keeps_axes) else reshape(g, x)


@rule("Reverse", "FlipLeftRight")
def reverse(g: Builder, x: Edge, *, dims: Any = (2,)) -> Edge:
    axes = normalize_axes(dims, x.rank)
    backwards = [-1] * len(axes)
    return g.op("Slice", x, backwards, [_PAST_THE_START] * len(axes), axes, backwards)


def _padded(g: Builder, x: Edge, paddings: Any, *value: Edge, **attrs: str) -> Edge:
    def apply(axes: Sequence[int], x: Edge) -> Edge:
        pairs = [paddings[axes.index(axis)] for axis in range(len(axes))]
        return g.op("Pad", x, [pair[side] for side in (0, 1) for pair in pairs], *value, **attrs)

    return in_source_order(g, (x,), apply)


@rule("PadV2")
def pad(g: Builder, x: Edge, *, paddings: Any, constant_value: float) -> Edge:
    return _padded(g, x, paddings, g.cast(constant_value, x.dtype))


@rule("MirrorPad")
def mirror_pad(g: Builder, x: Edge, *, paddings: Any, mode: str) -> Edge:
    if mode == "reflect":
        return _padded(g, x, paddings, mode="reflect")
    for axis, (size, pair) in enumerate(zip(x.shape, paddings, strict=True)):
        if any(pair):
            if size is None:
                raise SizeError("ONNX cannot pad a free size symmetrically")
            x = g.op("Gather", x, np.pad(np.arange(size), pair, "symmetric"), axis=axis)
    return x


@rule("GatherV2")
def gather(g: Builder, x: Edge, indices: Edge, *, axis: int, batch_dims: int) -> Edge:
    shapes = [value.spec.shape for value in g.node.inputs]
    axis, batch = gather_axes(shapes[0], shapes[1], axis, batch_dims)
    if not batch:
        return g.op("Gather", x, indices, axis=axis)
    # GatherND picks along the axis that follows the batch's, so `axis` goes there and back.
    between, picks = axis - batch, indices.rank - batch
    moved = transposed(x, [*range(batch), axis, *range(batch, axis), *range(axis + 1, x.rank)])
    rows = g.op("Unsqueeze", g.as_int64(indices), [-1])
    after = indices.rank + between
    order = [*range(batch), *range(indices.rank, after), *range(batch, indices.rank)]
    result = g.op("GatherND", moved, rows, batch_dims=batch)
    return transposed(result, [*order, *range(after, x.rank - 1 + picks)])


@rule("GatherNd")
def gather_nd(g: Builder, params: Edge, indices: Edge) -> Edge:
    return g.op("GatherND", params, g.as_int64(indices))


@rule("ScatterNd")
def scatter_nd(g: Builder, indices: Edge, updates: Edge) -> Edge:
    zeros = fill(g, value=0, dtype=updates.dtype)
    return g.op("ScatterND", zeros, g.as_int64(indices), updates, reduction="add")


@rule("TensorScatterUpdate")
def scatter_update(g: Builder, tensor: Edge, indices: Edge, updates: Edge) -> Edge:
    return g.op("ScatterND", tensor, g.as_int64(indices), updates)


@rule("Where")
def true_positions(g: Builder, condition: Edge) -> Edge:
    return transposed(g.cast(g.op("NonZero", condition), "int32"), [1, 0])


@rule(*_REDUCTIONS)
def reduce(
    g: Builder, x: Edge, *, keep_dims: bool, axis: Any = None, reduction_indices: Any = None
) -> Edge:
    axes = normalize_axes(reduction_indices if axis is None else axis, x.rank)
    if not axes:
        return x
    name, is_logical = _REDUCTIONS[g.node.kernel.name], x.dtype == "bool"
    result = g.op(name, g.cast(x, "int32") if is_logical else x, axes, keepdims=int(keep_dims))
    return g.cast(result, "bool") if is_logical else result


@rule("ArgMax", "ArgMin")
def arg_extreme(g: Builder, x: Edge, *, axis: int) -> Edge:
    return g.cast(g.op(g.node.kernel.name, x, axis=axis, keepdims=0), "int32")


@rule("Cumsum")
def cumsum(g: Builder, x: Edge, *, axis: int, exclusive: bool, reverse: bool) -> Edge:
    return g.op("CumSum", x, axis, exclusive=int(exclusive), reverse=int(reverse))


@rule("TopK")
def top_k(g: Builder, x: Edge, *, k: Any) -> list[Edge]:
    values, indices = g.op_with_results("TopK", 2, x, [k])
    return [values, g.cast(indices, "int32")]
