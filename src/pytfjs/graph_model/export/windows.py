"""Convolutions and pools in the forms that TF.js runs: channels last, padded 'same' or 'valid'."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from pytfjs.core.shapes import Shape
from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.checks import per_axis
from pytfjs.kernels.tensorflow_ops_fields import is_channels_first
from pytfjs.kernels.windows import Layout, Window, slide
from pytfjs.ops import basic as tf

_WHOLE = (0, 0)


def _channels_last(name: str, x: Tensor, *others: Tensor, **attrs: Any) -> Tensor:
    layout = Layout.named(attrs.pop("data_format"), x.rank - 2)
    for per_axis_attr in {"pad", "input_shape"} & attrs.keys():
        attrs[per_axis_attr] = layout.ordered(attrs[per_axis_attr])
    y = run(name, run("Transpose", x, perm=layout.axes), *others, **attrs)
    return run("Transpose", y, perm=(0, x.rank - 1, *range(1, x.rank - 1)))


def _window(image: Shape, taps: Any, attrs: dict[str, Any]) -> Window:
    options = attrs["strides"], attrs["pad"], attrs.get("dilations", 1), attrs["dim_rounding_mode"]
    return slide(image[1:-1], taps, *options)


def _is_padded_alike(window: Window, attrs: dict[str, Any]) -> bool:
    """In 3-D, TF.js pads by a negative amount where windows leave gaps, and so shifts them."""
    has_gaps = any(stride > taps for stride, taps in zip(window.strides, window.size, strict=True))
    shifts = len(window.size) == 3 and has_gaps
    return attrs["pad"] == "valid" or (attrs["pad"] == "same" and not shifts)


def overhang(window: Window, image: Shape) -> list[int]:
    """How far the last window reaches past each axis's end; negative if it stops short of it."""
    return [
        (places - 1) * stride + (taps - 1) * dilation + 1 - before - extent
        for extent, taps, stride, dilation, before, places in zip(image, *window, strict=True)
    ]


def _padded(x: Tensor, window: Window, value: float = 0) -> Tensor:
    """So that a 'valid' window takes the same places."""
    after = (max(extra, 0) for extra in overhang(window, x.shape[1:-1]))
    pairs = zip(window.before, after, strict=True)
    return run("PadV2", x, paddings=(_WHOLE, *pairs, _WHOLE), constant_value=value)


def _convolution(name: str, x: Tensor, filter: Tensor, **attrs: Any) -> Tensor | None:
    if is_channels_first(attrs):
        return _channels_last(name, x, filter, **attrs)
    window = _window(x.shape, filter.shape[:-2], attrs)
    is_spread = max(window.strides) > 1 and max(window.dilations) > 1
    if _is_padded_alike(window, attrs) and not is_spread:
        return None
    if is_spread:
        filter = _with_gaps(filter, window.dilations, first_axis=0)
    dilations = 1 if is_spread else window.dilations
    return run(
        name, _padded(x, window), filter, strides=window.strides, pad="valid", dilations=dilations
    )


def _with_gaps(x: Tensor, steps: Sequence[int], first_axis: int) -> Tensor:
    """Zeros between the elements, so that they are `steps` apart."""
    for axis, step in enumerate(steps, first_axis):
        if step > 1:
            shape = x.shape
            rows = tf.reshape(x, (-1, 1, math.prod(shape[axis + 1 :])))
            spread = run("PadV2", rows, paddings=(_WHOLE, (0, step - 1), _WHOLE))
            x = tf.reshape(spread, (*shape[:axis], shape[axis] * step, *shape[axis + 1 :]))
            x = x[(slice(None),) * axis + (slice(1 - step),)]
    return x


def _transposed(name: str, forward: str, dy: Tensor, filter: Tensor, **attrs: Any) -> Tensor | None:
    """A plain convolution of the spread-out input with the mirrored filter."""
    if is_channels_first(attrs):
        return _channels_last(name, dy, filter, **attrs)
    shape, rank = attrs["input_shape"], dy.rank - 2
    window = _window(shape, filter.shape[:-2], attrs)
    if forward == "Conv2D" and isinstance(attrs["pad"], str) and max(window.dilations) == 1:
        return None
    spans = [(taps - 1) * step for taps, step in zip(window.size, window.dilations, strict=True)]
    pairs = [(span, span + stride) for span, stride in zip(spans, window.strides, strict=True)]
    spread = run("PadV2", _with_gaps(dy, window.strides, 1), paddings=(_WHOLE, *pairs, _WHOLE))
    mirrored = run("Reverse", filter, dims=tuple(range(rank)))
    convolve = partial(run, forward, spread, strides=1, pad="valid", dilations=window.dilations)
    if forward == "DepthwiseConv2dNative":
        copies = convolve(tf.reshape(mirrored, (*window.size, -1, 1)))
        whole = tf.sum(tf.reshape(copies, (*copies.shape[:-1], *filter.shape[-2:])), -1)
    else:
        whole = convolve(run("Transpose", mirrored, perm=(*range(rank), rank + 1, rank)))
    return run("Slice", whole, begin=(0, *window.before, 0), size=shape)


def _pooling(name: str, x: Tensor, **attrs: Any) -> Tensor | None:
    if is_channels_first(attrs):
        return _channels_last(name, x, **attrs)
    window = _window(x.shape, attrs["filter_size"], attrs)
    if _is_padded_alike(window, attrs):
        return None
    pool = partial(run, name, filter_size=window.size, strides=window.strides, pad="valid")
    if name.startswith("Max"):
        return pool(_padded(x, window, -math.inf if x.dtype == "float32" else -(2**31)))
    return pool(_padded(x, window)) / pool(_padded(tf.ones_like(x), window))


def _general_pooling(x: Tensor, window_shape: Any, pooling_type: str, **attrs: Any) -> Tensor:
    if max(per_axis("dilations", attrs.pop("dilations"), x.rank - 2)) > 1:
        raise ValueError("dilated pooling cannot be saved in a graph model")
    name = f"{pooling_type.title()}Pool{'3D' if x.rank == 5 else ''}"
    return run(name, x, filter_size=window_shape, **attrs)


RULES: dict[str, Callable[..., Tensor | None]] = {"Pool": _general_pooling}
for _name in ("MaxPool", "AvgPool", "MaxPool3D", "AvgPool3D"):
    RULES[_name] = partial(_pooling, _name)
for _name, _backward in [
    ("Conv2D", "Conv2DBackpropInput"),
    ("Conv3D", "Conv3DBackpropInputV2"),
    ("DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput"),
]:
    RULES[_name] = partial(_convolution, _name)
    RULES[_backward] = partial(_transposed, _backward, _name)
