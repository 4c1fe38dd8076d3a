"""Convolutions, their transposes, and their gradients."""

from __future__ import annotations

from collections.abc import Sequence

from pytfjs.core.registry import Attrs
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, Thunk, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.checks import require_rank
from pytfjs.kernels.convolution import CONV2D, CONV3D, DEPTHWISE, Names
from pytfjs.kernels.windows import Rounding, slide
from pytfjs.ops.binding import method
from pytfjs.ops.nn.arguments import Pad, Sizes, on_batch, run_window, window_attrs
from pytfjs.ops.operands import frozen, integer, integer_list

__all__ = [
    "conv1d",
    "conv2d",
    "conv2d_transpose",
    "conv3d",
    "conv3d_transpose",
    "depthwise_conv2d",
    "separable_conv2d",
]


@method
def conv2d(
    x: TensorLike,
    filter: TensorLike,
    strides: Sizes,
    pad: Pad,
    data_format: str = "NHWC",
    dilations: Sizes = 1,
    dim_rounding_mode: Rounding = None,
) -> Tensor:
    """Slide a filter of [height, width, inputs, outputs] over an image or a batch of images.

    `pad` is "same", "valid", one size for every edge, or a (before, after) pair for each of the
    four axes. With numbers, `dim_rounding_mode` ("floor", "round" or "ceil") rounds the output's
    size. `data_format` is "NHWC" or "NCHW".

    >>> tf.conv2d([[[1], [2], [3]]], tf.ones([1, 2, 1, 1]), 1, "valid").array()
    [[[3.0], [5.0]]]
    """
    return run_window(
        "conv2d",
        "Conv2D",
        4,
        x,
        filter,
        strides=strides,
        pad=pad,
        data_format=data_format,
        dilations=dilations,
        dim_rounding_mode=dim_rounding_mode,
    )


@method
def depthwise_conv2d(
    x: TensorLike,
    filter: TensorLike,
    strides: Sizes,
    pad: Pad,
    data_format: str = "NHWC",
    dilations: Sizes = 1,
    dim_rounding_mode: Rounding = None,
) -> Tensor:
    """Convolve each channel by itself, with a filter of [height, width, channels, multiplier].

    Channel `c` gives the `multiplier` outputs from `c * multiplier` on. See `conv2d` for the rest.

    >>> tf.depthwise_conv2d([[[1, 10], [2, 20]]], tf.ones([1, 2, 2, 1]), 1, "valid").array()
    [[[3.0, 30.0]]]
    """
    return run_window(
        "depthwise_conv2d",
        "DepthwiseConv2dNative",
        4,
        x,
        filter,
        strides=strides,
        pad=pad,
        data_format=data_format,
        dilations=dilations,
        dim_rounding_mode=dim_rounding_mode,
    )


@method
def conv1d(
    x: TensorLike,
    filter: TensorLike,
    stride: int,
    pad: Pad,
    data_format: str = "NWC",
    dilation: int = 1,
    dim_rounding_mode: Rounding = None,
) -> Tensor:
    """Slide a filter of [width, inputs, outputs] along a sequence or a batch of sequences.

    `data_format` is "NWC" or "NCW". A `pad` of pairs has one for each of the three axes or, as in
    TF.js, four as for an image of one row. See `conv2d` for the rest.

    >>> tf.conv1d([[1], [2], [4]], [[[-1]], [[1]]], 1, "valid").array()
    [[1.0], [2.0]]
    """
    taps, edges = as_tensor(filter), frozen(pad)
    if taps.rank != 3:
        raise ValueError(f"conv1d: filter needs rank 3, got shape {list(taps.shape)}")
    if data_format not in ("NWC", "NCW"):
        raise ValueError(f"conv1d: data_format must be NWC or NCW, got {data_format!r}")
    width = data_format.index("W")
    if isinstance(edges, int | float):
        edges = tuple((edges, edges) if axis == width else (0, 0) for axis in range(3))
    if isinstance(edges, tuple) and len(edges) == 3:
        edges = (*edges[:width], (0, 0), *edges[width:])

    def as_one_row(batch: Tensor) -> Tensor:
        y = run_window(
            "conv1d",
            "Conv2D",
            4,
            batch.expand_dims(width),
            taps.expand_dims(0),
            strides=(1, integer("conv1d", "stride", stride)),
            pad=edges,
            data_format=data_format.replace("W", "HW"),
            dilations=(1, integer("conv1d", "dilation", dilation)),
            dim_rounding_mode=dim_rounding_mode,
        )
        return y.squeeze([width])

    return on_batch("conv1d", x, 3, as_one_row)


def conv3d(
    x: TensorLike,
    filter: TensorLike,
    strides: Sizes,
    pad: Pad,
    data_format: str = "NDHWC",
    dilations: Sizes = 1,
) -> Tensor:
    """Slide a filter of [depth, height, width, inputs, outputs] through a volume or a batch.

    `data_format` is "NDHWC" or "NCDHW". See `conv2d` for the rest.

    >>> tf.conv3d(tf.ones([2, 2, 3, 1]), tf.ones([2, 2, 2, 1, 1]), 1, "valid").data().tolist()
    [8.0, 8.0]
    """
    window = {"strides": strides, "pad": pad, "dilations": dilations}
    return run_window("conv3d", "Conv3D", 5, x, filter, **window, data_format=data_format)


@method
def separable_conv2d(
    x: TensorLike,
    depthwise_filter: TensorLike,
    pointwise_filter: TensorLike,
    strides: Sizes,
    pad: Pad,
    dilation: Sizes = 1,
    data_format: str = "NHWC",
) -> Tensor:
    """`depthwise_conv2d`, and then `conv2d` with a filter of [1, 1, inputs, outputs].

    >>> tf.separable_conv2d([[[1, 2]]], [[[[3], [4]]]], [[[[1], [10]]]], 1, "same").array()
    [[[83.0]]]
    """
    spread = depthwise_conv2d(x, depthwise_filter, strides, pad, data_format, dilation)
    mixer, channels = as_tensor(pointwise_filter), spread.shape[data_format.index("C") - 4]
    if mixer.shape[:-1] != (1, 1, channels):
        raise ValueError(
            f"separable_conv2d: pointwise_filter must have shape [1, 1, {channels}, outputs], "
            f"got {list(mixer.shape)}"
        )
    return conv2d(spread, mixer, 1, "valid", data_format)


def _transposed(
    op: str,
    kernel: str,
    rank: int,
    x: TensorLike,
    filter: TensorLike,
    output_shape: Sequence[int],
    strides: Sizes,
    pad: Pad,
    dim_rounding_mode: Rounding = None,
) -> Tensor:
    x, filter = as_tensor(x), as_tensor(filter)
    shape = integer_list(op, "output_shape", output_shape)
    if len(shape) != x.rank:
        raise ValueError(f"{op}: output_shape {list(shape)} must have the rank of x, {x.rank}")
    attrs = window_attrs(op, strides=strides, pad=pad, dim_rounding_mode=dim_rounding_mode)

    def apply(batch: Tensor) -> Tensor:
        whole = (1, *shape)[-rank:]
        require_rank(f"{op}: filter", filter.spec, rank)
        window = slide(
            whole[1:-1], filter.shape[:-2], attrs["strides"], attrs["pad"], 1, dim_rounding_mode
        )
        if any(size > read for size, read in zip(batch.shape[1:-1], window.output, strict=True)):
            batch = batch[(slice(None), *map(slice, window.output))]
        return run(kernel, batch, filter, input_shape=whole, **attrs)

    return on_batch(op, x, rank, apply)


@method
def conv2d_transpose(
    x: TensorLike,
    filter: TensorLike,
    output_shape: Sequence[int],
    strides: Sizes,
    pad: Pad,
    dim_rounding_mode: Rounding = None,
) -> Tensor:
    """The transpose of the `conv2d` that takes `output_shape` to the shape of `x`.

    Each pixel adds a scaled copy of the filter, which is [height, width, outputs, inputs]. As in
    TF.js, rows and columns of `x` beyond those that the `conv2d` gives are not used.

    >>> tf.conv2d_transpose([[[1], [2]]], tf.ones([1, 2, 1, 1]), [1, 4, 1], 2, 0).data().tolist()
    [1.0, 1.0, 2.0, 2.0]
    """
    window = (strides, pad, dim_rounding_mode)
    return _transposed("conv2d_transpose", CONV2D.to_input, 4, x, filter, output_shape, *window)


def conv3d_transpose(
    x: TensorLike, filter: TensorLike, output_shape: Sequence[int], strides: Sizes, pad: Pad
) -> Tensor:
    """The transpose of the `conv3d` that takes `output_shape` to the shape of `x`.

    >>> tf.conv3d_transpose([[[[3]]]], tf.ones([2, 1, 1, 1, 1]), [2, 1, 1, 1], 1, 0).data().tolist()
    [3.0, 3.0]
    """
    return _transposed(
        "conv3d_transpose", CONV3D.to_input, 5, x, filter, output_shape, strides, pad
    )


def _register_gradients(names: Names) -> None:
    """The three kernels are the derivatives of one trilinear form, so each one's are the others."""

    def forward(x: Tensor, filter: Tensor, attrs: Attrs) -> Thunk:
        return lambda: run(names.forward, x, filter, **without_shapes(attrs))

    def to_input(dy: Tensor, filter: Tensor, x: Tensor, attrs: Attrs) -> Thunk:
        return lambda: run(names.to_input, dy, filter, input_shape=x.shape, **without_shapes(attrs))

    def to_filter(x: Tensor, dy: Tensor, filter: Tensor, attrs: Attrs) -> Thunk:
        shape = filter.shape
        return lambda: run(names.to_filter, x, dy, filter_shape=shape, **without_shapes(attrs))

    def without_shapes(attrs: Attrs) -> Attrs:
        return {name: value for name, value in attrs.items() if not name.endswith("_shape")}

    @gradient(names.forward)
    def forward_gradient(dy: Tensor, x: Tensor, filter: Tensor, attrs: Attrs) -> Gradients:
        return {"x": to_input(dy, filter, x, attrs), "filter": to_filter(x, dy, filter, attrs)}

    @gradient(names.to_input)
    def to_input_gradient(x: Tensor, dy: Tensor, filter: Tensor, attrs: Attrs) -> Gradients:
        return {"dy": forward(x, filter, attrs), "filter": to_filter(x, dy, filter, attrs)}

    @gradient(names.to_filter)
    def to_filter_gradient(filter: Tensor, x: Tensor, dy: Tensor, attrs: Attrs) -> Gradients:
        return {"x": to_input(dy, filter, x, attrs), "dy": forward(x, filter, attrs)}


_register_gradients(CONV2D)
_register_gradients(CONV3D)
_register_gradients(DEPTHWISE)
