"""Kernels that make a tensor from attributes, or from the shape of another."""

from __future__ import annotations

import math

import numpy as np

from pytfjs.compiler.language import Array, as_scalar, cast, compute, filled, fma, select
from pytfjs.core.dtypes import DTYPE_OF_NUMPY, NUMPY_DTYPES, DType, HostArray
from pytfjs.core.shapes import Shape
from pytfjs.kernels.registration import kernel, require_dtype


def _fill_in_numpy(shape: Shape, value: float | bytes | str, dtype: DType = "float32") -> HostArray:
    array = np.empty(shape, NUMPY_DTYPES[dtype])
    array.fill(value.encode() if isinstance(value, str) else value)
    return array


@kernel("Fill", _fill_in_numpy, is_view=True)
def fill(*, shape: Shape, value: float, dtype: DType = "float32") -> Array:
    if isinstance(value, str | bytes) != (dtype == "string"):
        raise TypeError(f"value {value!r} cannot fill a {dtype} tensor")
    return filled(shape, value, dtype)


def zero_of(dtype: DType) -> int | bytes:
    return b"" if dtype == "string" else 0


def _zeros_like_in_numpy(x: HostArray) -> HostArray:
    dtype = DTYPE_OF_NUMPY[x.dtype]
    return _fill_in_numpy(x.shape, zero_of(dtype), dtype)


@kernel("ZerosLike", _zeros_like_in_numpy, is_view=True)
def zeros_like(x: Array) -> Array:
    return filled(x.shape, 0, x.dtype)


@kernel("OnesLike", np.ones_like, is_view=True)
def ones_like(x: Array) -> Array:
    require_dtype("x", x, "float32", "int32", "bool", "complex64")
    return filled(x.shape, 1, x.dtype)


def _count_of_range(start: float, stop: float, step: float) -> int:
    if not step or not all(map(math.isfinite, (start, stop, step))):
        raise ValueError(
            f"start, stop and step must be finite and step not 0, got {start}, {stop} and {step}"
        )
    return max(math.ceil((stop - start) / step), 0)


def _range_in_numpy(start: float, stop: float, step: float = 1, dtype: str = "") -> HostArray:
    return start + step * np.arange(_count_of_range(start, stop, step))


@kernel("Range", _range_in_numpy)
def arange(*, start: float, stop: float, step: float = 1, dtype: DType = "float32") -> Array:
    count = _count_of_range(start, stop, step)
    if dtype == "float32":
        return compute([count], lambda i: fma(i, step, start))
    if dtype != "int32":
        raise TypeError(f"dtype must be float32 or int32, got {dtype}")
    for number in (start, start + step * max(count - 1, 0)):
        if number % 1 or (count > 1 and step % 1) or not -(2**31) <= number < 2**31:
            raise ValueError(f"the range from {start} to {stop} by {step} does not fit int32")
    return compute([count], lambda i: as_scalar(i) * int(step) + int(start))


@kernel("LinSpace", np.linspace)
def linspace(*, start: float, stop: float, num: int) -> Array:
    if num < 1:
        raise ValueError(f"num must be at least 1, got {num}")
    step = (stop - start) / max(num - 1, 1)
    # Counting from the nearer end makes both ends exact.
    return compute(
        [num],
        lambda i: select(
            2 * i < num, fma(i, step, start), fma(cast(i - (num - 1), "float32"), step, stop)
        ),
    )
