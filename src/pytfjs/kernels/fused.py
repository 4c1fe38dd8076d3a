"""A convolution or a matrix product with its bias and activation, as one kernel."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from pytfjs.compiler.language import Array
from pytfjs.compiler.lowering import define
from pytfjs.core.registry import find_kernel
from pytfjs.core.shapes import Shape, broadcast_shapes
from pytfjs.kernels.registration import kernel
from pytfjs.kernels.windows import Padding, PerAxis, Rounding

_ACTIVATIONS = {
    "linear": None,
    "relu": "Relu",
    "relu6": "Relu6",
    "elu": "Elu",
    "sigmoid": "Sigmoid",
    "leakyrelu": "LeakyRelu",
    "prelu": "Prelu",
}
# For each fused kernel, the one that it starts with.
PRODUCTS = {
    "FusedConv2D": "Conv2D",
    "FusedDepthwiseConv2D": "DepthwiseConv2dNative",
    "_FusedMatMul": "BatchMatMul",
}
_OPTIONAL = {"bias": 0.0, "prelu_activation_weights": 0.0}


class _Shaped(Protocol):
    @property
    def shape(self) -> Shape: ...


T = TypeVar("T", bound=_Shaped)


def in_parts(
    call: Callable[..., T],
    name: str,
    a: T,
    b: T,
    bias: T | None,
    slopes: T | None,
    *,
    activation: str,
    leakyrelu_alpha: float,
    **attrs: Any,
) -> T:
    """A fused kernel as `call(kernel, *inputs, **attrs)` of each part, on arrays or on tensors."""
    if activation not in _ACTIVATIONS:
        raise ValueError(f"activation must be one of {', '.join(_ACTIVATIONS)}, got {activation!r}")
    y = call(PRODUCTS[name], a, b, **attrs)

    def fitted(label: str, x: T) -> T:
        if len(x.shape) == 1 and attrs.get("data_format") == "NCHW":
            x = call("Reshape", x, shape=(*x.shape, 1, 1))
        if broadcast_shapes(x.shape, y.shape) != y.shape:
            raise ValueError(f"{label} {list(x.shape)} must broadcast to {list(y.shape)}")
        return x

    if bias is not None:
        y = call("Add", y, fitted("bias", bias))
    if activation == "prelu":
        assert slopes is not None
        return call("Prelu", y, fitted("prelu_activation_weights", slopes))
    if activation == "leakyrelu":
        return call("LeakyRelu", y, alpha=leakyrelu_alpha)
    return y if activation == "linear" else call(_ACTIVATIONS[activation], y)


def _on_arrays(name: str, *inputs: Array, **attrs: Any) -> Array:
    return define(find_kernel(name), inputs, attrs)[0]


def _define_convolution(name: str) -> None:
    @kernel(name, optional=_OPTIONAL)
    def fused_convolution(
        x: Array,
        filter: Array,
        bias: Array,
        prelu_activation_weights: Array,
        *,
        strides: PerAxis,
        pad: Padding,
        data_format: str | None = None,
        dilations: PerAxis = 1,
        dim_rounding_mode: Rounding = None,
        activation: str = "linear",
        leakyrelu_alpha: float = 0.2,
    ) -> Array:
        return in_parts(
            _on_arrays,
            name,
            x,
            filter,
            bias,
            prelu_activation_weights,
            strides=strides,
            pad=pad,
            data_format=data_format,
            dilations=dilations,
            dim_rounding_mode=dim_rounding_mode,
            activation=activation,
            leakyrelu_alpha=leakyrelu_alpha,
        )


_define_convolution("FusedConv2D")
_define_convolution("FusedDepthwiseConv2D")


@kernel("_FusedMatMul", optional=_OPTIONAL)
def fused_matmul(
    a: Array,
    b: Array,
    bias: Array,
    prelu_activation_weights: Array,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    activation: str = "linear",
    leakyrelu_alpha: float = 0.2,
) -> Array:
    return in_parts(
        _on_arrays,
        "_FusedMatMul",
        a,
        b,
        bias,
        prelu_activation_weights,
        transpose_a=transpose_a,
        transpose_b=transpose_b,
        activation=activation,
        leakyrelu_alpha=leakyrelu_alpha,
    )
