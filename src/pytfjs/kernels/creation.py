"""Kernels that make a tensor from attributes, shapes or positions."""

from __future__ import annotations

import math

import numpy as np

from pytfjs.compiler.language import Array, as_scalar, cast, compute, filled, fma, reshaped, select
from pytfjs.core.dtypes import DTYPE_OF_NUMPY, NUMPY_DTYPES, DType, HostArray
from pytfjs.core.shapes import Shape, Spec, broadcast_shapes
from pytfjs.kernels.checks import require_dtype, require_rank
from pytfjs.kernels.registration import host_kernel, kernel
from pytfjs.kernels.slicing import gives_little
from pytfjs.kernels.unary import constant


def _fill_in_numpy(shape: Shape, value: float | bytes | str, dtype: DType = "float32") -> HostArray:
    if isinstance(value, int | float) and value == 0 and math.copysign(1, value) > 0:
        return np.zeros(shape, NUMPY_DTYPES[dtype])
    array = np.empty(shape, NUMPY_DTYPES[dtype])
    array.fill(value.encode() if isinstance(value, str) else value)
    return array


@kernel("Fill", _fill_in_numpy, prefers_numpy=True)
def fill(*, shape: Shape, value: float, dtype: DType = "float32") -> Array:
    if isinstance(value, str | bytes) != (dtype == "string"):
        raise TypeError(f"value {value!r} cannot fill a {dtype} tensor")
    return compute(shape, lambda *_: constant("value", value, dtype))


def zero_of(dtype: DType) -> int | bytes:
    return b"" if dtype == "string" else 0


def _zeros_like_in_numpy(x: HostArray) -> HostArray:
    dtype = DTYPE_OF_NUMPY[x.dtype]
    return _fill_in_numpy(x.shape, zero_of(dtype), dtype)


@kernel("ZerosLike", _zeros_like_in_numpy, prefers_numpy=True)
def zeros_like(x: Array) -> Array:
    return filled(x.shape, 0, x.dtype)


@kernel("OnesLike", np.ones_like, prefers_numpy=True)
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


@kernel("Range", _range_in_numpy, prefers_numpy=gives_little)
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


@kernel("LinSpace", np.linspace, prefers_numpy=gives_little)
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


def _one_hot_in_numpy(
    indices: HostArray, depth: int, on_value: float = 1, off_value: float = 0, dtype: str = ""
) -> HostArray:
    return np.where(indices[..., None] == np.arange(depth), on_value, off_value)


@kernel("OneHot", _one_hot_in_numpy)
def one_hot(
    indices: Array, *, depth: int, on_value: float = 1, off_value: float = 0, dtype: DType = "int32"
) -> Array:
    require_dtype("indices", indices, "int32")
    require_dtype("dtype", Spec((), dtype), "float32", "int32", "bool")
    on, off = constant("on_value", on_value, dtype), constant("off_value", off_value, dtype)
    return compute(
        (*indices.shape, depth), lambda *index: select(indices[index[:-1]] == index[-1], on, off)
    )


@kernel("Diag", lambda x: np.diag(x.reshape(-1)).reshape(x.shape * 2))
def diag(x: Array) -> Array:
    require_dtype("x", x, "float32", "int32", "bool", "complex64")
    flat = reshaped(x, (x.size,))
    matrix = compute((x.size, x.size), lambda i, j: select(i == j, flat[i], cast(0, x.dtype)))
    return reshaped(matrix, x.shape * 2)


def _broadcast_spec(s0: Spec, s1: Spec) -> Spec:
    for name, sizes in (("s0", s0), ("s1", s1)):
        require_dtype(name, sizes, "int32")
        require_rank(name, sizes, 1)
    return Spec(max(s0.shape, s1.shape), "int32")


@host_kernel("BroadcastArgs", _broadcast_spec)
def broadcast_args(s0: HostArray, s1: HostArray) -> HostArray:
    return np.array(broadcast_shapes(tuple(s0.tolist()), tuple(s1.tolist())), np.int32)
