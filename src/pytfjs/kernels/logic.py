"""Comparisons, logic and selection."""

from __future__ import annotations

import operator
from collections.abc import Callable

import numpy as np

from pytfjs.compiler.language import FALSE, Array, Scalar, elementwise, select
from pytfjs.core.dtypes import DTYPE_OF_NUMPY, HOST_DTYPES, HostArray, upcast
from pytfjs.core.shapes import row_major_strides
from pytfjs.kernels.checks import require_dtype
from pytfjs.kernels.registration import elementwise_kernel, host_kernel, kernel


def _comparison_kernel(
    name: str, compare: Callable[[Scalar, Scalar], Scalar], ufunc: np.ufunc
) -> None:
    @kernel(name, ufunc)
    def comparison(a: Array, b: Array) -> Array:
        dtype = upcast(a.dtype, b.dtype)
        if dtype == "complex64" and compare not in (operator.eq, operator.ne):
            raise TypeError("complex64 values have no order")
        # NumPy compares strings and complex numbers, so only the result's shape counts for them.
        return elementwise((lambda *_: FALSE) if dtype in HOST_DTYPES else compare, a, b)


_comparison_kernel("Equal", operator.eq, np.equal)
_comparison_kernel("NotEqual", operator.ne, np.not_equal)
_comparison_kernel("Less", operator.lt, np.less)
_comparison_kernel("LessEqual", operator.le, np.less_equal)
_comparison_kernel("Greater", operator.gt, np.greater)
_comparison_kernel("GreaterEqual", operator.ge, np.greater_equal)


def _bit_kernel(
    name: str, dtype: str, combine: Callable[[Scalar, Scalar], Scalar], ufunc: np.ufunc
) -> None:
    @elementwise_kernel(name, ufunc)
    def element(a: Scalar, b: Scalar) -> Scalar:
        require_dtype("a", a, dtype)
        require_dtype("b", b, dtype)
        return combine(a, b)


_bit_kernel("LogicalAnd", "bool", operator.and_, np.logical_and)
_bit_kernel("LogicalOr", "bool", operator.or_, np.logical_or)
_bit_kernel("LogicalXor", "bool", operator.xor, np.logical_xor)
_bit_kernel("BitwiseAnd", "int32", operator.and_, np.bitwise_and)


@elementwise_kernel("LogicalNot", np.logical_not)
def logical_not(x: Scalar) -> Scalar:
    require_dtype("x", x, "bool")
    return ~x


@kernel("Select", np.where)
def select_elements(condition: Array, t: Array, e: Array) -> Array:
    require_dtype("condition", condition, "bool")
    if upcast(t.dtype, e.dtype) == "string":
        return elementwise(lambda _, text, __: text, condition, t, e)
    return elementwise(select, condition, t, e)


@host_kernel("Where")
def true_positions(condition: HostArray) -> HostArray:
    if condition.dtype != np.bool_:
        raise TypeError(f"condition must be bool, got {DTYPE_OF_NUMPY[condition.dtype]}")
    # This is several times faster than `argwhere`.
    rest = np.flatnonzero(condition).astype(np.int32)
    positions = np.empty((rest.size, condition.ndim), np.int32)
    for axis, stride in enumerate(row_major_strides(condition.shape)):
        positions[:, axis] = rest // max(stride, 1)
        rest -= positions[:, axis] * stride
    return positions
