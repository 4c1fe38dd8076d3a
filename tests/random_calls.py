"""Random calls of each kernel: shapes, dtypes, attributes, ties, NaN and infinities."""

import zlib

import numpy as np

import pytfjs as tf

# For each kernel, a function from a `Draw` and its name to the inputs and the attributes.
CALLS = {}
EDGES = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 0.5, 2.5, 1e-20, 3e9, -3e9, 1e30, -1e30]
REAL, ANY = ("float32", "int32"), ("float32", "int32", "bool", "complex64")


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def ints(self, count, low, high):
        return [self.int(low, high) for _ in range(count)]

    def of(self, *options):
        return options[self.int(0, len(options) - 1)]

    def flags(self, names):
        return {name: self.of(False, True) for name in names.split()}

    def shape(self, least=0, most=4):
        return self.ints(self.int(least, most), 1, 5)

    def floats(self, shape):
        return self.rng.standard_normal(shape).astype(np.float32)

    def indices(self, shape, size):
        """Now and then, one is out of range."""
        spare = self.of(0, 0, 0, 0, 1)
        return self.rng.integers(-spare, size + spare, shape).astype(np.int32)

    def array(self, shape, *dtypes, edges=EDGES[:4]):
        dtype = self.of(*dtypes or ["float32"])
        values = np.array(self.floats(shape) * 3)
        if dtype == "complex64":
            return np.asarray(values + 1j * self.floats(shape), dtype)
        if dtype != "float32":
            return np.asarray(values > 0 if dtype == "bool" else values, dtype)
        kind = self.of("smooth", "ties", "edges")
        if kind == "edges" and edges:
            chosen = self.rng.choice(np.float32(edges), shape)
            return np.asarray(np.where(self.rng.random(shape) < 0.3, chosen, values))
        return np.asarray(values.round()) if kind == "ties" else values

    def broadcasting_to(self, shape):
        return [self.of(size, size, 1) for size in shape[self.int(0, len(shape)) :]]

    def window(self, rank):
        return {"strides": self.ints(rank, 1, 3), "pad": self.of("same", "valid")}


def calls(names):
    def register(function):
        CALLS.update(dict.fromkeys(names.split(), function))

    return register


def call_of(name, seed):
    """The inputs and the attributes."""
    return CALLS[name](Draw([zlib.crc32(name.encode()), seed]), name)


def on_cpu(name, inputs, attrs):
    tf.set_backend("cpu")
    return tf.run_kernel(name, inputs, attrs).numpy()


@calls("""Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Exp Expm1 Floor Identity
    IsFinite IsInf IsNan Log Log1p Neg OnesLike Reciprocal Relu Relu6 Round Rsqrt Selu Sigmoid Sign
    Sin Sinh Softplus Sqrt Square StopGradient Tan Tanh ZerosLike LeakyRelu Step
    ClipByValue Cast""")
def _(draw, name):
    attrs = {
        "LeakyRelu": {"alpha": draw.of(0.2, 3, -1)},
        "Step": {"alpha": draw.of(0, 0.5)},
        "ClipByValue": {"clip_value_min": draw.of(-1, -np.inf), "clip_value_max": draw.of(2, 0.5)},
        "Cast": {"dtype": draw.of("int32", *ANY)},
    }
    x = draw.array(draw.shape(), "float32", "float32", "float32", *ANY, edges=EDGES)
    return [x], attrs.get(name, {})


@calls("""Add Atan2 EluGrad Equal FloorDiv Greater GreaterEqual Less LessEqual Maximum Minimum Mod
    Multiply NotEqual Pow Prelu RealDiv SquaredDifference Sub""")
def _(draw, name):
    shape = draw.shape(0, 5)
    shapes = [draw.of(shape, draw.broadcasting_to(shape)) for _ in "ab"]
    return [draw.array(sizes, "float32", *REAL, edges=EDGES) for sizes in shapes], {}


@calls("LogicalAnd LogicalOr LogicalXor BitwiseAnd")
def _(draw, name):
    shape, dtype = draw.shape(), "int32" if name == "BitwiseAnd" else "bool"
    return [draw.array(shape, dtype), draw.array(draw.broadcasting_to(shape), dtype)], {}


@calls("LogicalNot Where")
def _(draw, name):
    return [draw.array(draw.shape(), "bool")], {}


@calls("Select")
def _(draw, name):
    shape = draw.shape()
    sides = [draw.array(draw.broadcasting_to(shape), *REAL, "bool") for _ in "te"]
    return [draw.array(draw.broadcasting_to(shape), "bool"), *sides], {}


@calls("AddN Concat Pack Complex")
def _(draw, name):
    shape, dtype = draw.shape(1), draw.of(*REAL)
    count = 2 if name == "Complex" else draw.int(1, 4)
    attrs = {"axis": draw.int(-len(shape), len(shape) - 1)} if name in ("Concat", "Pack") else {}
    return [draw.array(shape, dtype) for _ in range(count)], attrs


@calls("ComplexAbs FFT IFFT Imag Real RFFT IRFFT")
def _(draw, name):
    x = draw.array(draw.shape(1), "float32" if name == "RFFT" else "complex64", edges=())
    return [x], {"fft_length": draw.int(1, 6)} if "RFFT" in name else {}


@calls("Fill LinSpace Range")
def _(draw, name):
    dtype = draw.of(*REAL)
    if name == "Fill":
        return [], {"shape": draw.shape(), "value": draw.of(0, 2.5, -1), "dtype": draw.of(*ANY)}
    ends = {"start": draw.int(-3, 1), "stop": draw.int(2, 9)}
    if name == "LinSpace":
        return [], {**ends, "num": draw.int(1, 9)}
    return [], {**ends, "step": draw.of(1, 3) if dtype == "int32" else 0.1, "dtype": dtype}


@calls("OneHot")
def _(draw, name):
    attrs = {"depth": draw.int(1, 4), "on_value": draw.of(1, 2.5), "off_value": draw.of(0, -1)}
    return [draw.indices(draw.shape(), 4)], {**attrs, "dtype": draw.of(*REAL, "bool")}


@calls("All Any Max Mean Min Prod Sum")
def _(draw, name):
    shape = draw.shape(0, 5)
    axes = [axis - draw.of(0, len(shape)) for axis in range(len(shape)) if draw.of(0, 1)]
    x = draw.array(shape, *(["bool"] if name in ("All", "Any") else ["float32", *REAL, "bool"]))
    axis = {"reduction_indices" if name == "Max" else "axis": draw.of(axes, axes, None)}
    return [x], axis | draw.flags("keep_dims")


@calls("ArgMax ArgMin Cumprod Cumsum LogSoftmax Softmax Unpack ExpandDims")
def _(draw, name):
    shape = draw.shape(1)
    axis = draw.of(-1, draw.int(-len(shape), len(shape) - 1))
    attrs = {"dim" if name in ("Softmax", "ExpandDims") else "axis": axis}
    flags = draw.flags("exclusive reverse") if name.startswith("Cum") else {}
    return [draw.array(shape, "float32", *REAL)], attrs | flags


@calls("TopK")
def _(draw, name):
    shape = [*draw.shape(0, 2), draw.int(1, 30)]
    return [draw.array(shape, *REAL)], {"k": draw.int(1, shape[-1]), **draw.flags("sorted")}


@calls("Unique ListDiff")
def _(draw, name):
    dtype = draw.of(*REAL)
    return [draw.array([draw.int(1, 20)], dtype) for _ in range(1 + (name == "ListDiff"))], {}


@calls("SearchSorted LowerBound UpperBound")
def _(draw, name):
    batch = draw.shape(0, 2)
    sequence = np.sort(draw.array([*batch, draw.int(1, 9)], *REAL, edges=EDGES[1:4]))
    attrs = {"side": draw.of("left", "right")} if name == "SearchSorted" else {}
    return [sequence, draw.array([*batch, 4], *REAL)], attrs


@calls("BroadcastArgs")
def _(draw, name):
    shape = draw.shape(1)
    return [np.int32(shape), np.int32(draw.of(draw.broadcasting_to(shape), draw.shape(1)))], {}


@calls("BroadcastTo Diag MirrorPad PadV2 Reshape Reverse Slice SplitV StridedSlice Tile Transpose")
def _(draw, name):
    shape = draw.shape(1, 2 if name == "Diag" else 4)
    rank, axis = len(shape), draw.int(-len(shape), len(shape) - 1)
    paddings = [draw.ints(2, 0, size - 1) for size in shape]
    masks = ("begin", "end", "new_axis", "shrink_axis")
    attrs = {
        "BroadcastTo": {"shape": [2, *(3 if size == 1 else size for size in shape)]},
        "Diag": {},
        "MirrorPad": {"paddings": paddings, "mode": draw.of("reflect", "symmetric")},
        "PadV2": {"paddings": paddings, "constant_value": draw.of(0, 1.5, -7)},
        "Reshape": {"shape": shape[::-1]},
        "Reverse": {"dims": draw.of(None, [axis])},
        "Slice": {"begin": [pair[0] for pair in paddings], "size": [draw.of(1, -1) for _ in shape]},
        "SplitV": {"num_or_size_splits": draw.of(shape[axis], [1, -1]), "axis": axis},
        "StridedSlice": {
            "begin": draw.ints(rank, -2, 1),
            "end": draw.ints(rank, -1, 6),
            "strides": [draw.of(1, 1, 2, -1) for _ in shape],
            "ellipsis_mask": draw.of(0, 0, 1, 2),
            **{f"{mask}_mask": draw.of(0, draw.int(0, 2**rank - 1)) for mask in masks},
        },
        "Tile": {"reps": draw.ints(rank, 1, 3)},
        "Transpose": {"perm": draw.rng.permutation(rank).tolist()},
    }
    return [draw.array(shape, *ANY)], attrs[name]


@calls("SpaceToBatchND BatchToSpaceND DepthToSpace")
def _(draw, name):
    block, edges = draw.ints(2, 1, 3), [draw.of([0, 0], [1, 1], [0, 2]) for _ in "hw"]
    if name == "DepthToSpace":
        return [draw.array([*draw.shape(3, 3), 36], *ANY)], {"block_size": draw.of(2, 3)}
    if name == "BatchToSpaceND":
        x = draw.array([2 * block[0] * block[1], 3, 4, 2], *REAL)
        return [x], {"block_shape": block, "crops": edges}
    sizes = [6 - sum(pair) for pair in edges]
    return [draw.array([2, *sizes, 3], *REAL)], {"block_shape": block, "paddings": edges}


@calls("MatrixBandPart")
def _(draw, name):
    return [draw.array(draw.shape(2), *ANY), *np.int32(draw.ints(2, -1, 3))], {}


@calls("GatherV2")
def _(draw, name):
    shape = draw.shape(1)
    axis = draw.int(0, len(shape) - 1)
    batch = draw.int(0, axis)
    indices = draw.indices(shape[:batch] + draw.shape(0, 2), shape[axis])
    attrs = {"axis": axis - draw.of(0, len(shape)), "batch_dims": batch}
    return [draw.array(shape, *ANY), indices], attrs


@calls("GatherNd ScatterNd TensorScatterUpdate SparseToDense")
def _(draw, name):
    shape, dtype, batch = draw.shape(1, 3), draw.of(*ANY), draw.shape(0, 2)
    depth = len(shape) if name == "SparseToDense" else draw.int(1, len(shape))
    batch = [*batch, 2][:1] if name == "SparseToDense" else batch
    x, indices = draw.array(shape, dtype), draw.indices([*batch, depth], min(shape))
    updates = draw.array(batch + shape[depth:], dtype)
    return {
        "GatherNd": ([x, indices], {}),
        "ScatterNd": ([indices, updates], {"shape": shape}),
        "TensorScatterUpdate": ([x, indices, updates], {}),
        "SparseToDense": ([indices, updates, draw.array([], dtype)], {"output_shape": shape}),
    }[name]


@calls("UnsortedSegmentSum")
def _(draw, name):
    shape = draw.shape(1)
    ids = draw.indices(shape[: draw.int(1, len(shape))], 3)
    return [draw.array(shape, *REAL), ids], {"num_segments": 3}


@calls("Bincount DenseBincount")
def _(draw, name):
    shape = draw.shape(1, 1 if name == "Bincount" else 2)
    attrs = {"size": draw.int(1, 5), **draw.flags("" if name == "Bincount" else "binary_output")}
    return [draw.indices(shape, 4), draw.array(draw.of(shape, [0]), *REAL)], attrs


@calls("StringSplit StringToHashBucketFast")
def _(draw, name):
    pieces = [b"a", b" ", b",", b"\xff", b"\0", b"a word of more than 24 bytes"]
    texts = [b"".join(draw.of(*pieces) for _ in range(draw.int(0, 9))) for _ in range(4)]
    if name == "StringSplit":
        return [np.array(texts, object), draw.of(" ", " ,", "")], draw.flags("skip_empty")
    return [np.array(texts, object)], {"num_buckets": draw.of(7, 2**31)}


def epilogue(draw, channels):
    activation = draw.of("linear", "relu", "relu6", "elu", "sigmoid", "prelu", "leakyrelu")
    inputs = [draw.floats(draw.of([channels], [channels], [])) for _ in ("bias", "slopes")]
    return inputs, {"activation": activation}


@calls("BatchMatMul _FusedMatMul")
def _(draw, name):
    (rows, depth, columns), batch = draw.ints(3, 1, 9), draw.of([], draw.shape(1, 2))
    flags, dtypes = draw.flags("transpose_a transpose_b"), ["float32"] * 4 + ["int32", "complex64"]
    a = [*batch, *[rows, depth][:: -1 if flags["transpose_a"] else 1]]
    b = [*draw.broadcasting_to(batch), *[depth, columns][:: -1 if flags["transpose_b"] else 1]]
    if name == "BatchMatMul":
        return [draw.array(shape, *dtypes, edges=()) for shape in (a, b)], flags
    more, attrs = epilogue(draw, columns)
    return [draw.array(a), draw.floats(b), *more], flags | attrs


@calls("Einsum")
def _(draw, name):
    equation = draw.of(
        "ij,jk->ik", "bij,bjk->kbi", "ii->i", "ijk->j", "i,j", "...i,i->...", "i,i,i"
    )
    sizes = dict(zip("bijk.", draw.ints(5, 1, 4), strict=True))
    terms = equation.replace("...", ".").split("->")[0].split(",")
    tensors = [draw.array([sizes[c] for c in term], *REAL, edges=()) for term in terms]
    return tensors, {"equation": equation}


@calls("FusedBatchNorm")
def _(draw, name):
    shape = draw.shape(1)
    mean, variance, offset, scale = (draw.floats(draw.broadcasting_to(shape)) for _ in range(4))
    return [draw.array(shape), mean, abs(variance), offset, scale], {}


@calls("LRN LRNBackward LRNGrad")
def _(draw, name):
    shape = [*draw.shape(2, 3), draw.of(1, 3, 17, 400)]
    attrs = {"depth_radius": draw.of(0, 2, 5, 30), "bias": draw.of(1, 2)}
    attrs |= {"alpha": draw.of(1, 1e-4), "beta": draw.of(0.5, 0.75, 1, 1.3)}
    x = draw.array(shape, edges=draw.of([np.nan, 1e30], [1e4, 0] if name == "LRN" else [0]))
    others = {"LRN": 0, "LRNBackward": 1, "LRNGrad": 2}[name]
    return [x, *(draw.floats(shape) for _ in range(others))], attrs


@calls("""Conv2D Conv2DBackpropFilter Conv2DBackpropInput Conv3D Conv3DBackpropFilterV2
    Conv3DBackpropInputV2 DepthwiseConv2dNative DepthwiseConv2dNativeBackpropFilter
    DepthwiseConv2dNativeBackpropInput FusedConv2D FusedDepthwiseConv2D""")
def _(draw, name):
    rank, is_depthwise = 3 if "3D" in name else 2, "Depthwise" in name
    channels, outputs = draw.ints(2, 1, 4)
    x = draw.floats([draw.int(1, 2), *draw.ints(rank, 5, 8), channels])
    filter = draw.floats([*draw.ints(rank, 1, 3), channels, outputs])
    attrs = draw.window(rank) | {"dilations": draw.of(1, 1, 1, 2)}
    if is_depthwise:
        attrs["strides"] = draw.of(1, 2, attrs["strides"])
    if rank == 2:
        pairs = [[0, 0], draw.ints(2, 0, 3), draw.ints(2, 0, 3), [0, 0]]
        attrs["pad"] = draw.of("same", "valid", 1, pairs)
    if name.startswith("Fused"):
        more, activation = epilogue(draw, outputs * channels if is_depthwise else outputs)
        return [draw.array(x.shape, edges=[np.nan]), filter, *more], attrs | activation
    if "Backprop" not in name:
        return [x, filter], attrs
    dy = draw.floats(on_cpu(name.split("Backprop")[0], [x, filter], attrs).shape)
    if "Input" in name:
        return [dy, filter], {**attrs, "input_shape": x.shape}
    return [x, dy], {**attrs, "filter_shape": filter.shape}


@calls(
    "AvgPool AvgPool3D AvgPool3DGrad AvgPoolGrad MaxPool MaxPool3D MaxPoolGrad MaxPoolWithArgmax"
)
def _(draw, name):
    rank = 3 if "3D" in name else 2
    x = draw.array([draw.int(1, 2), *draw.ints(rank, 3, 7), draw.int(1, 4)])
    attrs = {**draw.window(rank), "filter_size": draw.ints(rank, 1, 3)}
    if not name.endswith("Grad"):
        return [x], attrs | draw.flags("include_batch_in_index" if "Argmax" in name else "")
    y = on_cpu(name.removesuffix("Grad"), [x], attrs)
    dy = draw.floats(y.shape)
    return [dy, x, y] if name == "MaxPoolGrad" else [dy, x], attrs


@calls("Dilation2D")
def _(draw, name):
    x, filter = draw.array([2, *draw.ints(2, 5, 8), 3]), draw.array([*draw.ints(2, 1, 3), 3])
    return [x, filter], {**draw.window(2), "dilations": draw.ints(2, 1, 2)}


@calls("""FlipLeftRight ResizeBilinear ResizeBilinearGrad ResizeNearestNeighbor
    ResizeNearestNeighborGrad""")
def _(draw, name):
    images, size = draw.array([2, *draw.ints(2, 1, 9), 3], *REAL, edges=()), draw.ints(2, 1, 12)
    attrs = {"size": size, **draw.of({}, {"align_corners": True}, {"half_pixel_centers": True})}
    if name.endswith("Grad"):
        return [images, draw.floats([2, *size, 3])], attrs
    return [images], {} if name == "FlipLeftRight" else attrs


@calls("CropAndResize")
def _(draw, name):
    boxes = draw.floats([3, 4]) * np.float32(0.4) + np.float32(0.5)
    attrs = {"crop_size": draw.ints(2, 1, 5), "method": draw.of("bilinear", "nearest")}
    inputs = [draw.array([2, *draw.ints(2, 1, 7), 3], *REAL, edges=()), boxes, draw.indices([3], 2)]
    return inputs, {**attrs, "extrapolation_value": draw.of(0, 7.5)}
