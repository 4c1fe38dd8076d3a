"""`tf.fused`: a convolution or a matrix product, its bias and its activation in one pass.

`activation` is "linear", "relu", "relu6", "elu", "sigmoid", "leakyrelu" (with `leakyrelu_alpha`)
or "prelu" (with `prelu_activation_weights`).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.state import per_thread
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.composite import COMPOSITES
from pytfjs.kernels.windows import Rounding
from pytfjs.ops.namespaces import publish
from pytfjs.ops.nn.arguments import Pad, Sizes, on_batch, window_attrs
from pytfjs.ops.operands import operands, real_number

__all__ = ["conv2d", "depthwise_conv2d", "matmul"]
publish(__name__)


def _run_fused(
    kernel: str,
    a: Tensor,
    b: Tensor,
    bias: TensorLike | None,
    slopes: TensorLike | None,
    activation: str | None,
    leakyrelu_alpha: float | None,
    **attrs: Any,
) -> Tensor:
    if activation == "prelu" and slopes is None:
        raise ValueError(f"{kernel}: the prelu activation needs prelu_activation_weights")
    attrs["activation"] = activation or "linear"
    attrs["leakyrelu_alpha"] = (
        0.2 if leakyrelu_alpha is None else real_number(kernel, "leakyrelu_alpha", leakyrelu_alpha)
    )
    extras = [None if x is None else as_tensor(x, a.dtype) for x in (bias, slopes)]
    state = per_thread.state
    # `jit` fuses the parts by itself, and a tape needs the values between them.
    if state.tracer is not None or state.tapes:
        result: Tensor = COMPOSITES[kernel](run, a, b, *extras, **attrs)
        return result
    _, zero = operands(a, 0)
    return run(kernel, a, b, *(zero if x is None else x for x in extras), **attrs)


def _convolution(op: str, kernel: str, doc: str) -> Callable[..., Tensor]:
    def convolve(
        x: TensorLike,
        filter: TensorLike,
        strides: Sizes,
        pad: Pad,
        data_format: str = "NHWC",
        dilations: Sizes = 1,
        dim_rounding_mode: Rounding = None,
        bias: TensorLike | None = None,
        activation: str = "linear",
        prelu_activation_weights: TensorLike | None = None,
        leakyrelu_alpha: float = 0.2,
    ) -> Tensor:
        window = {"strides": strides, "pad": pad, "dilations": dilations}
        attrs = window_attrs(
            f"fused.{op}", **window, data_format=data_format, dim_rounding_mode=dim_rounding_mode
        )
        finish = (bias, prelu_activation_weights, activation, leakyrelu_alpha)
        weights = as_tensor(filter)
        return on_batch(
            f"fused.{op}", x, 4, lambda batch: _run_fused(kernel, batch, weights, *finish, **attrs)
        )

    convolve.__name__ = convolve.__qualname__ = op
    convolve.__doc__ = doc
    return convolve


conv2d = _convolution(
    "conv2d",
    "FusedConv2D",
    """`activation(tf.conv2d(x, filter, ...) + bias)`.

    >>> tf.fused.conv2d([[[1], [2]]], [[[[1]]]], 1, "same", bias=[-1.5], activation="relu").array()
    [[[0.0], [0.5]]]
    """,
)
depthwise_conv2d = _convolution(
    "depthwise_conv2d",
    "FusedDepthwiseConv2D",
    """`activation(tf.depthwise_conv2d(x, filter, ...) + bias)`.

    >>> tf.fused.depthwise_conv2d([[[1, 2]]], [[[[4], [4]]]], 1, "same", activation="relu6").array()
    [[[4.0, 6.0]]]
    """,
)


def matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    bias: TensorLike | None = None,
    activation: str = "linear",
    prelu_activation_weights: TensorLike | None = None,
    leakyrelu_alpha: float = 0.2,
) -> Tensor:
    """`activation(tf.matmul(a, b, ...) + bias)`.

    >>> tf.fused.matmul([[1, 2]], [[1, -2], [3, -4]], bias=[1, 1], activation="relu").array()
    [[8.0, 0.0]]
    """
    left, right = operands(a, b)
    finish = (bias, prelu_activation_weights, activation, leakyrelu_alpha)
    return _run_fused(
        "_FusedMatMul", left, right, *finish, transpose_a=transpose_a, transpose_b=transpose_b
    )
