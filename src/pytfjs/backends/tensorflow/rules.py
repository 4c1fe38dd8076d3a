"""Kernels that differ from their rows in the table of TensorFlow's ops, or that have none."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pytfjs.backends.tensorflow.script import Script, Symbol
from pytfjs.core.dtypes import NUMPY_DTYPES
from pytfjs.core.registry import Attrs, Kernel, find_kernel
from pytfjs.core.shapes import Spec, broadcast_shapes
from pytfjs.kernels.einsum import parse
from pytfjs.kernels.gathering import gather_axes
from pytfjs.kernels.tensorflow_ops import OpCall, as_tensorflow_op
from pytfjs.kernels.tensorflow_ops_fields import NoTensorFlowOp, is_channels_first

_ZERO, _ONE = np.float32(0), np.float32(1)
_INT32 = np.iinfo(np.int32)
# Over this depth TensorFlow's LRN slides one sum along the channels, if beta is 0.5 or 1.
_SLIDING_DEPTH = 384
# By how much a window's sum may exceed the bias before sliding it costs visible precision.
_SLIDING_RANGE = 32
# Otherwise it multiplies by a matrix of depth x depth.
_MAX_BAND_DEPTH = 2048


class Call(NamedTuple):
    """A call of a kernel, with its inputs in one dtype and all its attributes."""

    script: Script
    kernel: Kernel
    inputs: Sequence[Symbol]
    attrs: Attrs
    outputs: Sequence[Spec]

    def row(self, kernel: str = "") -> OpCall:
        """The op that the table gives for this call, or for the same call of another kernel."""
        specs = [x.known_spec for x in self.inputs]
        named = find_kernel(kernel) if kernel else self.kernel
        try:
            with np.errstate(over="ignore"):
                return as_tensorflow_op(named, self.attrs, specs, self.outputs)
        except (OverflowError, ValueError) as error:  # an attribute that does not fit the dtype
            raise NoTensorFlowOp(str(error)) from None

    def as_tabled(self, count: int = 0, **changed: Any) -> list[Symbol]:
        op, places, attrs = self.row()
        inputs = [self.inputs[place] if isinstance(place, int) else place for place in places]
        return self.script.op_with_results(op, inputs, attrs | changed, count or len(self.outputs))

    def changed(self, **attrs: Any) -> Call:
        return self._replace(attrs={**self.attrs, **attrs})

    def require_finite_inputs(self) -> None:
        for x in self.inputs:
            if x.dtype == "float32":
                self.script.require_finite(x, x.rank)


Rule: TypeAlias = Callable[[Call], Symbol | list[Symbol]]
RULES: dict[str, Rule] = {}


def _rule(names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(names.split(), rule))
        return rule

    return register


def _only_if(condition: object, what: str) -> None:
    if not condition:
        raise NoTensorFlowOp(f"TensorFlow has this op only for {what}")


def _to_int32(script: Script, x: Symbol) -> Symbol:
    """TensorFlow leaves undefined what NaN and numbers out of range become."""
    op = script.op
    wide = op("Cast", op("SelectV2", op("IsNan", x), _ZERO, x), DstT="float64")
    low, high = (op("Cast", np.int32(end), DstT="float64") for end in (_INT32.min, _INT32.max))
    return op("Cast", op("ClipByValue", wide, low, high), DstT="int32")


@_rule("Cast")
def _cast(call: Call) -> Symbol:
    (x,), dtype = call.inputs, call.outputs[0].dtype
    _only_if(x.dtype != "complex64" or dtype == "complex64", "real numbers")
    if (x.dtype, dtype) == ("float32", "int32"):
        return _to_int32(call.script, x)
    return call.script.cast(x, dtype)


@_rule("FloorDiv")
def _floor_div(call: Call) -> Symbol | list[Symbol]:
    if call.inputs[0].dtype == "int32":
        return call.as_tabled()
    return _to_int32(call.script, call.script.op("Floor", call.script.op("RealDiv", *call.inputs)))


@_rule("Sign")
def _sign(call: Call) -> Symbol:
    """That of NaN is 0."""
    (x,), op = call.inputs, call.script.op
    return op("Sign", x if x.dtype == "int32" else op("SelectV2", op("IsNan", x), _ZERO, x))


@_rule("Step")
def _step(call: Call) -> Symbol:
    (x,), op = call.inputs, call.script.op
    below = op("SelectV2", op("IsNan", x), x, np.float32(call.attrs["alpha"]))
    return op("SelectV2", op("Greater", x, _ZERO), _ONE, below)


@_rule("Prelu")
def _prelu(call: Call) -> Symbol:
    """Selecting between the two sides is several times slower than adding them."""
    (x, alpha), op = call.inputs, call.script.op
    call.script.require_finite(alpha, alpha.rank)
    return op("AddV2", op("Mul", op("Minimum", x, _ZERO), alpha), op("Relu", x))


@_rule("LogicalXor")
def _logical_xor(call: Call) -> Symbol:
    return call.script.op("NotEqual", *call.inputs)


@_rule("Range")
def _range(call: Call) -> Symbol:
    """TensorFlow counts the elements in float32, and so may give one more or less."""
    op, ((count,), dtype) = call.script.op, call.outputs[0]
    step = call.attrs["step"] if count > 1 else 0
    _only_if(dtype == "float32" or abs(step) <= _INT32.max, "steps that fit int32")
    steps = op("Cast", op("Range", np.int32(0), np.int32(count), np.int32(1)), DstT=dtype)
    start, step = (np.array(value, NUMPY_DTYPES[dtype]) for value in (call.attrs["start"], step))
    return op("AddV2", op("Mul", steps, step), start)


@_rule("FlipLeftRight")
def _flip_left_right(call: Call) -> Symbol:
    return call.script.op("ReverseV2", *call.inputs, np.array([2], np.int32))


@_rule("EluGrad")
def _elu_gradient(call: Call) -> list[Symbol]:
    _only_if(call.inputs[0].shape == call.inputs[1].shape, "inputs of one shape")
    return call.as_tabled()


@_rule("Concat")
def _concat(call: Call) -> Symbol | list[Symbol]:
    return call.as_tabled() if len(call.inputs) > 1 else call.inputs[0]


@_rule("StridedSlice")
def _strided_slice(call: Call) -> list[Symbol]:
    is_forward = min(call.attrs["strides"] or [1]) > 0
    _only_if(
        is_forward or not call.attrs["shrink_axis_mask"], "dropping axes with positive strides"
    )
    return call.as_tabled()


@_rule("Diag")
def _diag(call: Call) -> Symbol:
    _only_if(call.inputs[0].rank, "rank 1 or more")
    return call.script.op("Diag", *call.inputs)


@_rule("ArgMax ArgMin")
def _position(call: Call) -> list[Symbol]:
    call.require_finite_inputs()
    return call.as_tabled(output_type="int32")


@_rule("TopK")
def _top_k(call: Call) -> list[Symbol]:
    _only_if(call.attrs["sorted"] or call.attrs["k"] < call.inputs[0].shape[-1], "sorted results")
    call.require_finite_inputs()
    return call.as_tabled(sorted=True)


@_rule("SearchSorted LowerBound UpperBound")
def _search(call: Call) -> Symbol:
    (sequence, values), script = call.inputs, call.script
    call.require_finite_inputs()
    is_upper = call.kernel.name == "UpperBound" or call.attrs.get("side") == "right"
    rows = sequence.known_spec.size // sequence.shape[-1]
    matrices = [script.reshape(x, (rows, -1)) for x in call.inputs]
    found = script.op("UpperBound" if is_upper else "LowerBound", *matrices)
    return script.reshape(found, values.shape)


@_rule("Unique ListDiff")
def _set_operation(call: Call) -> list[Symbol]:
    _only_if(all(x.rank == 1 for x in call.inputs), "vectors")
    call.require_finite_inputs()
    return call.as_tabled(2)


@_rule("Where")
def _where(call: Call) -> Symbol:
    _only_if(call.inputs[0].rank, "rank 1 or more")
    return call.script.op("Cast", *call.as_tabled(1), DstT="int32")


@_rule("StringSplit")
def _string_split(call: Call) -> list[Symbol]:
    _only_if([x.rank for x in call.inputs] == [1, 0], "a vector and a scalar")
    indices, values, shape = call.as_tabled(3)
    indices, shape = (call.script.op("Cast", x, DstT="int32") for x in (indices, shape))
    return [indices, values, shape]


@_rule("StringToHashBucketFast")
def _hash_bucket(call: Call) -> Symbol:
    return call.script.op("Cast", *call.as_tabled(), DstT="int32")


@_rule("RFFT IRFFT")
def _real_fft(call: Call) -> list[Symbol]:
    length = call.attrs["fft_length"]
    needed = length if call.kernel.name == "RFFT" else length // 2 + 1
    _only_if(call.inputs[0].shape[-1] >= needed, "inputs that need no padding")
    return call.as_tabled()


@_rule("GatherV2")
def _gather(call: Call) -> list[Symbol]:
    x, indices = call.inputs
    axis, batch_dims = gather_axes(x.shape, indices.shape, **call.attrs)
    return call.changed(axis=axis, batch_dims=batch_dims).as_tabled()


@_rule("GatherNd ScatterNd TensorScatterUpdate")
def _indexed(call: Call) -> list[Symbol]:
    indices = call.inputs[call.kernel.input_names.index("indices")]
    _only_if(indices.rank > 1 or call.kernel.name == "GatherNd", "a matrix of indices")
    return call.as_tabled()


@_rule("Bincount DenseBincount")
def _bincount(call: Call) -> list[Symbol]:
    _only_if(not (call.attrs.get("binary_output") and call.inputs[1].known_spec.size), "one mode")
    return call.as_tabled()


@_rule("Einsum")
def _einsum(call: Call) -> list[Symbol]:
    _only_if(len(call.inputs) <= 2, "one or two tensors")
    parsed = parse(call.attrs["equation"], tuple(x.shape for x in call.inputs))
    letters, sizes = "".join(parsed.inputs), [size for x in call.inputs for size in x.shape]
    _only_if(len(set(zip(letters, sizes, strict=True))) == len(set(letters)), "equal sizes")
    _only_if(letters.isascii() and len(set(letters)) <= 6, "six plain letters")
    return call.as_tabled(equation=f"{','.join(parsed.inputs)}->{parsed.output}")


@_rule("BatchMatMul")
def _matmul(call: Call) -> Symbol | list[Symbol]:
    (a, b), script = call.inputs, call.script
    transposes = {side: bool(call.attrs[side]) for side in ("transpose_a", "transpose_b")}
    if a.rank == b.rank == 2:
        return script.op("MatMul", a, b, **transposes)
    _only_if(a.dtype != "complex64" or not any(transposes.values()), "conjugate transposes")
    return call.as_tabled()


@_rule("FusedBatchNorm")
def _batch_norm(call: Call) -> Symbol:
    """TensorFlow's own op takes only one number for each channel of an image."""
    (x, mean, variance, offset, scale), op = call.inputs, call.script.op
    deviation = op("Sqrt", op("AddV2", variance, np.float32(call.attrs["variance_epsilon"])))
    factor = op("RealDiv", scale, deviation)
    factor.spec = Spec(broadcast_shapes(scale.shape, variance.shape), "float32")
    return op("AddV2", op("Mul", op("Sub", x, mean), factor), offset)


@_rule("Softmax LogSoftmax")
def _softmax(call: Call) -> list[Symbol]:
    _only_if(call.inputs[0].rank, "rank 1 or more")
    return call.as_tabled()


@_rule("DepthToSpace")
def _depth_to_space(call: Call) -> list[Symbol]:
    _only_if(not is_channels_first(call.attrs), "channels last")
    return call.as_tabled()


def _window_attrs(call: Call, kernel: str = "", taps: Sequence[int] = ()) -> dict[str, Any]:
    _only_if(not is_channels_first(call.attrs), "channels last")
    attrs = call.row(kernel).attrs
    if len(attrs["strides"]) == 5 and attrs["padding"] == "SAME":
        # In 3-D, TensorFlow pads by a negative amount where windows leave gaps, and so shifts them.
        pairs = zip(attrs["strides"][1:-1], taps or attrs["ksize"][1:-1], strict=True)
        _only_if(all(stride <= size for stride, size in pairs), "windows without gaps")
    return attrs


@_rule(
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
    _only_if(image[-1] == filter[-2], "one group of channels")
    _only_if(name == "Conv2D" or max(attrs["dilations"]) == 1, "undilated filters")
    sizes = attrs.get("explicit_paddings", ())
    _only_if(not any(sizes[:2] + sizes[-2:]), "padding around the image")
    if name.startswith("Depthwise"):
        _only_if(attrs["strides"][1] == attrs["strides"][2], "equal strides")
    return call.as_tabled()


@_rule("AvgPool AvgPool3D")
def _average_pool(call: Call) -> Symbol:
    return call.script.op(call.kernel.name, *call.inputs, **_window_attrs(call))


@_rule("MaxPool MaxPool3D Dilation2D")
def _largest_in_window(call: Call) -> list[Symbol]:
    """TensorFlow skips NaN here, and starts from the least finite number."""
    _window_attrs(call)
    call.require_finite_inputs()
    return call.as_tabled()


@_rule("MaxPoolWithArgmax")
def _max_pool_with_argmax(call: Call) -> list[Symbol]:
    call.require_finite_inputs()
    values, places = call.as_tabled()
    return [values, call.script.op("Cast", places, DstT="int32")]


@_rule("AvgPoolGrad AvgPool3DGrad")
def _average_pool_gradient(call: Call) -> Symbol:
    (dy, x), name = call.inputs, call.kernel.name
    attrs = _window_attrs(call, name.removesuffix("Grad"))
    return call.script.op(name, np.array(x.shape, np.int32), dy, **attrs)


@_rule("MaxPoolGrad")
def _max_pool_gradient(call: Call) -> Symbol:
    dy, x, y = call.inputs
    _only_if(y.shape == dy.shape, "the pool's own result")
    call.script.require_finite(x, x.rank)
    return call.script.op("MaxPoolGrad", x, y, dy, **_window_attrs(call, "MaxPool"))


def _sampling(call: Call) -> dict[str, bool]:
    modes = {name: bool(call.attrs[name]) for name in ("align_corners", "half_pixel_centers")}
    _only_if(not all(modes.values()), "one way of placing pixels")
    return modes


@_rule("ResizeBilinear ResizeNearestNeighbor")
def _resize(call: Call) -> list[Symbol]:
    return call.as_tabled(**_sampling(call))


@_rule("ResizeBilinearGrad ResizeNearestNeighborGrad")
def _resize_gradient(call: Call) -> Symbol:
    (images, dy), name = call.inputs, call.kernel.name
    original = images if "Bilinear" in name else np.array(images.shape[1:3], np.int32)
    return call.script.op(name, dy, original, **_sampling(call))


@_rule("CropAndResize")
def _crop_and_resize(call: Call) -> list[Symbol]:
    call.script.require_finite(call.inputs[1], rank=2)
    return call.as_tabled()


@_rule("LRN LRNGrad LRNBackward")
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
        _only_if(attrs["bias"] > 0, "a positive bias")
        # This scale makes just those squares overflow that a sliding sum would not recover from.
        window = abs(attrs["alpha"]) * (2 * attrs["depth_radius"] + 1)
        scale = (window / attrs["bias"] / _SLIDING_RANGE * float(np.finfo(np.float32).max)) ** 0.5
        peak = script.op("Max", script.op("Abs", x), np.arange(4, dtype=np.int32))
        script.require_finite(script.op("Square", script.op("Mul", peak, np.float32(scale))), 0)
    else:
        _only_if(depth <= _MAX_BAND_DEPTH, "few channels")
    return script.op("LRN", x, **attrs)
