"""Pooling, and its gradients."""

from __future__ import annotations

from typing import Any, NamedTuple

from pytfjs.core.registry import Attrs
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run, run_many
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.windows import Layout, Rounding
from pytfjs.ops.basic import zeros
from pytfjs.ops.binding import method
from pytfjs.ops.nn.arguments import Pad, Sizes, on_batch, run_window, window_attrs
from pytfjs.ops.operands import frozen, operands

__all__ = [
    "avg_pool",
    "avg_pool3d",
    "dilation2d",
    "max_pool",
    "max_pool3d",
    "max_pool_with_argmax",
    "pool",
]


class PoolWithIndexes(NamedTuple):
    result: Tensor
    indexes: Tensor


@method
def max_pool(
    x: TensorLike, filter_size: Sizes, strides: Sizes, pad: Pad, dim_rounding_mode: Rounding = None
) -> Tensor:
    """The largest value in each window of an image or a batch. Padding never wins.

    See `conv2d` for `pad` and `dim_rounding_mode`.

    >>> tf.max_pool([[[1], [4], [3]]], [1, 2], 1, "same").array()
    [[[4.0], [4.0], [3.0]]]
    """
    window = {"filter_size": filter_size, "strides": strides, "pad": pad}
    return run_window("max_pool", "MaxPool", 4, x, **window, dim_rounding_mode=dim_rounding_mode)


@method
def avg_pool(
    x: TensorLike, filter_size: Sizes, strides: Sizes, pad: Pad, dim_rounding_mode: Rounding = None
) -> Tensor:
    """The mean of each window of an image or a batch. Padding does not count.

    See `conv2d` for `pad` and `dim_rounding_mode`.

    >>> tf.avg_pool([[[1], [4], [3]]], [1, 2], 1, "same").array()
    [[[2.5], [3.5], [3.0]]]
    """
    window = {"filter_size": filter_size, "strides": strides, "pad": pad}
    return run_window("avg_pool", "AvgPool", 4, x, **window, dim_rounding_mode=dim_rounding_mode)


def max_pool3d(
    x: TensorLike,
    filter_size: Sizes = 1,
    strides: Sizes = 1,
    pad: Pad = "valid",
    dim_rounding_mode: Rounding = None,
    data_format: str = "NDHWC",
) -> Tensor:
    """`max_pool` for a volume or a batch of volumes. `data_format` is "NDHWC" or "NCDHW".

    >>> tf.max_pool3d(tf.range(0, 8).reshape([2, 2, 2, 1]), 2, 1, "valid").item()
    7.0
    """
    window = {"filter_size": filter_size, "strides": strides, "pad": pad}
    options = {"dim_rounding_mode": dim_rounding_mode, "data_format": data_format}
    return run_window("max_pool3d", "MaxPool3D", 5, x, **window, **options)


def avg_pool3d(
    x: TensorLike,
    filter_size: Sizes,
    strides: Sizes,
    pad: Pad,
    dim_rounding_mode: Rounding = None,
    data_format: str = "NDHWC",
) -> Tensor:
    """`avg_pool` for a volume or a batch of volumes. `data_format` is "NDHWC" or "NCDHW".

    >>> tf.avg_pool3d(tf.range(0, 8).reshape([2, 2, 2, 1]), 2, 1, "valid").item()
    3.5
    """
    window = {"filter_size": filter_size, "strides": strides, "pad": pad}
    options = {"dim_rounding_mode": dim_rounding_mode, "data_format": data_format}
    return run_window("avg_pool3d", "AvgPool3D", 5, x, **window, **options)


@method
def pool(
    input: TensorLike,
    window_shape: Sizes,
    pooling_type: str,
    pad: Pad,
    dilations: Sizes | None = None,
    strides: Sizes | None = None,
    dim_rounding_mode: Rounding = None,
) -> Tensor:
    """`avg_pool` or `max_pool`, as `pooling_type` is "avg" or "max", with a dilated window.

    >>> tf.pool([[[1], [9], [3]]], [1, 2], "avg", "valid", dilations=2).item()
    2.0
    """
    window: dict[str, Any] = {"pad": pad, "strides": 1 if strides is None else strides}
    window["dim_rounding_mode"] = dim_rounding_mode
    if pooling_type in ("avg", "max") and dilations is None:
        # Unlike Pool, these kernels are known to other runtimes.
        return (avg_pool if pooling_type == "avg" else max_pool)(input, window_shape, **window)
    window.update(window_shape=window_shape, pooling_type=pooling_type, dilations=dilations)
    return run_window("pool", "Pool", 4, input, **window)


def max_pool_with_argmax(
    x: TensorLike,
    filter_size: Sizes,
    strides: Sizes,
    pad: Pad,
    include_batch_in_index: bool = False,
) -> PoolWithIndexes:
    """`max_pool` of a batch, and the flat position of each maximum in its image or in the batch.

    >>> result, indexes = tf.max_pool_with_argmax([[[[1], [4], [3]]]], [1, 3], 1, "valid")
    >>> result.item(), indexes.item()
    (4.0, 1)
    """
    attrs = window_attrs("max_pool_with_argmax", filter_size=filter_size, strides=strides, pad=pad)
    attrs["include_batch_in_index"] = include_batch_in_index
    return PoolWithIndexes(*run_many("MaxPoolWithArgmax", as_tensor(x), **attrs))


@method
def dilation2d(
    x: TensorLike,
    filter: TensorLike,
    strides: Sizes,
    pad: Pad,
    dilations: Sizes = 1,
    data_format: str = "NHWC",
) -> Tensor:
    """Grey-scale dilation: the largest of `x + filter` in each window, channel by channel.

    The filter is [height, width, channels].

    >>> tf.dilation2d([[[1], [4], [3]]], [[[0], [2]]], 1, "valid").data().tolist()
    [6.0, 5.0]
    """
    if data_format != "NHWC":
        raise ValueError(f"dilation2d: data_format must be NHWC, got {data_format!r}")
    image, heights = operands(x, filter)
    attrs = {"strides": frozen(strides), "pad": frozen(pad), "dilations": frozen(dilations)}
    return on_batch(
        "dilation2d", image, 4, lambda batch: run("Dilation2D", batch, heights, **attrs)
    )


def _register_gradients(name: str, pooling_type: str) -> None:
    @gradient(name)
    def pooling_gradient(dy: Tensor, x: Tensor, result: Tensor, attrs: Attrs) -> Gradients:
        window = dict(attrs)
        layout = Layout.named(window.pop("data_format"), x.rank - 2)
        window["pad"] = layout.ordered(window["pad"])
        inputs = (dy, x, result) if pooling_type == "max" else (dy, x)

        def for_x() -> Tensor:
            if layout.is_channels_last:
                return run(f"{name}Grad", *inputs, **window)
            dx = run(f"{name}Grad", *(t.transpose(layout.axes) for t in inputs), **window)
            return dx.transpose(layout.restored(tuple(range(x.rank))))

        return {"x": for_x}

    @gradient(f"{name}Grad")
    def pooling_grad_gradient(dx: Tensor, input: Tensor, attrs: Attrs) -> Gradients:
        window = dict(attrs, pooling_type=pooling_type)
        window["window_shape"] = window.pop("filter_size")
        return {"dy": lambda: run("PoolGradGrad", dx, input, **window)}


_register_gradients("MaxPool", "max")
_register_gradients("MaxPool3D", "max")
_register_gradients("AvgPool", "avg")
_register_gradients("AvgPool3D", "avg")


@gradient("Pool")
def pool_gradient(dy: Tensor, input: Tensor, attrs: Attrs) -> Gradients:
    return {"input": lambda: run("PoolGrad", dy, input, **attrs)}


@gradient("PoolGrad")
def pool_grad_gradient(dx: Tensor, input: Tensor, attrs: Attrs) -> Gradients:
    return {"dy": lambda: run("PoolGradGrad", dx, input, **attrs)}


@gradient("PoolGradGrad")
def pool_grad_grad_gradient(dy: Tensor, input: Tensor, attrs: Attrs) -> Gradients:
    return {"dx": lambda: run("PoolGrad", dy, input, **attrs)}


@gradient("MaxPoolWithArgmax")
def max_pool_with_argmax_gradient(
    dys: list[Tensor], x: Tensor, results: list[Tensor], attrs: Attrs
) -> Gradients:
    window = {name: attrs[name] for name in ("filter_size", "strides", "pad")}
    return {"x": lambda: run("MaxPoolGrad", dys[0], x, results[0], **window)}


@gradient("Dilation2D")
def dilation2d_gradient(dy: Tensor, x: Tensor, filter: Tensor, attrs: Attrs) -> Gradients:
    return {
        "x": lambda: run("Dilation2DBackpropInput", x, filter, dy, **attrs),
        "filter": lambda: run("Dilation2DBackpropFilter", x, filter, dy, **attrs),
    }


@gradient("Dilation2DBackpropInput")
def dilation2d_input_gradient(dx: Tensor, x: Tensor, filter: Tensor, attrs: Attrs) -> Gradients:
    return {"dy": lambda: run("Dilation2DGradGrad", x, filter, dx, zeros(filter.shape), **attrs)}


@gradient("Dilation2DBackpropFilter")
def dilation2d_filter_gradient(df: Tensor, x: Tensor, filter: Tensor, attrs: Attrs) -> Gradients:
    return {"dy": lambda: run("Dilation2DGradGrad", x, filter, zeros(x.shape), df, **attrs)}


@gradient("Dilation2DGradGrad")
def dilation2d_grad_grad_gradient(dy: Tensor, x: Tensor, filter: Tensor, attrs: Attrs) -> Gradients:
    first_order = dilation2d_gradient(dy, x, filter, attrs)
    return {"dx": first_order["x"], "dfilter": first_order["filter"]}
