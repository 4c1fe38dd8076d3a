"""The circular and hyperbolic functions and their inverses. Angles are in radians."""

from __future__ import annotations

from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.basic.elementary import rsqrt, square
from pytfjs.ops.binding import method
from pytfjs.ops.operands import as_type, operands, sum_to_shape

__all__ = [
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cos",
    "cosh",
    "sin",
    "sinh",
    "tan",
    "tanh",
]


@method
def sin(x: TensorLike) -> Tensor:
    """The sine.

    >>> tf.sin([0, 1]).array()
    [0.0, 0.84147...]
    """
    return run("Sin", as_tensor(x))


@gradient("Sin")
def sin_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: dy * cos(x)}


@method
def cos(x: TensorLike) -> Tensor:
    """The cosine.

    >>> tf.cos([0, 1]).array()
    [1.0, 0.54030...]
    """
    return run("Cos", as_tensor(x))


@gradient("Cos")
def cos_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: -dy * sin(x)}


@method
def tan(x: TensorLike) -> Tensor:
    """The tangent.

    >>> tf.tan([0, 1]).array()
    [0.0, 1.55740...]
    """
    return run("Tan", as_tensor(x))


@gradient("Tan")
def tan_gradient(dy: Tensor, result: Tensor) -> Gradients:
    return {"x": lambda: dy * (1 + square(result))}


@method
def asin(x: TensorLike) -> Tensor:
    """The inverse sine.

    >>> tf.asin([0, 1]).array()
    [0.0, 1.57079...]
    """
    return run("Asin", as_tensor(x))


@gradient("Asin")
def asin_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: dy * rsqrt((1.0 - x) * (1.0 + x))}


@method
def acos(x: TensorLike) -> Tensor:
    """The inverse cosine.

    >>> tf.acos([1, 0]).array()
    [0.0, 1.57079...]
    """
    return run("Acos", as_tensor(x))


@gradient("Acos")
def acos_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: -dy * rsqrt((1.0 - x) * (1.0 + x))}


@method
def atan(x: TensorLike) -> Tensor:
    """The inverse tangent.

    >>> tf.atan([0, 1]).array()
    [0.0, 0.78539...]
    """
    return run("Atan", as_tensor(x))


@gradient("Atan")
def atan_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: dy / (1 + square(x))}


@method
def atan2(a: TensorLike, b: TensorLike) -> Tensor:
    """The angle of the point at height `a` and abscissa `b`, from -pi to pi.

    >>> tf.atan2([0, 1], [-1, 0]).array()
    [3.14159..., 1.57079...]
    """
    return run("Atan2", *operands(a, b))


@gradient("Atan2")
def atan2_gradient(dy: Tensor, a: Tensor, b: Tensor) -> Gradients:
    scale = dy / (square(a) + square(b))
    return {
        "a": lambda: sum_to_shape(scale * b, a.shape),
        "b": lambda: sum_to_shape(scale * -a, b.shape),
    }


@method
def sinh(x: TensorLike) -> Tensor:
    """The hyperbolic sine.

    >>> tf.sinh([0, 1]).array()
    [0.0, 1.17520...]
    """
    return run("Sinh", as_tensor(x))


@gradient("Sinh")
def sinh_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: dy * cosh(as_type(x, "float32"))}


@method
def cosh(x: TensorLike) -> Tensor:
    """The hyperbolic cosine.

    >>> tf.cosh([0, 1]).array()
    [1.0, 1.54308...]
    """
    return run("Cosh", as_tensor(x))


@gradient("Cosh")
def cosh_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: dy * sinh(x)}


@method
def tanh(x: TensorLike) -> Tensor:
    """The hyperbolic tangent.

    >>> tf.tanh([0, 1]).array()
    [0.0, 0.76159...]
    """
    return run("Tanh", as_tensor(x))


@gradient("Tanh")
def tanh_gradient(dy: Tensor, result: Tensor) -> Gradients:
    return {"x": lambda: dy * (1 - square(result))}


@method
def asinh(x: TensorLike) -> Tensor:
    """The inverse hyperbolic sine.

    >>> tf.asinh([0, 1]).array()
    [0.0, 0.88137...]
    """
    return run("Asinh", as_tensor(x))


@gradient("Asinh")
def asinh_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: dy * rsqrt(1.0 + square(x))}


@method
def acosh(x: TensorLike) -> Tensor:
    """The inverse hyperbolic cosine.

    >>> tf.acosh([1, 2]).array()
    [0.0, 1.31695...]
    """
    return run("Acosh", as_tensor(x))


@gradient("Acosh")
def acosh_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: dy * rsqrt((x - 1.0) * (x + 1.0))}


@method
def atanh(x: TensorLike) -> Tensor:
    """The inverse hyperbolic tangent.

    >>> tf.atanh([0, 0.5]).array()
    [0.0, 0.54930...]
    """
    return run("Atanh", as_tensor(x))


@gradient("Atanh")
def atanh_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: dy / ((1 - x) * (1 + x))}
