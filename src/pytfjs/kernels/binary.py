"""Arithmetic that combines tensors element by element, with broadcasting."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce

import numpy as np

from pytfjs.compiler import transcendental, trigonometry
from pytfjs.compiler.arrays import Formula
from pytfjs.compiler.language import (
    Array,
    Scalar,
    cast,
    elementwise,
    floor,
    fma,
    maximum,
    minimum,
    rint,
    select,
)
from pytfjs.compiler.scalar import apply
from pytfjs.core.dtypes import HostArray
from pytfjs.core.registry import Attrs
from pytfjs.core.shapes import Spec
from pytfjs.kernels.checks import require_alike, require_dtype
from pytfjs.kernels.registration import elementwise_kernel, kernel
from pytfjs.kernels.unary import as_float, cast_in_numpy

# Past this, a chain of multiplications is less precise than the general power.
_MAX_MULTIPLIED_EXPONENT = 8
# Enough for a quotient of 128 bits.
_REMAINDER_ROUNDS = 6


def _require_numbers(a: Scalar | Array, b: Scalar | Array, *also: str) -> None:
    require_dtype("a", a, "float32", "int32", *also)
    require_dtype("b", b, "float32", "int32", *also)


@elementwise_kernel("Add", np.add)
def add(a: Scalar, b: Scalar) -> Scalar:
    _require_numbers(a, b, "complex64")
    return a + b


@kernel("AddN", lambda *tensors: reduce(np.add, tensors))
def add_n(*tensors: Array) -> Array:
    require_alike(tensors)
    return reduce(lambda total, x: elementwise(add, total, x), tensors)


@elementwise_kernel("Sub", np.subtract)
def sub(a: Scalar, b: Scalar) -> Scalar:
    _require_numbers(a, b, "complex64")
    return a - b


@elementwise_kernel("Multiply", np.multiply)
def multiply(a: Scalar, b: Scalar) -> Scalar:
    _require_numbers(a, b, "complex64")
    return a * b


@elementwise_kernel("RealDiv", np.divide)
def real_div(a: Scalar, b: Scalar) -> Scalar:
    _require_numbers(a, b, "complex64")
    return cast(a / b, "complex64") if a.dtype == "complex64" else a / b


@elementwise_kernel("SquaredDifference", lambda a, b: np.square(a - b))
def squared_difference(a: Scalar, b: Scalar) -> Scalar:
    _require_numbers(a, b)
    return (a - b) * (a - b)


@elementwise_kernel("Maximum", np.maximum)
def greater_of(a: Scalar, b: Scalar) -> Scalar:
    _require_numbers(a, b)
    return maximum(a, b)


@elementwise_kernel("Minimum", np.minimum)
def lesser_of(a: Scalar, b: Scalar) -> Scalar:
    _require_numbers(a, b)
    return minimum(a, b)


def integer_divmod(a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
    """Python's `divmod` on int32, except that dividing by zero gives zeros."""
    # Processors trap on these two divisors. Dividing by 1 and multiplying by them is right.
    traps = (b == 0) | (b == -1)
    divisor = select(traps, 1, b)
    truncated = apply("div", a, divisor)
    rest = a - truncated * divisor
    overshot = (rest != 0) & ((rest ^ b) < 0)
    quotient = select(traps, a * b, truncated - cast(overshot, "int32"))
    return quotient, select(overshot, rest + b, rest)


def _floor_div_in_numpy(a: HostArray, b: HostArray) -> HostArray:
    if a.dtype == b.dtype == np.int32:
        return a // b
    return cast_in_numpy(np.floor(np.divide(a, b, dtype=np.float32)), "int32")


def _has_one_whole_divisor(inputs: Sequence[Spec], _outputs: Sequence[Spec], _attrs: Attrs) -> bool:
    """NumPy then multiplies by its inverse, as compiled code does only for a literal."""
    return inputs[1] == Spec((), "int32") and inputs[0].dtype == "int32"


@kernel("FloorDiv", _floor_div_in_numpy, prefers_numpy=_has_one_whole_divisor)
def floor_div(a: Array, b: Array) -> Array:
    _require_numbers(a, b)
    if a.dtype == b.dtype == "int32":
        return elementwise(lambda a, b: integer_divmod(a, b)[0], a, b)
    return elementwise(lambda a, b: cast(floor(a / b), "int32"), a, b)


def _remainder(a: Scalar, b: Scalar) -> Scalar:
    """`a` less a multiple of `b`, exactly. That takes up to 23 bits off their quotient."""
    quotient = rint(a / b)
    return select(quotient == 0, a, fma(-quotient, b, a))


def _signed_like(rest: Scalar, b: Scalar) -> Scalar:
    """The remainder that has the divisor's sign, even if it is zero."""
    is_opposite = (rest != 0) & ((rest < 0) ^ (b < 0))
    return transcendental.times_sign(abs(select(is_opposite, rest + b, rest)), b)


@elementwise_kernel("Mod", np.mod)
def mod(a: Scalar, b: Scalar) -> Scalar:
    _require_numbers(a, b)
    if a.dtype == b.dtype == "int32":
        return integer_divmod(a, b)[1]
    # A multiple of b goes first, so that no quotient overflows. For all but small divisors it is
    # infinite and changes nothing.
    reduced = reduce(_remainder, [b * 2.0**126] * _REMAINDER_ROUNDS, a)
    # What a tiny divisor leaves could be denormal, which compiled code takes for zero.
    is_tiny = abs(b) < 2.0**-100
    scale = select(is_tiny, 2.0**32, 1.0)
    reduced = reduce(_remainder, [b * scale] * _REMAINDER_ROUNDS, reduced * scale)
    by_rounds = _signed_like(reduced, b * scale) / scale
    is_hard = is_tiny | (abs(a / b) > 2.0**22)
    return select(is_hard, by_rounds, _signed_like(_remainder(a, b), b), is_rare=True)


def _integer_power(base: Scalar, exponent: Scalar) -> Scalar:
    result, square = cast(1, "int32"), base
    for bit in range(31):
        result = select(exponent & (1 << bit) == 0, result, result * square)
        square = square * square
    # A negative exponent gives a fraction, which truncates to zero, unless the base is 1 or -1.
    return select((exponent < 0) & (abs(base) != 1), 0, result)


def _pow_in_numpy(a: HostArray, b: HostArray) -> HostArray:
    if a.dtype == b.dtype == np.int32:
        return np.where((b < 0) & (abs(a) != 1), 0, a ** (b & 0x7FFFFFFF))
    return a**b


@kernel("Pow", _pow_in_numpy)
def power(a: Array, b: Array) -> Array:
    _require_numbers(a, b)
    body = b.recipe.body if isinstance(b.recipe, Formula) else None
    literal = body.attr[0] if body is not None and body.op == "const" else 0

    def element(base: Scalar, exponent: Scalar) -> Scalar:
        if a.dtype == b.dtype and literal in range(1, _MAX_MULTIPLIED_EXPONENT + 1):
            product: Scalar = reduce(operator.mul, [base] * int(literal))
            return product
        if a.dtype == b.dtype == "int32":
            return _integer_power(base, exponent)
        return transcendental.power(base, exponent)

    return elementwise(element, a, b)


@elementwise_kernel("Atan2", np.arctan2)
def atan2(a: Scalar, b: Scalar) -> Scalar:
    _require_numbers(a, b)
    return trigonometry.atan2(as_float(a), as_float(b))


@elementwise_kernel("Prelu", lambda x, alpha: np.where(x < 0, alpha * x, x))
def prelu(x: Scalar, alpha: Scalar) -> Scalar:
    x = as_float(x)
    return select(x < 0, as_float(alpha, "alpha") * x, x)


@elementwise_kernel("EluGrad", lambda dy, y: np.where(y < 0, dy * (y + 1), dy))
def elu_grad(dy: Scalar, y: Scalar) -> Scalar:
    return select(as_float(y, "y") < 0, as_float(dy, "dy") * (y + 1), dy)
