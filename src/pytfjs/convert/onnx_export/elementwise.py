"""Rules for kernels that treat each element alone, and so work in any order of axes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pytfjs.convert.onnx_export.builder import RULES, Builder, Edge, Rule, transposed
from pytfjs.core.dtypes import DType

_SAME_NAME = (
    "Abs Acos Acosh Add Asin Asinh Atan Atanh BitwiseAnd Cos Cosh Elu Equal Erf Exp Greater IsInf "
    "Less Log Neg Pow Reciprocal Relu Selu Sigmoid Sign Sin Sinh Softplus Sqrt Sub Tan Tanh"
)
_OTHER_NAME = {
    "GreaterEqual": "GreaterOrEqual",
    "IsNan": "IsNaN",
    "LessEqual": "LessOrEqual",
    "LogicalAnd": "And",
    "LogicalNot": "Not",
    "LogicalOr": "Or",
    "LogicalXor": "Xor",
    "Maximum": "Max",
    "Minimum": "Min",
    "Multiply": "Mul",
    "Prelu": "PRelu",
    "RealDiv": "Div",
}


def in_source_order(g: Builder, inputs: tuple[Edge, ...], apply: Callable[..., Edge]) -> Edge:
    """`apply(axes, *inputs)` before a pending transposition. `axes` says where each axis is."""
    rank = len(g.node.outputs[0].spec.shape)
    order = next((x.order for x in inputs if x.order and x.rank == rank), None)
    if order is None or any(isinstance(x.source, str) and 0 < x.rank < rank for x in inputs):
        return apply(range(rank), *inputs)

    def turned_back(x: Edge) -> Edge:
        if not x.rank:
            return x
        if not isinstance(x.source, str):
            x = Edge(np.expand_dims(x.source, tuple(range(rank - x.rank))), dtype=x.dtype)
        return transposed(x, [order.index(axis) for axis in range(rank)])

    return transposed(apply(order, *map(turned_back, inputs)), order)


def elementwise(*kernels: str) -> Callable[[Rule], Rule]:
    """Like `rule`, for one that leaves a pending transposition pending."""

    def register(function: Any) -> Any:
        @functools.wraps(function)
        def add(g: Builder, *inputs: Edge, **attrs: Any) -> Edge:
            return in_source_order(g, inputs, lambda _, *xs: function(g, *xs, **attrs))

        RULES.update(dict.fromkeys(kernels, add))
        return function

    return register


@elementwise(*_SAME_NAME.split(), *_OTHER_NAME)
def counterpart(g: Builder, *inputs: Edge) -> Edge:
    name = g.node.kernel.name
    return g.op(_OTHER_NAME.get(name, name), *inputs)


@elementwise("Ceil", "Floor", "Round")
def to_whole(g: Builder, x: Edge) -> Edge:
    return g.op(g.node.kernel.name, x) if x.dtype == "float32" else x


@elementwise("Cast")
def cast(g: Builder, x: Edge, *, dtype: DType) -> Edge:
    return x if x.dtype == dtype else g.cast(x, dtype)


@elementwise("Select")
def select(g: Builder, condition: Edge, t: Edge, e: Edge) -> Edge:
    if t.dtype == "bool":  # ONNX Runtime selects no booleans
        return g.cast(g.op("Where", condition, g.cast(t, "int32"), g.cast(e, "int32")), "bool")
    return g.op("Where", condition, t, e)


@elementwise("AddN")
def add_n(g: Builder, *tensors: Edge) -> Edge:
    return functools.reduce(functools.partial(g.op, "Add"), tensors)


@elementwise("NotEqual")
def not_equal(g: Builder, a: Edge, b: Edge) -> Edge:
    return g.op("Not", g.op("Equal", a, b))


@elementwise("IsFinite")
def is_finite(g: Builder, x: Edge) -> Edge:
    return g.op("Less", g.op("Abs", x), g.cast(math.inf, "float32"))


@elementwise("Square")
def square(g: Builder, x: Edge) -> Edge:
    return g.op("Mul", x, x)


@elementwise("SquaredDifference")
def squared_difference(g: Builder, a: Edge, b: Edge) -> Edge:
    difference = g.op("Sub", a, b)
    return g.op("Mul", difference, difference)


@elementwise("Rsqrt")
def rsqrt(g: Builder, x: Edge) -> Edge:
    return g.op("Reciprocal", g.op("Sqrt", x))


@elementwise("Expm1")
def expm1(g: Builder, x: Edge) -> Edge:
    """Unlike exp(x) - 1, this keeps its digits near zero."""
    return g.op("Mul", g.op("Tanh", g.op("Mul", x, 0.5)), g.op("Add", g.op("Exp", x), 1.0))


@elementwise("Log1p")
def log1p(g: Builder, x: Edge) -> Edge:
    near_zero = g.op("Mul", g.op("Atanh", g.op("Div", x, g.op("Add", x, 2.0))), 2.0)
    elsewhere = g.op("Log", g.op("Add", x, 1.0))
    return g.op("Where", g.op("Less", g.op("Abs", x), 0.5), near_zero, elsewhere)


@elementwise("ClipByValue")
def clip(g: Builder, x: Edge, *, clip_value_min: float, clip_value_max: float) -> Edge:
    if x.dtype == "int32":
        clip_value_min = max(clip_value_min, -(2**31))
        clip_value_max = min(clip_value_max, 2**31 - 1)
    return g.op("Clip", x, g.cast(clip_value_min, x.dtype), g.cast(clip_value_max, x.dtype))


@elementwise("Relu6")
def relu6(g: Builder, x: Edge) -> Edge:
    return g.op("Clip", x, g.cast(0, x.dtype), g.cast(6, x.dtype))


@elementwise("LeakyRelu")
def leaky_relu(g: Builder, x: Edge, *, alpha: float) -> Edge:
    return g.op("LeakyRelu", x, alpha=float(alpha))


@elementwise("FloorDiv")
def floor_div(g: Builder, a: Edge, b: Edge) -> Edge:
    if a.dtype == "int32":  # ONNX's division truncates, but its remainder follows the divisor
        return g.op("Div", g.op("Sub", a, g.op("Mod", a, b)), b)
    return g.cast(g.op("Floor", g.op("Div", a, b)), "int32")


@elementwise("Mod")
def mod(g: Builder, a: Edge, b: Edge) -> Edge:
    if a.dtype == "int32":
        return g.op("Mod", a, b)
    rest = g.op("Mod", a, b, fmod=1)
    signs_differ = g.op("Less", g.op("Mul", rest, g.op("Sign", b)), 0.0)
    return g.op("Where", signs_differ, g.op("Add", rest, b), rest)


@elementwise("Atan2")
def atan2(g: Builder, y: Edge, x: Edge) -> Edge:
    at_origin = g.op("And", g.op("Equal", x, 0.0), g.op("Equal", y, 0.0))
    angle = g.op("Atan", g.op("Div", y, g.op("Where", at_origin, 1.0, g.op("Abs", x))))
    half_turn = g.op("Where", g.op("Less", y, 0.0), -math.pi, math.pi)
    return g.op("Where", g.op("Less", x, 0.0), g.op("Sub", half_turn, angle), angle)
