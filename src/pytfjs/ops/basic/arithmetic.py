"""Arithmetic on two tensors, with broadcasting."""

from __future__ import annotations

from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import TensorLike
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.operands import operands, sum_to_shape

__all__ = ["add", "div", "mul", "sub"]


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


def mul(a: TensorLike, b: TensorLike) -> Tensor:
    """`a * b`.

    >>> tf.mul([1, 2], 10).array()
    [10.0, 20.0]
    """
    return run("Multiply", *operands(a, b))


@gradient("Multiply")
def mul_gradient(dy: Tensor, a: Tensor, b: Tensor) -> Gradients:
    return {"a": lambda: sum_to_shape(dy * b, a.shape), "b": lambda: sum_to_shape(dy * a, b.shape)}


def div(a: TensorLike, b: TensorLike) -> Tensor:
    """`a / b`.

    >>> tf.div([1, 2], 4).array()
    [0.25, 0.5]
    """
    return run("RealDiv", *operands(a, b))


@gradient("RealDiv")
def div_gradient(dy: Tensor, a_spec: Spec, b: Tensor, result: Tensor) -> Gradients:
    return {
        "a": lambda: sum_to_shape(dy / b, a_spec.shape),
        "b": lambda: -sum_to_shape(dy * result / b, b.shape),
    }


@gradient("Identity")
def identity_gradient(dy: Tensor) -> Gradients:
    return {"x": lambda: dy}


@gradient("StopGradient", "IsInf")
def no_gradient(dy: Tensor) -> Gradients:
    return {}
