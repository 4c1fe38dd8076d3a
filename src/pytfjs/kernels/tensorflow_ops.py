"""Each kernel as a TensorFlow op: the one table for graph import, graph export and the C API."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from pytfjs.core.dtypes import HostArray
from pytfjs.core.registry import Attrs, Kernel, find_kernel
from pytfjs.core.shapes import Spec, normalize_axis
from pytfjs.kernels.slicing import slice_subscript
from pytfjs.kernels.tensorflow_ops_fields import (
    Attribute,
    Call,
    Choice,
    Fixed,
    LastAxis,
    NoTensorFlowOp,
    Operand,
    Padding,
    Plain,
    ResultCount,
    ResultType,
    Spatial,
    axes,
    element,
    ints,
    result_shape,
    text,
)


class TensorFlowOp(NamedTuple):
    name: str
    kernel: str
    operands: tuple[Operand, ...]
    attributes: tuple[Attribute, ...]
    # The op's inputs, by the kernel's names, unless they are the kernel's and then the operands.
    order: tuple[str, ...] = ()

    def layout(self, tensors: int) -> list[int | Operand]:
        """The op's inputs when the kernel has so many: each a position of those, or an operand."""
        if not self.order:
            return [*range(tensors), *self.operands]
        places: dict[str, int | Operand] = {operand.name: operand for operand in self.operands}
        places.update((name, i) for i, name in enumerate(find_kernel(self.kernel).input_names))
        return [places[name] for name in self.order]

    def read(self, attrs: Attrs) -> dict[str, Any]:
        """The kernel's attributes, but for the operands, from the op's."""
        values = {attribute.name: attribute.read(attrs) for attribute in self.attributes}
        return {name: value for name, value in values.items() if value is not None}


class OpCall(NamedTuple):
    op: str
    # Each is the position of one of the kernel's inputs, or a constant.
    inputs: list[int | HostArray]
    # Numbers, bools, text, `Type`s, and tuples. Those that follow from the inputs are left out.
    attrs: dict[str, Any]


OPS: dict[str, TensorFlowOp] = {}
OP_OF_KERNEL: dict[str, TensorFlowOp] = {}


def as_tensorflow_op(
    kernel: Kernel, attrs: Attrs, inputs: Sequence[Spec], outputs: Sequence[Spec]
) -> OpCall:
    """The op that does what this call does. Raises NoTensorFlowOp if there is none."""
    op = OP_OF_KERNEL.get(kernel.name)
    if op is None:
        raise NoTensorFlowOp(f"TensorFlow has no op for the kernel {kernel.name}")
    if kernel.name == "BatchMatMul" and all(len(spec.shape) == 2 for spec in inputs):
        op = OPS["MatMul"]
    call = Call({**kernel.attr_defaults, **attrs}, inputs, outputs)
    written = {name: value for a in op.attributes for name, value in a.write(call).items()}
    places = op.layout(len(inputs))
    return OpCall(op.name, [p if isinstance(p, int) else p.write(call) for p in places], written)


def _op(names: str, *fields: Operand | Attribute, kernel: str = "", order: str = "") -> None:
    """The first name is the one to write, and the kernel's unless that is given.

    An op is read by its first row, and a kernel is written by its first.
    """
    operands = tuple(field for field in fields if isinstance(field, Operand))
    attributes = tuple(field for field in fields if not isinstance(field, Operand))
    kernel = kernel or names.split()[0]
    for name in names.split():
        row = TensorFlowOp(name, kernel, operands, attributes, tuple(order.split()))
        OPS.setdefault(name, row)
        OP_OF_KERNEL.setdefault(kernel, row)


def _axis_from_front(call: Call) -> int:
    return normalize_axis(call.attrs["axis"], len(call.inputs[0].shape))


def _slice_starts(call: Call) -> list[int]:
    parts: Any = slice_subscript(call.inputs[0].shape, call.attrs["begin"], call.attrs["size"])
    return [part.start for part in parts]


def _split_sizes(call: Call) -> list[int]:
    return [part.shape[call.attrs["axis"]] for part in call.outputs]


_ALIKE = """
    Abs Acos Acosh AddN Asin Asinh Atan Atan2 Atanh BitwiseAnd Ceil Complex ComplexAbs Cos Cosh Elu
    EluGrad Equal Erf Exp Expm1 FFT Floor FloorDiv GatherNd Greater GreaterEqual IFFT Identity Imag
    IsFinite IsInf IsNan Less LessEqual ListDiff Log Log1p LogicalAnd LogicalNot LogicalOr
    LowerBound Maximum Minimum Neg NotEqual OnesLike Pow Prelu Real RealDiv Reciprocal Relu Relu6
    Round Rsqrt Selu Sigmoid Sign Sin Sinh Softplus Sqrt Square SquaredDifference StopGradient Sub
    Tan Tanh TensorScatterUpdate UpperBound ZerosLike
"""
for _name in _ALIKE.split():
    _op(_name)

_op("AddV2 Add", kernel="Add")
_op("Mul", kernel="Multiply")
_op("FloorMod Mod", kernel="Mod")
_op("SelectV2", kernel="Select")
_op("NotEqual", kernel="LogicalXor")
_op("Cast", ResultType("DstT"))
_op("LeakyRelu", Plain("alpha", float))
_op("ClipByValue", element("clip_value_min"), element("clip_value_max"))

_op("Fill", result_shape("shape"), element("value"), ResultType("T"))
_op("Range", element("start"), element("stop"), element("step"), ResultType("Tidx"))
_op("LinSpace", Operand("start", "float"), Operand("stop", "float"), Operand("num", "int"))

_AXIS, _PADDINGS = Operand("axis", "int"), Operand("paddings", "Pairs")
_BLOCK_SHAPE, _FORMAT = Operand("block_shape", "Ints"), Choice("data_format", str.upper)
_op("Reshape", result_shape("shape"))
_op("BroadcastTo", result_shape("shape"))
_op("ExpandDims", Operand("dim", "int"))
_op("Transpose", Operand("perm", "Ints"))
_op("ReverseV2", axes("dims"), kernel="Reverse")
_op("ReverseV2", Operand("dims", "Ints", lambda _: [2]), kernel="FlipLeftRight")
_op("ConcatV2", _AXIS, kernel="Concat")
_op("Pack", Plain("axis", int))
_op("Unpack", Plain("axis", int), ResultCount("num"))
_op("Tile", Operand("reps", "Ints"))
_op("PadV2", _PADDINGS, element("constant_value"))
_op("MirrorPad", _PADDINGS, Choice("mode", str.lower))
_op("SpaceToBatchND", _BLOCK_SHAPE, _PADDINGS)
_op("BatchToSpaceND", _BLOCK_SHAPE, Operand("crops", "Pairs"))
_op("DepthToSpace", Plain("block_size", int), _FORMAT)

_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
_op(
    "StridedSlice",
    Operand("begin", "Ints"),
    Operand("end", "Ints"),
    Operand("strides", "Ints", lambda call: call.attrs["strides"] or [1] * len(call.attrs["end"])),
    *(Plain(name, int) for name in _MASKS),
)
_op("Slice", Operand("begin", "Ints", _slice_starts), result_shape("size"))
_op("SplitV", Operand("num_or_size_splits", "Ints", _split_sizes), _AXIS, ResultCount("num_split"))
_op("GatherV2", _AXIS, Plain("batch_dims", int))
_op("ScatterNd", result_shape("shape"))
_op("UnsortedSegmentSum", Operand("num_segments", "int"))
_op(
    "SparseToDense",
    result_shape("output_shape"),
    order="sparse_indices output_shape sparse_values default_value",
)
_op("OneHot", Operand("depth", "int"), element("on_value"), element("off_value"), ResultType("T"))
_op("Bincount", Operand("size", "int"), order="x size weights")
_op("DenseBincount", Operand("size", "int"), Plain("binary_output", bool), order="x size weights")
_op("TopKV2", Operand("k", "int"), Plain("sorted", bool), kernel="TopK")
_op("Where")
_op("BroadcastArgs")
_op("Unique", Fixed("axis", 0))

_KEEP_DIMS = Plain("keep_dims", bool)
for _name in ("All", "Any", "Mean", "Min", "Prod", "Sum"):
    _op(_name, axes("axis"), _KEEP_DIMS)
_op("Max", axes("reduction_indices"), _KEEP_DIMS)
_op("ArgMax", _AXIS)
_op("ArgMin", _AXIS)
for _name in ("Cumsum", "Cumprod"):
    # TF.js garbles the result for a negative axis.
    _along = Operand("axis", "int", _axis_from_front)
    _op(_name, _along, Plain("exclusive", bool), Plain("reverse", bool))

_op("Softmax", LastAxis("dim"))
_op("LogSoftmax", LastAxis("axis"))
_op("Einsum", Plain("equation", str))
_op(
    "BatchMatMulV2 BatchMatMul",
    Plain("transpose_a", bool, "adj_x"),
    Plain("transpose_b", bool, "adj_y"),
    kernel="BatchMatMul",
)
_op("MatMul", Plain("transpose_a", bool), Plain("transpose_b", bool), kernel="BatchMatMul")

_STRIDES, _DILATIONS = Spatial("strides"), Spatial("dilations")
_INPUT_SHAPE, _FILTER_SHAPE = result_shape("input_shape"), result_shape("filter_shape")
for _forward, _stem, _version in [
    ("Conv2D", "Conv2D", ""),
    ("DepthwiseConv2dNative DepthwiseConv2d", "DepthwiseConv2dNative", ""),
    ("Conv3D", "Conv3D", "V2"),
]:
    _window = (_STRIDES, Padding(takes_sizes=_stem != "Conv3D"), _DILATIONS, _FORMAT)
    _op(_forward, *_window)
    _op(f"{_stem}BackpropInput{_version}", _INPUT_SHAPE, *_window, order="input_shape filter dy")
    _op(f"{_stem}BackpropFilter{_version}", _FILTER_SHAPE, *_window, order="x filter_shape dy")

_POOLING = (Spatial("filter_size", "ksize"), _STRIDES, Padding())
for _name in ("MaxPool", "AvgPool", "MaxPool3D", "AvgPool3D"):
    _op(_name, *_POOLING, _FORMAT)
_op("MaxPoolWithArgmax", *_POOLING, Plain("include_batch_in_index", bool))
for _name in ("Dilation2D", "Dilation2DBackpropInput", "Dilation2DBackpropFilter"):
    _op(_name, _STRIDES, Padding(), Spatial("dilations", "rates"))

_LRN = (Plain("depth_radius", int), *(Plain(name, float) for name in ("bias", "alpha", "beta")))
_op("LRN", *_LRN)
_op("LRNGrad", *_LRN, order="dy x y")

_SAMPLING = (Plain("align_corners", bool), Plain("half_pixel_centers", bool))
_op("ResizeBilinear", Operand("size", "Ints"), *_SAMPLING)
_op("ResizeNearestNeighbor", Operand("size", "Ints"), *_SAMPLING)
_op(
    "CropAndResize",
    Operand("crop_size", "Ints"),
    Plain("method", str.lower),
    Plain("extrapolation_value", float),
)
_op(
    "ImageProjectiveTransformV3",
    Operand("output_shape", "Ints", lambda call: call.outputs[0].shape[1:3]),
    Operand("fill_value", "float"),
    Choice("interpolation", str.lower),
    Choice("fill_mode", str.lower),
    kernel="Transform",
)

_MOST, _OVERLAP = Operand("max_output_size", "int"), Operand("iou_threshold", "float")
_SUPPRESSION = (_MOST, _OVERLAP, Operand("score_threshold", "float"))
_op("NonMaxSuppressionV3", *_SUPPRESSION)
_op("NonMaxSuppressionV2", _MOST, _OVERLAP, kernel="NonMaxSuppressionV3")
_op("NonMaxSuppressionV4", *_SUPPRESSION, Plain("pad_to_max_output_size", bool))
_op("NonMaxSuppressionV5", *_SUPPRESSION, Operand("soft_nms_sigma", "float"))

for _name in ("FillEmptyRows", "Reshape", "SegmentMean", "SegmentSum"):
    _op(f"Sparse{_name}")
_op("RFFT", Operand("fft_length", "Ints"))
_op("IRFFT", Operand("fft_length", "Ints"))
_op("MatrixBandPart")
_op("RaggedRange")
_op("RaggedTensorToTensor", Plain("row_partition_types", tuple))
_op("StaticRegexReplace", text("pattern"), text("rewrite"), Plain("replace_global", bool))
_op("StringSplit", Plain("skip_empty", bool))
_op("StringToHashBucketFast", Plain("num_buckets", int))
_op(
    "StringNGrams",
    *map(text, ("separator", "left_pad", "right_pad")),
    Plain("n_gram_widths", ints, "ngram_widths"),
    Plain("pad_width", int, default=0),
    Plain("preserve_short_sequences", bool, default=False),
)
