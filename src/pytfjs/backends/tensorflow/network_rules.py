"""Rules for products, normalisation, windows and images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pytfjs.backends.tensorflow.rules import MOST_TERMS_IN_FLOAT32, Call, only_if, rule
from pytfjs.backends.tensorflow.script import Script, Symbol
from pytfjs.core.registry import Attrs
from pytfjs.core.shapes import Spec, broadcast_shapes
from pytfjs.kernels.einsum import parse
from pytfjs.kernels.tensorflow_ops_fields import is_channels_first

# Over this depth TensorFlow's LRN slides one sum along the channels, if beta is 0.5 or 1.
_SLIDING_DEPTH = 384
# By how much a window's sum may exceed the bias before sliding it costs visible precision.
_SLIDING_RANGE = 32
# Otherwise it multiplies by a matrix of depth x depth.
_MAX_BAND_DEPTH = 2048


@rule("Einsum")
def _einsum(call: Call) -> list[Symbol]:
    only_if(len(call.inputs) <= 2, "one or two tensors")
    parsed = parse(call.attrs["equation"], tuple(x.shape for x in call.inputs))
    letters, sizes = "".join(parsed.inputs), [size for x in call.inputs for size in x.shape]
    only_if(len(set(zip(letters, sizes, strict=True))) == len(set(letters)), "equal sizes")
    only_if(letters.isascii() and len(set(letters)) <= 6, "six plain letters")
    return call.as_tabled(equation=f"{','.join(parsed.inputs)}->{parsed.output}")


@rule("BatchMatMul")
def _matmul(call: Call) -> list[Symbol]:
    """The op for batches conjugates what it transposes."""
    a, b = call.inputs
    if a.dtype == "complex64" and (call.attrs["transpose_a"] or call.attrs["transpose_b"]):
        only_if(a.rank == b.rank == 2, "conjugate transposes")
    return call.as_tabled()


@rule("FusedBatchNorm")
def _batch_norm(call: Call) -> Symbol:
    """TensorFlow's own op takes only one number for each channel of an image."""
    (x, mean, variance, offset, scale), op = call.inputs, call.script.op
    deviation = op("Sqrt", op("AddV2", variance, np.float32(call.attrs["variance_epsilon"])))
    factor = op("RealDiv", scale, deviation)
    factor.spec = Spec(broadcast_shapes(scale.shape, variance.shape), "float32")
    return op("AddV2", op("Mul", op("Sub", x, mean), factor), offset)


@rule("DepthToSpace")
def _depth_to_space(call: Call) -> list[Symbol]:
    only_if(not is_channels_first(call.attrs), "channels last")
    return call.as_tabled()


def _window_attrs(call: Call, kernel: str = "", taps: Sequence[int] = ()) -> dict[str, Any]:
    only_if(not is_channels_first(call.attrs), "channels last")
    attrs = call.row(kernel).attrs
    if len(attrs["strides"]) == 5 and attrs["padding"] == "SAME":
        # In 3-D, TensorFlow pads by a negative amount where windows leave gaps, and so shifts them.
        pairs = zip(attrs["strides"][1:-1], taps or attrs["ksize"][1:-1], strict=True)
        only_if(all(stride <= size for stride, size in pairs), "windows without gaps")
    return attrs


@rule(
    """
    Conv2D Conv2DBackpropFilter Conv2DBackpropInput Conv3D Conv3DBackpropFilterV2
    Conv3DBackpropInputV2 DepthwiseConv2dNative DepthwiseConv2dNativeBackpropFilter
    DepthwiseConv2dNativeBackpropInput
    """
)
def _convolution(call: Call) -> list[Symbol]:
    name, shapes = call.kernel.name, [*(x.shape for x in call.inputs), call.outputs[0].shape]
    image = shapes[2 if "BackpropInput" in name else 0]
    filter = shapes[2 if "BackpropFilter" in name else 1]
    attrs = _window_attrs(call, taps=filter[:-2])
    only_if(image[-1] == filter[-2], "one group of channels")
    only_if(name == "Conv2D" or max(attrs["dilations"]) == 1, "undilated filters")
    sizes = attrs.get("explicit_paddings", ())
    only_if(not any(sizes[:2] + sizes[-2:]), "padding around the image")
    if name.startswith("Depthwise"):
        only_if(attrs["strides"][1] == attrs["strides"][2], "equal strides")
    return call.as_tabled()


@rule("AvgPool AvgPool3D")
def _average_pool(call: Call) -> list[Symbol]:
    terms = math.prod(_window_attrs(call)["ksize"])
    only_if(call.kernel.name == "AvgPool" or terms <= MOST_TERMS_IN_FLOAT32, "float32 sums")
    return call.summing(terms)


@rule("MaxPool MaxPool3D Dilation2D")
def _largest_in_window(call: Call) -> list[Symbol]:
    """TensorFlow skips NaN here, and starts from the least finite number."""
    _window_attrs(call)
    call.require_finite_inputs()
    return call.as_tabled()


@rule("MaxPoolWithArgmax")
def _max_pool_with_argmax(call: Call) -> list[Symbol]:
    call.require_finite_inputs()
    values, places = call.as_tabled()
    return [values, call.script.op("Cast", places, DstT="int32")]


@rule("AvgPoolGrad AvgPool3DGrad")
def _average_pool_gradient(call: Call) -> Symbol:
    (dy, x), name = call.inputs, call.kernel.name
    attrs = _window_attrs(call, name.removesuffix("Grad"))
    return call.script.op(name, np.array(x.shape, np.int32), dy, **attrs)


@rule("MaxPoolGrad")
def _max_pool_gradient(call: Call) -> Symbol:
    dy, x, y = call.inputs
    only_if(y.shape == dy.shape, "the pool's own result")
    call.script.require_finite(x, x.rank)
    return call.script.op("MaxPoolGrad", x, y, dy, **_window_attrs(call, "MaxPool"))


def _sampling(call: Call) -> dict[str, bool]:
    modes = {name: bool(call.attrs[name]) for name in ("align_corners", "half_pixel_centers")}
    only_if(not all(modes.values()), "one way of placing pixels")
    return modes


@rule("ResizeBilinear ResizeNearestNeighbor")
def _resize(call: Call) -> list[Symbol]:
    return call.as_tabled(**_sampling(call))


@rule("ResizeBilinearGrad ResizeNearestNeighborGrad")
def _resize_gradient(call: Call) -> Symbol:
    (images, dy), name = call.inputs, call.kernel.name
    original = images if "Bilinear" in name else np.array(images.shape[1:3], np.int32)
    return call.script.op(name, dy, original, **_sampling(call))


@rule("CropAndResize")
def _crop_and_resize(call: Call) -> list[Symbol]:
    call.script.require_finite(call.inputs[1], rank=2)
    return call.as_tabled()


@rule("LRN LRNGrad LRNBackward")
def _lrn(call: Call) -> Symbol:
    script, shape = call.script, call.inputs[0].shape
    radius = min(call.attrs["depth_radius"], shape[-1] - 1)
    attrs = call.changed(depth_radius=radius).row("LRN").attrs
    x, *others = (t if t.rank == 4 else script.reshape(t, (1, *shape)) for t in call.inputs)
    if call.kernel.name == "LRNGrad":
        result = script.op("LRNGrad", others[1], x, others[0], **attrs)
    else:
        result = _normalized(script, x, shape[-1], attrs)
        if others:
            result = script.op("LRNGrad", others[0], x, result, **attrs)
    # An infinite square leaves NaN in windows that it is no part of.
    script.require_finite(result, rank=4)
    return result if len(shape) == 4 else script.reshape(result, shape)


def _normalized(script: Script, x: Symbol, depth: int, attrs: Attrs) -> Symbol:
    if depth > _SLIDING_DEPTH and attrs["beta"] in (0.5, 1):
        only_if(attrs["bias"] > 0, "a positive bias")
        # This scale makes just those squares overflow that a sliding sum would not recover from.
        window = abs(attrs["alpha"]) * (2 * attrs["depth_radius"] + 1)
        scale = (window / attrs["bias"] / _SLIDING_RANGE * float(np.finfo(np.float32).max)) ** 0.5
        peak = script.op("Max", script.op("Abs", x), np.arange(4, dtype=np.int32))
        script.require_finite(script.op("Square", script.op("Mul", peak, np.float32(scale))), 0)
    else:
        only_if(depth <= _MAX_BAND_DEPTH, "few channels")
    return script.op("LRN", x, **attrs)
