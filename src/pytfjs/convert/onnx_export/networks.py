"""Rules for products, convolutions, pooling and resizing."""

from __future__ import annotations

from typing import Any

from pytfjs.convert.onnx_export.builder import Builder, Edge, rule, transposed
from pytfjs.core.graph import Node
from pytfjs.core.shapes import Shape
from pytfjs.graph_model.export.free_sizes import SizeError
from pytfjs.graph_model.export.windows import overhang
from pytfjs.kernels.windows import Layout, Window, slide


def _layout(node: Node) -> Layout:
    return Layout.named(node.attrs.get("data_format"), len(node.inputs[0].spec.shape) - 2)


def _channels_first(g: Builder, op_type: str, x: Edge, *operands: Any, **attrs: Any) -> Edge:
    batch, *spatial, channels = _layout(g.node).axes
    order = [batch, channels, *spatial]
    result = g.op(op_type, transposed(x, order), *operands, **attrs)
    return transposed(result, [order.index(axis) for axis in range(len(order))])


def _window(node: Node, image: Shape, size: Any) -> Window:
    attrs = node.attrs
    pad, rounding = _layout(node).ordered(attrs["pad"]), attrs.get("dim_rounding_mode")
    return slide(image, size, attrs["strides"], pad, attrs.get("dilations", 1), rounding)


def _sliding(g: Builder, x: Edge, size: Any) -> dict[str, Any]:
    """The attributes that say where ONNX's convolutions and pools put their windows."""
    image = _layout(g.node).ordered(g.node.inputs[0].spec.shape)[1:-1]
    window = _window(g.node, image, size)
    attrs: dict[str, Any] = {"kernel_shape": window.size, "strides": window.strides}
    if max(window.dilations) > 1:
        attrs["dilations"] = window.dilations
    is_free = None in _layout(g.node).ordered(x.shape)[1:-1]
    if is_free and max(window.strides) > 1 and g.node.attrs["pad"] == "same":
        return attrs | {"auto_pad": "SAME_UPPER"}
    # What the last window needs depends on what the stride leaves over of a free size.
    extras = range(max(window.strides) if is_free else 1)
    images = [tuple(extent + extra for extent in image) for extra in extras]
    overhangs = [overhang(_window(g.node, other, size), other) for other in images]
    after = [max(0, *column) for column in zip(*overhangs, strict=True)]
    return attrs | {"pads": [*window.before, *after]}


def _outputs_first(filter: Edge, rank: int) -> Edge:
    return transposed(filter, [rank - 1, rank - 2, *range(rank - 2)])


@rule("Conv2D", "Conv3D")
def convolution(g: Builder, x: Edge, filter: Edge) -> Edge:
    attrs = _sliding(g, x, filter.shape[:-2])
    return _channels_first(g, "Conv", x, _outputs_first(filter, x.rank), **attrs)


@rule("DepthwiseConv2dNative")
def depthwise_convolution(g: Builder, x: Edge, filter: Edge) -> Edge:
    height, width, channels, multiplier = g.node.inputs[1].spec.shape
    shape = [height, width, 1, channels * multiplier]
    if isinstance(filter.source, str):
        single = g.op("Reshape", filter, shape)
    else:
        single = Edge(filter.source.reshape(shape))
    attrs = _sliding(g, x, (height, width))
    return _channels_first(g, "Conv", x, _outputs_first(single, 4), group=channels, **attrs)


@rule("Conv2DBackpropInput", "Conv3DBackpropInputV2")
def transposed_convolution(g: Builder, dy: Edge, filter: Edge) -> Edge:
    def geometry(node: Node) -> dict[str, Any]:
        image = _layout(node).ordered(node.outputs[0].spec.shape)[1:-1]
        window = _window(node, image, filter.shape[:-2])
        extras = overhang(window, image)
        return {
            "strides": window.strides,
            "dilations": window.dilations,
            "pads": [*window.before, *(max(extra, 0) for extra in extras)],
            "output_padding": [max(-extra, 0) for extra in extras],
        }

    attrs, *others = g.in_each_trace(geometry)
    if any(other != attrs for other in others):
        raise SizeError("the padding of a transposed convolution depends on a free size")
    return _channels_first(g, "ConvTranspose", dy, _outputs_first(filter, dy.rank), **attrs)


@rule("MaxPool", "MaxPool3D", "AvgPool", "AvgPool3D")
def pool(g: Builder, x: Edge) -> Edge:
    size, *others = g.in_each_trace(lambda node: node.attrs["filter_size"])
    if any(other != size for other in others):
        raise SizeError("the window of a pool depends on a free size")
    name = "MaxPool" if g.node.kernel.name.startswith("Max") else "AveragePool"
    return _channels_first(g, name, x, **_sliding(g, x, size))


@rule("ResizeBilinear", "ResizeNearestNeighbor")
def resize(
    g: Builder, images: Edge, *, size: Any, align_corners: bool, half_pixel_centers: bool
) -> Edge:
    centers = "half_pixel" if half_pixel_centers else "asymmetric"
    attrs = {"coordinate_transformation_mode": "align_corners" if align_corners else centers}
    if g.node.kernel.name == "ResizeBilinear":
        attrs["mode"] = "linear"
    else:
        rounds = align_corners or half_pixel_centers
        attrs["nearest_mode"] = "round_prefer_ceil" if rounds else "floor"
    batch, *_, channels = g.derived(lambda node: node.inputs[0].spec.shape)
    return _channels_first(g, "Resize", images, None, None, [batch, channels, *size], **attrs)


@rule("DepthToSpace")
def depth_to_space(g: Builder, x: Edge, *, block_size: int) -> Edge:
    return _channels_first(g, "DepthToSpace", x, blocksize=block_size)


@rule("LRN")
def lrn(g: Builder, x: Edge, *, depth_radius: int, bias: float, alpha: float, beta: float) -> Edge:
    size = 2 * depth_radius + 1
    attrs = {"size": size, "bias": float(bias), "alpha": float(alpha * size), "beta": float(beta)}
    batch = x if x.rank == 4 else g.op("Unsqueeze", x, [0])
    result = transposed(g.op("LRN", transposed(batch, [0, 3, 1, 2]), **attrs), [0, 2, 3, 1])
    return result if x.rank == 4 else g.op("Squeeze", result, [0])


@rule("BatchMatMul")
def matmul(g: Builder, a: Edge, b: Edge, *, transpose_a: bool, transpose_b: bool) -> Edge:
    def operand(x: Edge, is_transposed: bool) -> Edge:
        order = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
        return transposed(x, order) if is_transposed else x

    return g.op("MatMul", operand(a, transpose_a), operand(b, transpose_b))


@rule("Einsum")
def einsum(g: Builder, *tensors: Edge, equation: str) -> Edge:
    return g.op("Einsum", *tensors, equation=equation)


@rule("LogSoftmax")
def log_softmax(g: Builder, logits: Edge, *, axis: int) -> Edge:
    return g.op("LogSoftmax", logits, axis=axis)


@rule("Softmax")
def softmax(g: Builder, logits: Edge, *, dim: int) -> Edge:
    return g.op("Softmax", logits, axis=dim)
