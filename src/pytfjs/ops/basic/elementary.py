"""Signs, rounding, roots, exponentials and logarithms of each element."""

from __future__ import annotations

import math

from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.basic.complex_numbers import conjugated
from pytfjs.ops.basic.logic import where
from pytfjs.ops.binding import method
from pytfjs.ops.operands import real_number, zero_gradient_for

__all__ = [
    "abs",
    "ceil",
    "clip_by_value",
    "erf",
    "exp",
    "expm1",
    "floor",
    "log",
    "log1p",
    "neg",
    "reciprocal",
    "round",
    "rsqrt",
    "sign",
    "sqrt",
    "square",
]


@method
def neg(x: TensorLike) -> Tensor:
    """`-x`.

    >>> tf.neg([1, -2]).array()
    [-1.0, 2.0]
    """
    return run("Neg", as_tensor(x))


@gradient("Neg")
def neg_gradient(dy: Tensor) -> Gradients:
    return {"x": lambda: -dy}


@method
def abs(x: TensorLike) -> Tensor:
    """The distance from zero, also of complex numbers.

    >>> tf.abs([-2, 3]).array(), tf.abs(3 + 4j).array()
    ([2.0, 3.0], 5.0)
    """
    x = as_tensor(x)
    return run("ComplexAbs" if x.spec.dtype == "complex64" else "Abs", x)


@gradient("Abs")
def abs_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: where(x > 0, dy, -dy)}


@method
def sign(x: TensorLike) -> Tensor:
    """1 above zero, -1 below it, and else 0, also for NaN.

    >>> tf.sign([-3, 0, 2]).array()
    [-1.0, 0.0, 1.0]
    """
    return run("Sign", as_tensor(x))


@method
def ceil(x: TensorLike) -> Tensor:
    """Round up.

    >>> tf.ceil([1.2, -1.2]).array()
    [2.0, -1.0]
    """
    return run("Ceil", as_tensor(x))


@method
def floor(x: TensorLike) -> Tensor:
    """Round down.

    >>> tf.floor([1.2, -1.2]).array()
    [1.0, -2.0]
    """
    return run("Floor", as_tensor(x))


@method
def round(x: TensorLike) -> Tensor:
    """Round to the nearest whole number, and halves to the even one.

    >>> tf.round([0.5, 1.5, 2.6]).array()
    [0.0, 2.0, 3.0]
    """
    return run("Round", as_tensor(x))


zero_gradient_for("Sign", "Ceil", "Floor", "Round")


@method
def clip_by_value(x: TensorLike, clip_value_min: float, clip_value_max: float) -> Tensor:
    """Move each element to the nearest value between two bounds. NaN stays NaN.

    >>> tf.clip_by_value([-5, 1, 5], 0, 2).array()
    [0.0, 1.0, 2.0]
    """
    low = real_number("clip_by_value", "clip_value_min", clip_value_min)
    high = real_number("clip_by_value", "clip_value_max", clip_value_max)
    return run("ClipByValue", as_tensor(x), clip_value_min=low, clip_value_max=high)


@gradient("ClipByValue")
def clip_by_value_gradient(dy: Tensor, x: Tensor, result: Tensor) -> Gradients:
    return {"x": lambda: where(x == result, dy, 0)}


@method
def reciprocal(x: TensorLike) -> Tensor:
    """`1 / x`.

    >>> tf.reciprocal([2, 4]).array()
    [0.5, 0.25]
    """
    return run("Reciprocal", as_tensor(x))


@gradient("Reciprocal")
def reciprocal_gradient(dy: Tensor, result: Tensor) -> Gradients:
    return {"x": lambda: -dy * result * result}


@method
def square(x: TensorLike) -> Tensor:
    """`x * x`.

    >>> tf.square([2, -3]).array()
    [4.0, 9.0]
    """
    return run("Square", as_tensor(x))


@gradient("Square")
def square_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: dy * 2 * conjugated(x)}


@method
def sqrt(x: TensorLike) -> Tensor:
    """The square root.

    >>> tf.sqrt([4, 9]).array()
    [2.0, 3.0]
    """
    return run("Sqrt", as_tensor(x))


@gradient("Sqrt")
def sqrt_gradient(dy: Tensor, result: Tensor) -> Gradients:
    return {"x": lambda: dy * 0.5 / result}


@method
def rsqrt(x: TensorLike) -> Tensor:
    """`1 / sqrt(x)`.

    >>> tf.rsqrt([4, 16]).array()
    [0.5, 0.25]
    """
    return run("Rsqrt", as_tensor(x))


@gradient("Rsqrt")
def rsqrt_gradient(dy: Tensor, x: Tensor, result: Tensor) -> Gradients:
    return {"x": lambda: dy * -0.5 * result / x}


@method
def exp(x: TensorLike) -> Tensor:
    """`e ** x`.

    >>> tf.exp([0, 1]).array()
    [1.0, 2.71828...]
    """
    return run("Exp", as_tensor(x))


@gradient("Exp")
def exp_gradient(dy: Tensor, result: Tensor) -> Gradients:
    return {"x": lambda: dy * result}


@method
def expm1(x: TensorLike) -> Tensor:
    """`exp(x) - 1`, precise also near zero.

    >>> tf.expm1([0, 1]).array()
    [0.0, 1.71828...]
    """
    return run("Expm1", as_tensor(x))


@gradient("Expm1")
def expm1_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: dy * exp(x)}


@method
def log(x: TensorLike) -> Tensor:
    """The natural logarithm.

    >>> tf.log([1, 2]).array()
    [0.0, 0.69314...]
    """
    return run("Log", as_tensor(x))


@gradient("Log")
def log_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: dy / x}


@method
def log1p(x: TensorLike) -> Tensor:
    """`log(1 + x)`, precise also near zero.

    >>> tf.log1p([0, 1]).array()
    [0.0, 0.69314...]
    """
    return run("Log1p", as_tensor(x))


@gradient("Log1p")
def log1p_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: dy / (x + 1)}


@method
def erf(x: TensorLike) -> Tensor:
    """The error function.

    >>> tf.erf([0, 1]).array()
    [0.0, 0.8427...]
    """
    return run("Erf", as_tensor(x))


@gradient("Erf")
def erf_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: dy * (2 / math.sqrt(math.pi)) * exp(-square(x))}
