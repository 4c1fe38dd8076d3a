"""Tensors that follow a pattern: diagonals, one-hot rows and grids."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from pytfjs.core.dtypes import as_dtype
from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.basic.creation import DTypeLike
from pytfjs.ops.binding import method
from pytfjs.ops.operands import (
    Integers,
    as_indices,
    as_type,
    counting,
    integer,
    integer_list,
    real_number,
    zero_gradient_for,
)

__all__ = ["diag", "eye", "meshgrid", "one_hot"]


def eye(
    num_rows: int,
    num_columns: int | None = None,
    batch_shape: Integers | None = None,
    dtype: DTypeLike = "float32",
) -> Tensor:
    """The identity matrix, or a batch of them.

    >>> tf.eye(2, 3).array()
    [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]
    """
    rows = integer("eye", "num_rows", num_rows)
    columns = rows if num_columns is None else integer("eye", "num_columns", num_columns)
    if min(rows, columns) < 0:
        raise ValueError(f"eye: sizes cannot be negative, got {rows} and {columns}")
    wanted = as_dtype(dtype)
    matrix = run(
        "OneHot",
        counting(rows),
        depth=columns,
        dtype="float32" if wanted == "complex64" else wanted,
    )
    batch = () if batch_shape is None else integer_list("eye", "batch_shape", batch_shape)
    return as_type(matrix.broadcast_to((*batch, rows, columns)) if batch else matrix, wanted)


def diag(x: TensorLike) -> Tensor:
    """A tensor of twice the rank, with `x` on its diagonal and zeros elsewhere.

    >>> tf.diag([1, 2]).array()
    [[1.0, 0.0], [0.0, 2.0]]
    """
    return run("Diag", as_tensor(x))


@gradient("Diag")
def diag_gradient(dy: Tensor, x_spec: Spec) -> Gradients:
    return {"x": lambda: dy.flatten()[:: x_spec.size + 1].reshape(x_spec.shape)}


@method
def one_hot(
    indices: TensorLike,
    depth: int,
    on_value: float = 1,
    off_value: float = 0,
    dtype: DTypeLike = "int32",
) -> Tensor:
    """A new last axis, with `on_value` at each index. An index out of range turns nothing on.

    >>> tf.one_hot([2, 0], 3).array()
    [[0, 0, 1], [1, 0, 0]]
    """
    depth = integer("one_hot", "depth", depth)
    if depth < 2:
        raise ValueError(f"one_hot: depth must be at least 2, got {depth}")
    return run(
        "OneHot",
        as_indices(indices),
        depth=depth,
        on_value=real_number("one_hot", "on_value", on_value),
        off_value=real_number("one_hot", "off_value", off_value),
        dtype=as_dtype(dtype),
    )


zero_gradient_for("OneHot")


def meshgrid(
    x: TensorLike | None = None,
    y: TensorLike | None = None,
    indexing: Literal["xy", "ij"] | Mapping[str, str] = "xy",
) -> list[Tensor]:
    """The two coordinates of each point of a grid: `x` varies along rows, or for "ij" down columns.

    `indexing` may also be TF.js's options object.

    >>> [coordinate.array() for coordinate in tf.meshgrid([1, 2], [3])]
    [[[1.0, 2.0]], [[3.0, 3.0]]]
    """
    order = indexing.get("indexing", "xy") if isinstance(indexing, Mapping) else indexing
    if order not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', got {order!r}")
    if x is None or y is None:
        return [] if x is None else [as_tensor(x).clone()]
    xs, ys = as_tensor(x).flatten(), as_tensor(y).flatten()
    if order == "ij":
        return [part.broadcast_to((xs.size, ys.size)) for part in (xs[:, None], ys)]
    return [part.broadcast_to((ys.size, xs.size)) for part in (xs, ys[:, None])]
