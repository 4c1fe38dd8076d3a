"""Comparisons, logic and selection."""

from __future__ import annotations

from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.binding import method
from pytfjs.ops.operands import alike, as_indices, operands, sum_to_shape, zero_gradient_for

__all__ = [
    "bitwise_and",
    "equal",
    "greater",
    "greater_equal",
    "is_finite",
    "is_inf",
    "is_nan",
    "less",
    "less_equal",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "not_equal",
    "where",
]


@method
def equal(a: TensorLike, b: TensorLike) -> Tensor:
    """`a == b`.

    >>> tf.equal([1, 2], 2).array()
    [False, True]
    """
    return run("Equal", *operands(a, b))


@method
def not_equal(a: TensorLike, b: TensorLike) -> Tensor:
    """`a != b`.

    >>> tf.not_equal([1, 2], 2).array()
    [True, False]
    """
    return run("NotEqual", *operands(a, b))


@method
def less(a: TensorLike, b: TensorLike) -> Tensor:
    """`a < b`.

    >>> tf.less([1, 2], 2).array()
    [True, False]
    """
    return run("Less", *operands(a, b))


@method
def less_equal(a: TensorLike, b: TensorLike) -> Tensor:
    """`a <= b`.

    >>> tf.less_equal([2, 3], 2).array()
    [True, False]
    """
    return run("LessEqual", *operands(a, b))


@method
def greater(a: TensorLike, b: TensorLike) -> Tensor:
    """`a > b`.

    >>> tf.greater([2, 3], 2).array()
    [False, True]
    """
    return run("Greater", *operands(a, b))


@method
def greater_equal(a: TensorLike, b: TensorLike) -> Tensor:
    """`a >= b`.

    >>> tf.greater_equal([1, 2], 2).array()
    [False, True]
    """
    return run("GreaterEqual", *operands(a, b))


@method
def logical_and(a: TensorLike, b: TensorLike) -> Tensor:
    """`a & b` on bool tensors.

    >>> tf.logical_and([True, False], True).array()
    [True, False]
    """
    return run("LogicalAnd", as_tensor(a, "bool"), as_tensor(b, "bool"))


@method
def logical_or(a: TensorLike, b: TensorLike) -> Tensor:
    """`a | b` on bool tensors.

    >>> tf.logical_or([True, False], False).array()
    [True, False]
    """
    return run("LogicalOr", as_tensor(a, "bool"), as_tensor(b, "bool"))


@method
def logical_xor(a: TensorLike, b: TensorLike) -> Tensor:
    """`a ^ b` on bool tensors.

    >>> tf.logical_xor([True, False], True).array()
    [False, True]
    """
    return run("LogicalXor", as_tensor(a, "bool"), as_tensor(b, "bool"))


@method
def logical_not(x: TensorLike) -> Tensor:
    """`~x` on a bool tensor.

    >>> tf.logical_not([True, False]).array()
    [False, True]
    """
    return run("LogicalNot", as_tensor(x, "bool"))


def bitwise_and(x: TensorLike, y: TensorLike) -> Tensor:
    """`x & y` on int32 tensors.

    >>> tf.bitwise_and([5, 6], 3).array()
    [1, 2]
    """
    return run("BitwiseAnd", as_indices(x), as_indices(y))


@method
def is_nan(x: TensorLike) -> Tensor:
    """Which elements are NaN.

    >>> tf.is_nan([1, np.nan]).array()
    [False, True]
    """
    return run("IsNan", as_tensor(x))


@method
def is_inf(x: TensorLike) -> Tensor:
    """Which elements are infinite, of either sign. Its gradient is zero.

    >>> tf.is_inf([1, -np.inf, np.nan]).array()
    [False, True, False]
    """
    return run("IsInf", as_tensor(x))


@method
def is_finite(x: TensorLike) -> Tensor:
    """Which elements are neither infinite nor NaN.

    >>> tf.is_finite([1, np.inf, np.nan]).array()
    [True, False, False]
    """
    return run("IsFinite", as_tensor(x))


zero_gradient_for("IsNan", "IsInf", "IsFinite", "GreaterEqual")


def where(
    condition: TensorLike, a: TensorLike | None = None, b: TensorLike | None = None
) -> Tensor:
    """`a` where the condition holds and `b` elsewhere, all three broadcast together.

    With the condition alone, the position of each true element, one to a row.

    >>> tf.where([True, False], [1, 2], 0).array()
    [1.0, 0.0]
    >>> tf.where([[False, True], [True, False]]).array()
    [[0, 1], [1, 0]]
    """
    if a is None and b is None:
        return run("Where", as_tensor(condition, "bool"))
    if a is None or b is None:
        raise TypeError("where: give both a and b, or neither")
    return run("Select", as_tensor(condition, "bool"), *alike((a, b)))


@gradient("Select")
def select_gradient(dy: Tensor, condition: Tensor, t_spec: Spec, e_spec: Spec) -> Gradients:
    return {
        "t": lambda: sum_to_shape(where(condition, dy, 0), t_spec.shape),
        "e": lambda: sum_to_shape(where(condition, 0, dy), e_spec.shape),
    }
