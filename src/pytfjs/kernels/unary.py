"""Kernels that compute each element from one input element."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from pytfjs.compiler import transcendental, trigonometry
from pytfjs.compiler.language import (
    Array,
    Scalar,
    cast,
    ceil,
    elementwise,
    floor,
    is_nan,
    rint,
    select,
    sqrt,
)
from pytfjs.compiler.scalar import INT32_MAX, INT32_MIN
from pytfjs.compiler.transcendental import INFINITY_BITS, at_least, at_most, magnitude_bits
from pytfjs.core.dtypes import DType, HostArray, as_dtype
from pytfjs.core.registry import Attrs
from pytfjs.core.shapes import Spec
from pytfjs.kernels.checks import require_dtype, require_real
from pytfjs.kernels.registration import elementwise_kernel, kernel

SELU_SCALE = 1.0507009873554805
SELU_DEPTH = 1.7580993408473768  # how far below zero it levels off
_FEW_TO_CLIP = 2**16


def as_float(x: Scalar, name: str = "x") -> Scalar:
    require_real(name, x)
    return cast(x, "float32")


def constant(name: str, value: float, dtype: DType) -> Scalar:
    """An attribute as an element."""
    if dtype == "int32" and not INT32_MIN - 1 < value < INT32_MAX + 1:
        raise ValueError(f"{name} must fit int32, got {value}")
    return cast(value, dtype)


def cast_in_numpy(x: HostArray, dtype: DType) -> HostArray:
    if dtype != "complex64":
        x = x.real
    if dtype == "int32" and x.dtype == np.float32:
        bounded = np.minimum(np.maximum(x.astype(np.float64), INT32_MIN), INT32_MAX)
        return np.where(np.isnan(x), 0, bounded)
    return x


@kernel("Cast", cast_in_numpy)
def cast_array(x: Array, *, dtype: DType) -> Array:
    if (x.dtype == "string") != (as_dtype(dtype) == "string"):
        raise TypeError(f"{x.dtype} values cannot become {dtype}")
    return elementwise(lambda value: cast(value, dtype), x)


def _function_kernel(
    name: str,
    formula: Callable[[Scalar], Scalar],
    ufunc: np.ufunc | None,
    floats_only: bool = False,
) -> None:
    """Define a kernel whose result is float32. TF.js refuses other inputs to some of them."""

    @elementwise_kernel(name, ufunc and partial(ufunc, dtype=np.float32))
    def element(x: Scalar) -> Scalar:
        if floats_only:
            require_dtype("x", x, "float32")
        return formula(as_float(x))


def _through_zero(formula: Callable[[Scalar], Scalar]) -> Callable[[Scalar], Scalar]:
    """Keep the sign of a zero, which the formula's sums lose."""
    return lambda x: select(x == 0, x, formula(x))


_function_kernel("Ceil", ceil, np.ceil, floats_only=True)
_function_kernel("Floor", floor, np.floor, floats_only=True)
_function_kernel("Reciprocal", lambda x: 1 / x, np.reciprocal)
_function_kernel("Sqrt", sqrt, np.sqrt, floats_only=True)
_function_kernel("Exp", transcendental.exp, np.exp)
_function_kernel("Expm1", _through_zero(transcendental.expm1), np.expm1)
_function_kernel("Log", transcendental.log, np.log, floats_only=True)
_function_kernel("Log1p", _through_zero(transcendental.log1p), np.log1p)
_function_kernel("Erf", transcendental.erf, None)
_function_kernel("Sinh", transcendental.sinh, np.sinh)
_function_kernel("Cosh", transcendental.cosh, np.cosh, floats_only=True)
_function_kernel("Tanh", _through_zero(transcendental.tanh), np.tanh, floats_only=True)
_function_kernel("Asinh", transcendental.asinh, np.arcsinh)
_function_kernel("Acosh", transcendental.acosh, np.arccosh)
_function_kernel("Atanh", transcendental.atanh, np.arctanh)
_function_kernel("Sin", trigonometry.sin, np.sin, floats_only=True)
_function_kernel("Cos", trigonometry.cos, np.cos, floats_only=True)
_function_kernel("Tan", trigonometry.tan, np.tan, floats_only=True)
_function_kernel("Asin", trigonometry.asin, np.arcsin)
_function_kernel("Acos", trigonometry.acos, np.arccos)
_function_kernel("Atan", trigonometry.atan, np.arctan)


@elementwise_kernel("Rsqrt", lambda x: 1 / np.sqrt(x))
def rsqrt(x: Scalar) -> Scalar:
    require_dtype("x", x, "float32")
    return 1 / sqrt(x)


@elementwise_kernel("Neg", np.negative)
def neg(x: Scalar) -> Scalar:
    require_dtype("x", x, "float32", "int32", "complex64")
    return -x


@elementwise_kernel("Abs", np.abs)
def absolute(x: Scalar) -> Scalar:
    require_real("x", x)
    return abs(x)


@elementwise_kernel("Square", np.square)
def square(x: Scalar) -> Scalar:
    return x * x


@elementwise_kernel("Sign", lambda x: np.subtract(x > 0, x < 0, dtype=np.int32))
def sign(x: Scalar) -> Scalar:
    require_real("x", x)
    return cast(select(x > 0, 1, select(x < 0, -1, 0)), x.dtype)


@elementwise_kernel("Round", np.rint)
def round_half_to_even(x: Scalar) -> Scalar:
    require_real("x", x)
    return rint(x) if x.dtype == "float32" else x


@elementwise_kernel("IsNan", np.isnan)
def is_not_a_number(x: Scalar) -> Scalar:
    return is_nan(as_float(x))


@elementwise_kernel("IsInf", np.isinf)
def is_inf(x: Scalar) -> Scalar:
    return magnitude_bits(as_float(x)) == INFINITY_BITS


@elementwise_kernel("IsFinite", np.isfinite)
def is_finite(x: Scalar) -> Scalar:
    return magnitude_bits(as_float(x)) < INFINITY_BITS


def _clip_in_numpy(x: HostArray, clip_value_min: float, clip_value_max: float) -> HostArray:
    low, high = float(clip_value_min), float(clip_value_max)
    if x.dtype == np.int32:
        low, high = (min(max(bound, INT32_MIN), INT32_MAX) for bound in (low, high))
    return x.clip(low, high)


def _is_little_to_clip(inputs: Sequence[Spec], _outputs: Sequence[Spec], _attrs: Attrs) -> bool:
    """Threads gain little on so few, and bounds that follow the data would each be compiled."""
    return inputs[0].dtype == "float32" and inputs[0].size <= _FEW_TO_CLIP


@kernel("ClipByValue", _clip_in_numpy, prefers_numpy=_is_little_to_clip)
def clip_by_value(x: Array, *, clip_value_min: float, clip_value_max: float) -> Array:
    require_dtype("x", x, "float32", "int32")
    if not clip_value_min <= clip_value_max:
        raise ValueError(
            f"clip_value_min must be at most clip_value_max, got {clip_value_min} and "
            f"{clip_value_max}"
        )
    low, high = (cast(float(bound), x.dtype) for bound in (clip_value_min, clip_value_max))
    return elementwise(lambda value: at_most(at_least(value, low), high), x)


@elementwise_kernel("Relu", lambda x: np.maximum(x, 0))
def relu(x: Scalar) -> Scalar:
    require_real("x", x)
    return at_least(x, 0)


@elementwise_kernel("Relu6", lambda x: np.minimum(np.maximum(x, 0), 6))
def relu6(x: Scalar) -> Scalar:
    return at_most(relu(x), 6)


@elementwise_kernel("LeakyRelu", lambda x, alpha=0.2: np.where(x < 0, x * float(alpha), x))
def leaky_relu(x: Scalar, *, alpha: float = 0.2) -> Scalar:
    x = as_float(x)
    return select(x < 0, x * alpha, x)


@elementwise_kernel("Elu", lambda x: np.where(x < 0, np.expm1(x), x))
def elu(x: Scalar) -> Scalar:
    require_dtype("x", x, "float32")
    return select(x < 0, transcendental.expm1(x), x)


@elementwise_kernel("Selu", lambda x: np.where(x < 0, SELU_DEPTH * np.expm1(x), SELU_SCALE * x))
def selu(x: Scalar) -> Scalar:
    x = as_float(x)
    return select(x < 0, SELU_DEPTH * transcendental.expm1(x), SELU_SCALE * x)


@elementwise_kernel("Sigmoid", lambda x: 1 / (1 + np.exp(-x)))
def sigmoid(x: Scalar) -> Scalar:
    require_dtype("x", x, "float32")
    return transcendental.sigmoid(x)


@elementwise_kernel("Softplus", lambda x: np.logaddexp(x, 0, dtype=np.float32))
def softplus(x: Scalar) -> Scalar:
    x = as_float(x)
    return at_least(x, 0) + transcendental.log1p(transcendental.exp(-abs(x)))


@elementwise_kernel("Step", lambda x, alpha=0.0: np.where(x > 0, 1, np.where(x <= 0, alpha, x)))
def step(x: Scalar, *, alpha: float = 0.0) -> Scalar:
    value = as_float(x)
    result = select(is_nan(value), math.nan, select(value > 0, 1.0, alpha))
    keeps_dtype = float(alpha).is_integer() and abs(alpha) <= 2**24
    return cast(result, x.dtype) if keeps_dtype else result
