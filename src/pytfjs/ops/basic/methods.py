"""The methods of Tensor that are no op, or that take other arguments than their op."""

from __future__ import annotations

import builtins
from collections.abc import Iterable

import numpy as np

from pytfjs.engine.convert import TensorLike
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.basic import joining, logic
from pytfjs.ops.basic.creation import DTypeLike, cast
from pytfjs.ops.basic.shapes import reshape
from pytfjs.ops.binding import method


@method
def as_scalar(x: Tensor) -> Tensor:
    """The only element, as a tensor of rank 0."""
    return reshape(x, ())


@method
def flatten(x: Tensor) -> Tensor:
    """All the elements along one axis."""
    return reshape(x, (-1,))


@method
def as1d(x: Tensor) -> Tensor:
    """The same as `flatten`."""
    return flatten(x)


@method
def as2d(x: Tensor, rows: int, columns: int) -> Tensor:
    """`reshape` to rank 2."""
    return reshape(x, (rows, columns))


@method
def as3d(x: Tensor, rows: int, columns: int, depth: int) -> Tensor:
    """`reshape` to rank 3."""
    return reshape(x, (rows, columns, depth))


@method
def as4d(x: Tensor, rows: int, columns: int, depth: int, depth2: int) -> Tensor:
    """`reshape` to rank 4."""
    return reshape(x, (rows, columns, depth, depth2))


@method
def as5d(x: Tensor, rows: int, columns: int, depth: int, depth2: int, depth3: int) -> Tensor:
    """`reshape` to rank 5."""
    return reshape(x, (rows, columns, depth, depth2, depth3))


@method
def reshape_as(x: Tensor, other: Tensor) -> Tensor:
    """`reshape` to the shape of another tensor."""
    return reshape(x, other.shape)


@method
def as_type(x: Tensor, dtype: DTypeLike) -> Tensor:
    """The same as `cast`."""
    return cast(x, dtype)


@method
def to_float(x: Tensor) -> Tensor:
    """`cast` to float32."""
    return cast(x, "float32")


@method
def to_int(x: Tensor) -> Tensor:
    """`cast` to int32."""
    return cast(x, "int32")


@method
def to_bool(x: Tensor) -> Tensor:
    """`cast` to bool."""
    return cast(x, "bool")


@method
def bytes(x: Tensor) -> builtins.bytes | list[builtins.bytes]:
    """The values as they lie in memory; for strings, a flat list of them."""
    return x.data().tolist() if x.dtype == "string" else np.asarray(x).tobytes()


def _with_others(x: Tensor, others: Tensor | Iterable[TensorLike]) -> list[TensorLike]:
    return [x, others] if isinstance(others, Tensor) else [x, *others]


@method
def concat(x: Tensor, others: Tensor | Iterable[TensorLike], axis: int = 0) -> Tensor:
    """Join this tensor and another, or a list of others, along an existing axis."""
    return joining.concat(_with_others(x, others), axis)


@method
def stack(x: Tensor, others: Tensor | Iterable[TensorLike], axis: int = 0) -> Tensor:
    """Join this tensor and another, or a list of others, along a new axis."""
    return joining.stack(_with_others(x, others), axis)


@method
def where(x: Tensor, condition: TensorLike, other: TensorLike) -> Tensor:
    """This tensor where the condition holds, and the other elsewhere."""
    return logic.where(condition, x, other)
