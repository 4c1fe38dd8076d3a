"""Arithmetic on two tensors, with broadcasting."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Number

from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.basic.complex_numbers import conjugated
from pytfjs.ops.basic.logic import where
from pytfjs.ops.binding import method
from pytfjs.ops.operands import as_type, operands, sum_to_shape, tensor_list, zero_gradient_for

__all__ = [
    "add",
    "add_n",
    "div",
    "div_no_nan",
    "floor_div",
    "maximum",
    "minimum",
    "mod",
    "mul",
    "pow",
    "squared_difference",
    "sub",
]


@method
def add(a: TensorLike, b: TensorLike) -> Tensor:
    """`a + b`.

    >>> tf.add([1, 2], 10).array()
    [11.0, 12.0]
    """
    return run("Add", *operands(a, b))


@gradient("Add")
def add_gradient(dy: Tensor, a_spec: Spec, b_spec: Spec) -> Gradients:
    return {
        "a": lambda: sum_to_shape(dy, a_spec.shape),
        "b": lambda: sum_to_shape(dy, b_spec.shape),
    }


def add_n(tensors: Iterable[TensorLike]) -> Tensor:
    """The sum of tensors of one shape and dtype.

    >>> tf.add_n([[1, 2], [3, 4], [5, 6]]).array()
    [9.0, 12.0]
    """
    return run("AddN", *tensor_list("add_n", tensors))


@gradient("AddN")
def add_n_gradient(dy: Tensor, tensors_spec: list[Spec]) -> Gradients:
    return {"tensors": [lambda: dy] * len(tensors_spec)}


@method
def sub(a: TensorLike, b: TensorLike) -> Tensor:
    """`a - b`.

    >>> tf.sub([1, 2], 10).array()
    [-9.0, -8.0]
    """
    return run("Sub", *operands(a, b))


@gradient("Sub")
def sub_gradient(dy: Tensor, a_spec: Spec, b_spec: Spec) -> Gradients:
    return {
        "a": lambda: sum_to_shape(dy, a_spec.shape),
        "b": lambda: -sum_to_shape(dy, b_spec.shape),
    }


@method
def mul(a: TensorLike, b: TensorLike) -> Tensor:
    """`a * b`.

    >>> tf.mul([1, 2], 10).array()
    [10.0, 20.0]
    """
    return run("Multiply", *operands(a, b))


@gradient("Multiply")
def mul_gradient(dy: Tensor, a: Tensor, b: Tensor) -> Gradients:
    return {
        "a": lambda: sum_to_shape(dy * conjugated(b), a.shape),
        "b": lambda: sum_to_shape(dy * conjugated(a), b.shape),
    }


def true_div(a: TensorLike, b: TensorLike) -> Tensor:
    """The operator `/`, which never rounds."""
    return run("RealDiv", *operands(a, b))


@method
def div(a: TensorLike, b: TensorLike) -> Tensor:
    """`a / b`; but as in TF.js, `a // b` if both are int32 tensors or arrays.

    >>> tf.div([1, 2], 4).array()
    [0.25, 0.5]
    >>> seven = tf.scalar(7, "int32")
    >>> tf.div(seven, 2).array(), tf.div(seven, tf.scalar(2, "int32")).array()
    (3.5, 3)
    """
    x, y = operands(a, b)
    rounds = x.spec.dtype == "int32" and _is_array(a) and _is_array(b)
    return run("FloorDiv" if rounds else "RealDiv", x, y)


def _is_array(value: TensorLike) -> bool:
    """A single number, even NumPy's, is a float to TF.js, where `pixels.div(255)` is an idiom."""
    return hasattr(value, "dtype") and not isinstance(value, Number)


@gradient("RealDiv")
def div_gradient(dy: Tensor, a_spec: Spec, b: Tensor, result: Tensor) -> Gradients:
    share = dy / conjugated(b)
    return {
        "a": lambda: sum_to_shape(share, a_spec.shape),
        "b": lambda: -sum_to_shape(share * conjugated(result), b.shape),
    }


@method
def div_no_nan(a: TensorLike, b: TensorLike) -> Tensor:
    """`div(a, b)`, but 0 where `b` is 0. So is the gradient.

    >>> tf.div_no_nan([1, 2], [0, 4]).array()
    [0.0, 0.5]
    """
    b = as_tensor(b)
    is_zero = b == 0
    return where(is_zero, 0, div(a, where(is_zero, 1, b)))


@method
def floor_div(a: TensorLike, b: TensorLike) -> Tensor:
    """`a / b` rounded down, as int32. Dividing an int32 by zero gives 0.

    >>> tf.floor_div([7, -7], 2).array()
    [3, -4]
    """
    return run("FloorDiv", *operands(a, b))


zero_gradient_for("FloorDiv")


@method
def mod(a: TensorLike, b: TensorLike) -> Tensor:
    """`a % b`, which has the sign of `b`. For an int32 zero it is 0.

    >>> tf.mod([7, -7], 3).array()
    [1.0, 2.0]
    """
    return run("Mod", *operands(a, b))


@gradient("Mod")
def mod_gradient(dy: Tensor, a: Tensor, b: Tensor) -> Gradients:
    return {
        "a": lambda: sum_to_shape(dy, a.shape),
        "b": lambda: -sum_to_shape(dy * (a / b).floor(), b.shape),
    }


@method
def pow(base: TensorLike, exp: TensorLike) -> Tensor:
    """`base ** exp`.

    >>> tf.pow([2, -3], 3).array()
    [8.0, -27.0]
    """
    a, b = operands(base, exp)
    if type(exp) in (int, float):
        if exp in (2, 3):
            return run("Square", a) if exp == 2 else run("Square", a) * a
        if isinstance(exp, int) and exp < 0:
            a, b = as_type(a, "float32"), as_type(b, "float32")
    return run("Pow", a, b)


@gradient("Pow")
def pow_gradient(dy: Tensor, a: Tensor, b: Tensor, result: Tensor) -> Gradients:
    def for_base() -> Tensor:
        # The slope of x ** 0 is 0 even at 0, where x ** -1 is infinite. Any other constant
        # exponent stays a constant, which compiles to multiplications.
        is_plain = b.size == 1 and not b.is_traced and b.item() != 0
        lowered = b - 1.0 if is_plain else where((a == 0) & (b == 0), 0, b - 1.0)
        return sum_to_shape(dy * b * a**lowered, a.shape)

    def for_exponent() -> Tensor:
        is_positive = a > 0
        slope = where(is_positive, result, 0.0) * where(is_positive, a, 1.0).log()
        return sum_to_shape(dy * slope, b.shape)

    return {"a": for_base, "b": for_exponent}


@method
def maximum(a: TensorLike, b: TensorLike) -> Tensor:
    """The greater of each pair, or NaN if either is.

    >>> tf.maximum([1, 5], 3).array()
    [3.0, 5.0]
    """
    return run("Maximum", *operands(a, b))


@method
def minimum(a: TensorLike, b: TensorLike) -> Tensor:
    """The lesser of each pair, or NaN if either is.

    >>> tf.minimum([1, 5], 3).array()
    [1.0, 3.0]
    """
    return run("Minimum", *operands(a, b))


def _gradient_of_choice(
    dy: Tensor, a: Tensor, b: Tensor, takes_a: Tensor, takes_b: Tensor
) -> Gradients:
    """As in TF.js, a tie goes to `a`, and a NaN to neither."""
    return {
        "a": lambda: sum_to_shape(where(takes_a, dy, 0), a.shape),
        "b": lambda: sum_to_shape(where(takes_b, dy, 0), b.shape),
    }


@gradient("Maximum")
def maximum_gradient(dy: Tensor, a: Tensor, b: Tensor) -> Gradients:
    return _gradient_of_choice(dy, a, b, a >= b, a < b)


@gradient("Minimum")
def minimum_gradient(dy: Tensor, a: Tensor, b: Tensor) -> Gradients:
    return _gradient_of_choice(dy, a, b, a <= b, a > b)


@method
def squared_difference(a: TensorLike, b: TensorLike) -> Tensor:
    """`(a - b) ** 2`.

    >>> tf.squared_difference([1, 5], 2).array()
    [1.0, 9.0]
    """
    return run("SquaredDifference", *operands(a, b))


@gradient("SquaredDifference")
def squared_difference_gradient(dy: Tensor, a: Tensor, b: Tensor) -> Gradients:
    slope = dy * 2 * (a - b)
    return {"a": lambda: sum_to_shape(slope, a.shape), "b": lambda: -sum_to_shape(slope, b.shape)}
