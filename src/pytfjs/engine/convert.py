"""Tensors from Python values, NumPy arrays and pictures."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pytfjs.core.backend import Backend, TensorAccess
from pytfjs.core.dtypes import NUMPY_DTYPES, DType, HostArray, as_dtype
from pytfjs.core.shapes import check_size
from pytfjs.engine.dispatch import run
from pytfjs.engine.state import per_thread
from pytfjs.engine.tensor import Tensor, from_host

TensorLike: TypeAlias = Tensor | ArrayLike | Sequence[Any]

_INT32 = np.iinfo(np.int32)


def as_tensor(value: TensorLike, dtype: DType | None = None) -> Tensor:
    """A tensor as it is, a variable's present value, or a copy of anything else.

    `dtype` applies to values that are no tensor yet. Without it, Python numbers become float32,
    as in TF.js, and arrays keep their kind: float64 becomes float32, and int64 or uint8 int32.
    """
    if type(value) is Tensor:
        return value
    if isinstance(value, Tensor):
        return value.read()
    if not per_thread.state.is_plain and _holds_tensors(value):
        # Going through NumPy would hide these tensors from a gradient or a trace.
        return _stacked(value, as_dtype(to_array(_stand_in(value), dtype).dtype))
    return from_host(to_array(value, dtype))


def _holds_tensors(value: Any) -> bool:
    is_nested = isinstance(value, list | tuple)
    return any(map(_holds_tensors, value)) if is_nested else isinstance(value, Tensor)


def _stand_in(value: Any) -> Any:
    """The nested values with blank arrays in place of tensors, which is enough to check them."""
    if isinstance(value, Tensor):
        blank = b"" if value.dtype == "string" else 0
        return np.full(value.shape, blank, NUMPY_DTYPES[value.dtype])
    return [*map(_stand_in, value)] if isinstance(value, list | tuple) else value


def _stacked(value: Any, dtype: DType) -> Tensor:
    if isinstance(value, list | tuple) and _holds_tensors(value):
        return run("Pack", *(_stacked(item, dtype) for item in value), axis=0)
    tensor = as_tensor(value, dtype)
    return tensor if tensor.dtype == dtype else run("Cast", tensor, dtype=dtype)


def to_array(value: Any, dtype: DType | None = None) -> HostArray:
    """A new array of one of the five dtypes."""
    is_plain = isinstance(value, int | float | list | tuple | range)
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError("the rows of a tensor's values must all have the same length") from None
    check_size(array.shape)
    kind = array.dtype.kind
    if kind == "O" and array.ndim and any(isinstance(item, Real) for item in array.flat):
        array = _numbers(array)
    elif kind in "OSUT" and not isinstance(value, int):
        return _strings(value, dtype)
    if dtype is None:
        has_array = is_plain and hasattr(_first_leaf(value), "dtype")
        is_number = (is_plain and not has_array and kind in "iu") or kind == "O"
        dtype = "float32" if is_number else as_dtype(array.dtype)
    if dtype == "string":
        if array.size:
            raise TypeError(f"string values must be str or bytes, got {array.dtype}")
    elif kind == "c" and dtype != "complex64":
        raise TypeError(f"complex values cannot become {dtype}")
    elif dtype == "int32" and not np.can_cast(array.dtype, np.int32) and array.size:
        for extreme in (array.min(), array.max()):
            if not _INT32.min - 1 < extreme < _INT32.max + 1:
                raise ValueError(f"{extreme} does not fit int32")
    if array.dtype == NUMPY_DTYPES[dtype]:
        return np.array(array, order="C")
    with np.errstate(over="ignore"):
        return array.astype(NUMPY_DTYPES[dtype], order="C")


def _numbers(objects: HostArray) -> HostArray:
    for item in objects.flat:
        if item is not None and not isinstance(item, Real):
            raise TypeError(f"a tensor of numbers cannot hold a {type(item).__name__}")
    # As in TF.js, a gap among numbers is zero.
    return np.array([item or 0 for item in objects.flat], np.float64).reshape(objects.shape)


def _first_leaf(value: Any) -> Any:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return value


def _strings(value: Any, dtype: DType | None) -> HostArray:
    # NumPy's own text types drop trailing zero bytes, so the values are read as objects.
    array = np.array(value, object, order="C")
    flat = array.reshape(-1)
    for position, item in enumerate(flat):
        if not isinstance(item, str | bytes):
            raise TypeError(
                f"a tensor holds only numbers or only strings, got {type(item).__name__}"
            )
        flat[position] = item.encode() if isinstance(item, str) else bytes(item)
    if dtype not in (None, "string"):
        raise TypeError(f"strings cannot become {dtype} values")
    return array


def is_differentiated(value: Any) -> bool:
    tapes = per_thread.state.tapes
    return isinstance(value, Tensor) and any(tape.tracks([value.read()]) for tape in tapes)


Backend.tensors = TensorAccess(as_tensor, from_host, is_differentiated)
