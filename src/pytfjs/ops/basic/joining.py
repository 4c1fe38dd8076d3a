"""Putting tensors together, and taking them apart again."""

from __future__ import annotations

from collections.abc import Iterable

from pytfjs.core.dtypes import HOST_DTYPES
from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run, run_many
from pytfjs.engine.tape import Gradients, Thunk, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.basic.ranked import of_rank
from pytfjs.ops.binding import method
from pytfjs.ops.operands import Integers, alike, integer, integer_list, integers, tensor_list

__all__ = [
    "concat",
    "concat1d",
    "concat2d",
    "concat3d",
    "concat4d",
    "split",
    "stack",
    "tile",
    "unstack",
]


def concat(tensors: Iterable[TensorLike], axis: int = 0) -> Tensor:
    """Join tensors along an existing axis.

    >>> tf.concat([[1, 2], [3]]).array()
    [1.0, 2.0, 3.0]
    """
    pieces = tensor_list("concat", tensors)
    if len(pieces) == 1:
        return run("Identity", pieces[0])
    dtypes = {piece.spec.dtype for piece in pieces}
    if len(dtypes) > 1 and dtypes.isdisjoint(HOST_DTYPES):
        pieces = alike(pieces)
    return run("Concat", *pieces, axis=integer("concat", "axis", axis))


concat1d = of_rank(1, concat)
concat2d = of_rank(2, concat)
concat3d = of_rank(3, concat)
concat4d = of_rank(4, concat)


def _thunks(slopes: list[Tensor]) -> list[Thunk]:
    return [slope.read for slope in slopes]


@gradient("Concat")
def concat_gradient(dy: Tensor, tensors_spec: list[Spec], axis: int) -> Gradients:
    return {"tensors": _thunks(split(dy, [spec.shape[axis] for spec in tensors_spec], axis))}


@method
def split(x: TensorLike, num_or_size_splits: Integers, axis: int = 0) -> list[Tensor]:
    """Cut an axis into a number of equal parts, or into parts of given sizes; one may be -1.

    >>> [part.array() for part in tf.split([1, 2, 3], [1, -1])]
    [[1.0], [2.0, 3.0]]
    """
    splits = integers("split", "num_or_size_splits", num_or_size_splits)
    if not isinstance(splits, int):
        splits = integer_list("split", "num_or_size_splits", splits)
    axis = integer("split", "axis", axis)
    return run_many("SplitV", as_tensor(x), num_or_size_splits=splits, axis=axis)


@gradient("SplitV")
def split_gradient(dys: list[Tensor], axis: int) -> Gradients:
    return {"x": lambda: concat(dys, axis)}


def stack(tensors: Iterable[TensorLike], axis: int = 0) -> Tensor:
    """Join tensors of one shape and dtype along a new axis.

    >>> tf.stack([[1, 2], [3, 4]], 1).array()
    [[1.0, 3.0], [2.0, 4.0]]
    """
    return run("Pack", *tensor_list("stack", tensors), axis=integer("stack", "axis", axis))


@gradient("Pack")
def stack_gradient(dy: Tensor, axis: int) -> Gradients:
    return {"tensors": _thunks(unstack(dy, axis))}


@method
def unstack(x: TensorLike, axis: int = 0) -> list[Tensor]:
    """The slices along an axis, without that axis.

    >>> [column.array() for column in tf.unstack([[1, 2], [3, 4]], 1)]
    [[1.0, 3.0], [2.0, 4.0]]
    """
    return run_many("Unpack", as_tensor(x), axis=integer("unstack", "axis", axis))


@gradient("Unpack")
def unstack_gradient(dys: list[Tensor], axis: int) -> Gradients:
    return {"value": lambda: stack(dys, axis)}


@method
def tile(x: TensorLike, reps: Integers) -> Tensor:
    """Repeat the whole tensor `reps[i]` times along each axis `i`.

    >>> tf.tile([1, 2], [2]).array()
    [1.0, 2.0, 1.0, 2.0]
    """
    return run("Tile", as_tensor(x), reps=integer_list("tile", "reps", reps))


@gradient("Tile")
def tile_gradient(dy: Tensor, x_spec: Spec, reps: tuple[int, ...]) -> Gradients:
    copies = [size for pair in zip(reps, x_spec.shape, strict=True) for size in pair]
    return {"x": lambda: dy.reshape(copies).sum(range(0, len(copies), 2))}
