"""Kernels that compute each element from one input element."""

from __future__ import annotations

import numpy as np

from pytfjs.compiler import transcendental
from pytfjs.compiler.language import Scalar, bitcast, cast, maximum, minimum, sqrt
from pytfjs.core.dtypes import DType
from pytfjs.kernels.registration import elementwise_kernel


@elementwise_kernel("Cast")
def cast_to(x: Scalar, *, dtype: DType) -> Scalar:
    return cast(x, dtype)


@elementwise_kernel("Neg", np.negative)
def neg(x: Scalar) -> Scalar:
    return -x


@elementwise_kernel("Sqrt", np.sqrt)
def square_root(x: Scalar) -> Scalar:
    return sqrt(x)


@elementwise_kernel("Exp", np.exp)
def exp(x: Scalar) -> Scalar:
    return transcendental.exp(x)


@elementwise_kernel("Log", np.log)
def log(x: Scalar) -> Scalar:
    return transcendental.log(x)


@elementwise_kernel("Sigmoid")
def sigmoid(x: Scalar) -> Scalar:
    return transcendental.sigmoid(x)


@elementwise_kernel("Relu", lambda x: np.maximum(x, 0))
def relu(x: Scalar) -> Scalar:
    return maximum(x, 0)


@elementwise_kernel("Relu6", lambda x: np.clip(x, 0, 6))
def relu6(x: Scalar) -> Scalar:
    return minimum(maximum(x, 0), 6)


@elementwise_kernel("IsInf", np.isinf)
def is_inf(x: Scalar) -> Scalar:
    # A shader compiler may assume that no value is infinite, but it cannot assume that of bits.
    return bitcast(cast(x, "float32"), "int32") & 0x7FFFFFFF == 0x7F800000
