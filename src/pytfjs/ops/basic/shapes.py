"""Changing a tensor's shape or the order of its elements."""

from __future__ import annotations

from collections.abc import Sequence

from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.basic.complex_numbers import conjugated
from pytfjs.ops.basic.ranked import of_rank
from pytfjs.ops.binding import method
from pytfjs.ops.operands import Integers, as_indices, integer, integer_list, integers, sum_to_shape

__all__ = [
    "broadcast_args",
    "broadcast_to",
    "ensure_shape",
    "expand_dims",
    "reshape",
    "reverse",
    "reverse1d",
    "reverse2d",
    "reverse3d",
    "reverse4d",
    "squeeze",
    "transpose",
]


@method
def reshape(x: TensorLike, shape: Integers) -> Tensor:
    """The same elements in another shape. One size may be -1, which stands for what is left.

    >>> tf.reshape([1, 2, 3, 4], [-1, 2]).array()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    return run("Reshape", as_tensor(x), shape=integer_list("reshape", "shape", shape))


@gradient("Reshape")
def reshape_gradient(dy: Tensor, x_spec: Spec) -> Gradients:
    return {"x": lambda: reshape(dy, x_spec.shape)}


@method
def expand_dims(x: TensorLike, axis: int = 0) -> Tensor:
    """Insert an axis of size 1.

    >>> tf.expand_dims([1, 2], -1).shape
    (2, 1)
    """
    return run("ExpandDims", as_tensor(x), dim=integer("expand_dims", "axis", axis))


@gradient("ExpandDims")
def expand_dims_gradient(dy: Tensor, input_spec: Spec) -> Gradients:
    return {"input": lambda: reshape(dy, input_spec.shape)}


@method
def squeeze(x: TensorLike, axis: Integers | None = None) -> Tensor:
    """Drop the given axes, which have size 1; or all such axes.

    >>> tf.squeeze(tf.ones([1, 3, 1])).shape, tf.squeeze(tf.ones([1, 3, 1]), 0).shape
    ((3,), (3, 1))
    """
    x = as_tensor(x)
    listed = () if axis is None else integer_list("squeeze", "axis", axis)
    if not all(-x.rank <= a < x.rank and x.shape[a] == 1 for a in listed):
        raise ValueError(
            f"squeeze: axis must name axes of size 1 in shape {list(x.shape)}, got {list(listed)}"
        )
    dropped = {a % x.rank for a in listed} or range(x.rank)
    shape = tuple([size for a, size in enumerate(x.shape) if size != 1 or a not in dropped])
    return run("Reshape", x, shape=shape)


@method
def broadcast_to(x: TensorLike, shape: Integers) -> Tensor:
    """Repeat `x` along new leading axes and along axes of size 1.

    >>> tf.broadcast_to([1, 2], [2, 2]).array()
    [[1.0, 2.0], [1.0, 2.0]]
    """
    return run("BroadcastTo", as_tensor(x), shape=integer_list("broadcast_to", "shape", shape))


@gradient("BroadcastTo")
def broadcast_to_gradient(dy: Tensor, x_spec: Spec) -> Gradients:
    return {"x": lambda: sum_to_shape(dy, x_spec.shape)}


@method
def transpose(x: TensorLike, perm: Integers | None = None, conjugate: bool = False) -> Tensor:
    """Reorder the axes: axis `i` of the result is axis `perm[i]` of `x`. By default, reverse them.

    >>> tf.transpose([[1, 2], [3, 4]]).array()
    [[1.0, 3.0], [2.0, 4.0]]
    """
    x = as_tensor(x)
    listed = range(x.rank)[::-1] if perm is None else integer_list("transpose", "perm", perm)
    order = tuple([axis + x.rank if axis < 0 else axis for axis in listed])
    return run("Transpose", conjugated(x) if conjugate else x, perm=order)


@gradient("Transpose")
def transpose_gradient(dy: Tensor, perm: tuple[int, ...]) -> Gradients:
    return {"x": lambda: transpose(dy, [perm.index(a) for a in range(dy.rank)])}


@method
def reverse(x: TensorLike, axis: Integers | None = None) -> Tensor:
    """Reverse the order of the elements along some axes, or all.

    >>> tf.reverse([[1, 2], [3, 4]], 1).array()
    [[2.0, 1.0], [4.0, 3.0]]
    """
    return run("Reverse", as_tensor(x), dims=integers("reverse", "axis", axis))


reverse1d = of_rank(1, reverse)
reverse2d = of_rank(2, reverse)
reverse3d = of_rank(3, reverse)
reverse4d = of_rank(4, reverse)


@gradient("Reverse")
def reverse_gradient(dy: Tensor, dims: Integers | None) -> Gradients:
    return {"x": lambda: reverse(dy, dims)}


def broadcast_args(s0: TensorLike, s1: TensorLike) -> Tensor:
    """The shape that two shapes broadcast to.

    >>> tf.broadcast_args([3, 1], [4]).array()
    [3, 4]
    """
    return run("BroadcastArgs", as_indices(s0), as_indices(s1))


def ensure_shape(x: TensorLike, shape: Sequence[int | None]) -> Tensor:
    """The tensor itself, if it has this shape, in which None stands for any size.

    >>> tf.ensure_shape([[1, 2]], [None, 2]).shape
    (1, 2)
    """
    x, sizes = as_tensor(x), integers("ensure_shape", "shape", shape)
    if len(sizes) != x.rank or any(n not in (None, m) for n, m in zip(sizes, x.shape, strict=True)):
        raise ValueError(f"ensure_shape: x needs shape {list(sizes)}, got {list(x.shape)}")
    return x
