"""Conversions that most ops and gradients begin or end with."""

from __future__ import annotations

from typing import Any

import numpy as np

from pytfjs.core.dtypes import upcast
from pytfjs.core.shapes import Shape
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor import Tensor


def operands(a: TensorLike, b: TensorLike) -> tuple[Tensor, Tensor]:
    """Two tensors of one dtype. A Python int beside an int32 tensor keeps int32."""
    if type(a) is Tensor and type(b) is Tensor and a.spec.dtype == b.spec.dtype:
        return a, b
    first, second = _beside(a, b), _beside(b, a)
    dtype = upcast(first.dtype, second.dtype)
    return (
        first if first.dtype == dtype else run("Cast", first, dtype=dtype),
        second if second.dtype == dtype else run("Cast", second, dtype=dtype),
    )


def _beside(value: TensorLike, other: TensorLike) -> Tensor:
    is_int32 = type(value) is int and isinstance(other, Tensor) and other.dtype == "int32"
    return as_tensor(value, "int32" if is_int32 else None)


def frozen(value: Any) -> Any:
    """An argument as a kernel attribute: lists, arrays and tensors become nested tuples."""
    if isinstance(value, Tensor | np.ndarray | np.generic):
        value = np.asarray(value).tolist()
    return tuple([frozen(item) for item in value]) if isinstance(value, list | tuple) else value


def sum_to_shape(dy: Tensor, shape: Shape) -> Tensor:
    """Undo broadcasting: add up the gradients of all the copies of each element."""
    if dy.shape == shape:
        return dy
    padded = (1,) * (dy.rank - len(shape)) + shape
    axes = tuple(axis for axis, size in enumerate(padded) if size != dy.shape[axis])
    return run("Reshape", run("Sum", dy, axis=axes), shape=shape)
