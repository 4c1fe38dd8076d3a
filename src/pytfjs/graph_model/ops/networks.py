"""The layers of networks: fused products, biases and batch normalisation."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pytfjs.core.errors import ModelError
from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.ops.tabled import kernel_operation
from pytfjs.graph_model.registry import Operation, Role, binder, check_inputs, graph_op
from pytfjs.graph_model.topology import Node
from pytfjs.kernels.tensorflow_ops import OPS
from pytfjs.kernels.tensorflow_ops_fields import is_channels_first
from pytfjs.ops import basic, nn

if TYPE_CHECKING:
    from pytfjs.graph_model.program import Program

PRODUCTS = {
    "_FusedConv2D": "Conv2D",
    "FusedDepthwiseConv2dNative": "DepthwiseConv2dNative",
    "_FusedDepthwiseConv2dNative": "DepthwiseConv2dNative",
    "_FusedMatMul": "MatMul",
}
_ACTIVATIONS = {name.lower(): name for name in ("Elu", "Relu", "Relu6", "Sigmoid", "Tanh")}


def _per_channel(values: Tensor, x: Tensor, channels_first: bool) -> Tensor:
    if not channels_first or values.rank != 1:
        return values
    return run("Reshape", values, shape=values.shape + (1,) * (x.rank - 2))


@graph_op("BiasAdd")
def bias_add(x: Tensor, bias: Tensor, *, data_format: str = "NHWC") -> Tensor:
    return run("Add", x, _per_channel(bias, x, data_format.upper() == "NCHW"))


@graph_op("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3", results=None)
def batch_norm(
    x: Tensor,
    scale: Tensor,
    offset: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
) -> list[Tensor]:
    channels_first = data_format.upper().startswith("NC")
    if not mean.size:
        # Instance and layer normalisation use this op as in training, with no stored statistics.
        axes = tuple(a for a in range(x.rank) if a != (1 if channels_first else x.rank - 1))
        mean = run("Mean", x, axis=axes)
        squares = run("SquaredDifference", x, _per_channel(mean, x, channels_first))
        variance = run("Mean", squares, axis=axes)
    statistics = (_per_channel(v, x, channels_first) for v in (mean, variance, offset, scale))
    return [run("FusedBatchNorm", x, *statistics, variance_epsilon=epsilon), mean, variance]


def _finish(node: Node, name: str) -> tuple[Callable[..., Tensor], int]:
    """One of a fused op's parts, and how many of its inputs that part takes."""
    channels_first = is_channels_first(node.attrs)
    data_format = "NCHW" if channels_first else "NHWC"
    match name.lower():
        case "biasadd" | "add":
            return functools.partial(bias_add, data_format=data_format), 1
        case "prelu":
            return lambda y, alpha: run("Prelu", y, _per_channel(alpha, y, channels_first)), 1
        case "fusedbatchnorm":
            epsilon = float(node.attrs.get("epsilon", 0.0001))
            normalize = functools.partial(batch_norm, epsilon=epsilon, data_format=data_format)
            return lambda *inputs: normalize(*inputs)[0], 4
        case "leakyrelu":
            alpha = float(node.attrs.get("leakyrelu_alpha", 0.2))
            return functools.partial(run, "LeakyRelu", alpha=alpha), 0
        case word if word in _ACTIVATIONS:
            return functools.partial(run, _ACTIVATIONS[word]), 0
    raise ModelError(f"{node} has the unknown fused op {name!r}")


@binder("Conv2D", *PRODUCTS)
def product(node: Node, _: Program) -> Operation:
    return product_operation(node)


def product_operation(node: Node) -> Operation:
    """A convolution or matrix product. Fused parts run one by one: compiling fuses them again."""
    names = node.attrs.get("fused_ops") or ()
    parts = [_finish(node, name) for name in names if name.lower() not in ("", "noop", "linear")]
    count = 2 + sum(taken for _, taken in parts)
    check_inputs(node, count, count)
    op = PRODUCTS.get(node.op, node.op)
    unfused = dataclasses.replace(node, inputs=node.inputs[:2])
    multiply = kernel_operation(OPS[op], unfused).function
    if op == "Conv2D":
        multiply = functools.partial(_convolve_groups, multiply, unfused)

    def function(a: Tensor, b: Tensor, *arguments: Tensor) -> Tensor:
        y: Tensor = multiply(a, b)
        for part, taken in parts:
            y, arguments = part(y, *arguments[:taken]), arguments[taken:]
        return y

    return Operation(function, Role.HEAVY)


def _convolve_groups(convolve: Callable[..., Any], node: Node, x: Tensor, filter: Tensor) -> Any:
    """In TensorFlow, a filter may take only one group of the channels. TF.js refuses that."""
    axis = 1 if is_channels_first(node.attrs) else -1
    if (x.rank, filter.rank) != (4, 4) or not 0 < filter.shape[2] < x.shape[axis]:
        return convolve(x, filter)
    groups, rest = divmod(x.shape[axis], filter.shape[2])
    if rest or filter.shape[3] % groups:
        raise ValueError("the channels and the filters must fall into equal groups")
    if filter.shape[2] == 1:
        depthwise = kernel_operation(OPS["DepthwiseConv2dNative"], node).function
        return depthwise(x, basic.reshape(filter, (*filter.shape[:2], groups, -1)))
    parts = map(convolve, basic.split(x, groups, axis), basic.split(filter, groups, -1))
    return basic.concat(list(parts), axis)


@graph_op("Conv1D", role=Role.HEAVY)
def conv1d(
    x: Tensor,
    filter: Tensor,
    *,
    padding: str,
    stride: int = 1,
    dilation: int = 1,
    data_format: str = "NWC",
) -> Tensor:
    return nn.conv1d(x, filter, stride, padding.lower(), data_format.upper(), dilation)
