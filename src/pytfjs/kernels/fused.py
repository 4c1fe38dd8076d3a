"""A convolution or a matrix product with its bias and activation, as one kernel."""

from __future__ import annotations

from pytfjs.core.shapes import broadcast_shapes
from pytfjs.kernels.composite import Call, Operand, composite_kernel
from pytfjs.kernels.windows import Padding, PerAxis, Rounding

_PLAIN_ACTIVATIONS = {"relu": "Relu", "relu6": "Relu6", "elu": "Elu", "sigmoid": "Sigmoid"}
_OPTIONAL = {"bias": 0.0, "prelu_activation_weights": 0.0}


def _finished(
    call: Call,
    y: Operand,
    bias: Operand | None,
    activation: str,
    slopes: Operand | None,
    alpha: float,
    data_format: str | None = None,
) -> Operand:
    def fitted(name: str, x: Operand) -> Operand:
        if x.rank == 1 and data_format == "NCHW":
            x = call("Reshape", x, shape=(*x.shape, 1, 1))
        if broadcast_shapes(x.shape, y.shape) != y.shape:
            raise ValueError(f"{name} {list(x.shape)} must broadcast to {list(y.shape)}")
        return x

    if bias is not None:
        y = call("Add", y, fitted("bias", bias))
    if activation in _PLAIN_ACTIVATIONS:
        return call(_PLAIN_ACTIVATIONS[activation], y)
    if activation == "prelu":
        return call("Prelu", y, fitted("prelu_activation_weights", slopes))
    if activation == "leakyrelu":
        return call("LeakyRelu", y, alpha=alpha)
    if activation != "linear":
        known = ", ".join(["linear", *_PLAIN_ACTIVATIONS, "prelu", "leakyrelu"])
        raise ValueError(f"activation must be one of {known}, got {activation!r}")
    return y


def _define_convolution(name: str, plain_name: str) -> None:
    @composite_kernel(name, _OPTIONAL)
    def fused_convolution(
        call: Call,
        x: Operand,
        filter: Operand,
        bias: Operand | None,
        prelu_activation_weights: Operand | None,
        *,
        strides: PerAxis,
        pad: Padding,
        data_format: str | None = None,
        dilations: PerAxis = 1,
        dim_rounding_mode: Rounding = None,
        activation: str = "linear",
        leakyrelu_alpha: float = 0.2,
    ) -> Operand:
        window = {"strides": strides, "pad": pad, "dilations": dilations}
        options = {"data_format": data_format, "dim_rounding_mode": dim_rounding_mode}
        y = call(plain_name, x, filter, **window, **options)
        slopes = prelu_activation_weights
        return _finished(call, y, bias, activation, slopes, leakyrelu_alpha, data_format)


_define_convolution("FusedConv2D", "Conv2D")
_define_convolution("FusedDepthwiseConv2D", "DepthwiseConv2dNative")


@composite_kernel("_FusedMatMul", _OPTIONAL)
def fused_matmul(
    call: Call,
    a: Operand,
    b: Operand,
    bias: Operand | None,
    prelu_activation_weights: Operand | None,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    activation: str = "linear",
    leakyrelu_alpha: float = 0.2,
) -> Operand:
    y = call("BatchMatMul", a, b, transpose_a=transpose_a, transpose_b=transpose_b)
    return _finished(call, y, bias, activation, prelu_activation_weights, leakyrelu_alpha)
