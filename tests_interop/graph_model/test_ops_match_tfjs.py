"""Each graph op gives what TF.js gives. Control flow, lists and tables are tested in tests/."""

import numpy as np
import pytest
from graph_support import Graph, floats
from support import normal

A, B = normal(2, 3), normal(2, 3, seed=1)
UNIT, BIG = np.abs(A) / 4, np.abs(A) + 1
INTS, FLAGS = np.array([[-7, 2, 5], [4, -3, 9]]), A > 0
IMAGE, FILTER, BIAS = normal(2, 6, 7, 4), normal(3, 2, 4, 4), normal(4)
VOLUME = normal(1, 4, 5, 4, 2)
BOXES = floats([0, 0, 1, 1], [0, 0.1, 1, 1], [0.5, 0.5, 0.9, 0.8])
WORDS = np.array(["ab c", "d  e"])
SAME = {"strides": [1, 2, 1, 1], "padding": "SAME"}
CONV = {**SAME, "dilations": [1, 1, 1, 1]}
POOL_3D = {"ksize": [1, 2, 2, 2, 1], "strides": [1, 1, 2, 1, 1], "padding": "SAME"}
CASES = {}


def case(ops, *inputs, results=1, **attrs):
    for op in ops.split():
        CASES[f"{op}-{len(CASES)}"] = op, inputs, results, attrs


case("Abs Asinh Atan Ceil Cos Cosh Elu Erf Exp Expm1 Floor IsFinite IsInf IsNan Neg Reciprocal", A)
case("Relu Relu6 Round Selu Sigmoid Sign Sin Sinh Softplus Square Tan Tanh Softmax LogSoftmax", A)
case("Identity Snapshot StopGradient OnesLike ZerosLike Shape Size Rank LeakyRelu", A)
case("Acos Asin Atanh Log Log1p Rsqrt Sqrt", UNIT)
case("Acosh", BIG)
case("Add AddV2 AddN Sub Mul Div RealDiv FloorDiv Mod FloorMod Maximum Minimum Atan2 Prelu", A, B)
case("SquaredDifference Equal NotEqual Less LessEqual Greater GreaterEqual", A, B)
case("Div FloorDiv FloorMod Mod", INTS, [2, -3, 4] * np.ones((2, 1), int))
case("Pow", BIG, B)
case("DivNoNan", A, B * FLAGS)
case("BiasAdd", IMAGE, BIAS)
case("LogicalAnd LogicalOr", FLAGS, B > 0)
case("LogicalNot Where", FLAGS)
case("Select SelectV2", FLAGS, A, B)
case("ClipByValue", A, -0.5, 0.5)
case("FakeQuantWithMinMaxVars", A, -0.5, 0.5)
case("Cast", A * 3, DstT="DT_INT64")
case("IdentityN", A, INTS, results=2)

case("Fill", [2, 1], 3, T="DT_INT32")
case("Zeros Ones", [2, 1], T="DT_FLOAT")
case("LinSpace", 1.0, 2.0, 5)
case("Range", 1, 8, 3, Tidx="DT_INT32")
case("OneHot", [2, -1, 0], 3, 2.0, -1.0, T="DT_FLOAT")

case("Max Min Mean Sum Prod EuclideanNorm", IMAGE, [1, -1], keep_dims=True)
case("Sum", A, np.zeros(0, int))
case("All Any", FLAGS, 1)
case("ArgMax ArgMin", A, -1)
case("Cumsum Cumprod", A, 1, exclusive=True, reverse=True)
case("Bincount", [1, 1, 3], 4, floats(0.5, 2, 3))
case("DenseBincount", [[1, 1], [0, 2]], 3, floats(), binary_output=True)
case("TopKV2", A, 2, results=2, sorted=True)
case("LowerBound UpperBound", floats([1, 2, 2, 3]), floats([2, 0, 5]))
case("Unique", [3, 1, 3, 2], results=2)
case("UniqueV2", [[1, 2, 1], [3, 4, 3]], [1], results=2)
case("ListDiff", [1, 2, 3, 4], [3, 1], results=2)

case("Reshape", A, [-1, 2])
case("EnsureShape", A, [2, 3])
case("ExpandDims", A, -1)
case("Squeeze", normal(1, 2, 1), squeeze_dims=[2])
case("Squeeze", normal(1, 2, 1), squeeze_dims=[])
case("Transpose", IMAGE, [2, 0, 3, 1])
case("BroadcastTo", A, [2, 2, 3])
case("BroadcastArgs", [2, 1], [3])
case("Pad", A, [[1, 0], [2, 1]])
case("PadV2", A, [[1, 0], [2, 1]], 7.0)
case("MirrorPad", A, [[1, 0], [2, 1]], mode="REFLECT")
case("SpaceToBatchND", IMAGE, [2, 2], [[0, 0], [1, 0]])
case("BatchToSpaceND", normal(4, 2, 2, 1), [2, 2], [[0, 1], [1, 0]])
case("DepthToSpace", IMAGE, block_size=2, data_format="NHWC")
case("ConcatV2", A, B, 1, N=2)
case("ConcatV2", WORDS, np.array([b"", b"\xc3\xa9"]), 0, N=2)
case("Concat", 1, A, B, N=2)
case("Pack", A, B[None], axis=1)
case("Unpack", A, results=3, axis=1)
case("Split", 1, A, results=3, num_split=3)
case("SplitV", A, [1, -1], 1, results=2)
case("Tile", A, [2, 1])
case("Reverse", A, [False, True])
case("ReverseV2", A, [0])
case("Slice", A, [1, 1], [1, -1])
case("StridedSlice", IMAGE, [1, 0, 5], [2, 0, 0], [1, 1, -2], end_mask=2)
case("Gather", A, [1, 1, 0])
case("GatherV2", A, [[2], [0]], 1, batch_dims=1)
case("GatherNd", A, [[1, 2], [0, 0]])
case("ScatterNd", [[1], [3]], A, [4, 3])
case("TensorScatterUpdate", A, [[1, 2]], floats(9))
case("SparseToDense", [[1, 2]], [2, 3], floats(9), 1.0)

case("MatMul", A, B, transpose_b=True)
case("BatchMatMul BatchMatMulV2", normal(2, 3, 4), normal(2, 3, 2), adj_x=True)
case("_FusedMatMul", A, normal(3, 4), BIAS, fused_ops=["BiasAdd", "Elu"], num_args=1)
case("Einsum", A, B, equation="ij,kj->ki", N=2)
case("MatrixBandPart", IMAGE, 1, 1)
case("Conv1D", normal(2, 6, 3), normal(2, 3, 4), stride=2, padding="SAME")
case("Conv2D DepthwiseConv2d DepthwiseConv2dNative", IMAGE, FILTER, **CONV)
case("Conv2D", IMAGE, FILTER, strides=[1] * 4, padding="VALID", dilations=[1, 2, 3, 1])
case(
    "Conv2D",
    IMAGE,
    FILTER,
    **CONV | {"padding": "EXPLICIT"},
    explicit_paddings=[0, 0, 2, 1, 0, 3, 0, 0],
)
case("_FusedConv2D", IMAGE, FILTER, BIAS, -BIAS, fused_ops=["BiasAdd", "Prelu"], num_args=2, **CONV)
case("_FusedConv2D", IMAGE, FILTER, BIAS, fused_ops=["BiasAdd", "LeakyRelu"], num_args=1, **CONV)
case("FusedDepthwiseConv2dNative", IMAGE, FILTER, fused_ops=["NoOp", "Relu6"], num_args=0, **CONV)
case("Conv2DBackpropInput", [2, 12, 7, 4], FILTER, IMAGE, **SAME)
case(
    "Conv3D",
    VOLUME,
    normal(2, 2, 2, 2, 3),
    strides=[1, 1, 2, 1, 1],
    padding="SAME",
    dilations=[1] * 5,
    data_format="NDHWC",
)
case("Dilation2D", IMAGE, normal(2, 2, 4), rates=[1, 1, 1, 1], **SAME)
case("AvgPool MaxPool", IMAGE, ksize=[1, 3, 2, 1], **SAME)
case("MaxPoolWithArgmax", IMAGE, results=2, ksize=[1, 3, 2, 1], include_batch_in_index=True, **SAME)
case("AvgPool3D MaxPool3D", VOLUME, **POOL_3D)
case("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", IMAGE, BIAS, -BIAS, BIAS * 2, BIAS**2)
case("LRN", IMAGE, depth_radius=1, bias=2.0, alpha=0.5, beta=0.75)

case("ResizeBilinear ResizeNearestNeighbor", IMAGE, [9, 4], half_pixel_centers=True)
case("ResizeBilinear ResizeNearestNeighbor", IMAGE, [9, 4], align_corners=True)
case("CropAndResize", IMAGE, BOXES, [0, 1, 1], [2, 3], method="bilinear", extrapolation_value=1.0)
case(
    "ImageProjectiveTransformV3",
    *(IMAGE[:1], floats([1, 0.2, 0.3, 0, 1, 1.4, 0, 0]), [5, 6], 0.0),
    interpolation="BILINEAR",
    fill_mode="REFLECT",
)
SUPPRESSION = (BOXES, floats(0.5, 0.9, 0.7), 3, 0.5)
case("NonMaxSuppressionV2", *SUPPRESSION)
case("NonMaxSuppressionV3", *SUPPRESSION, 0.8)
case("NonMaxSuppressionV4", *SUPPRESSION, 0.0, results=2, pad_to_max_output_size=True)
case("NonMaxSuppressionV5", *SUPPRESSION, 0.0, 0.5, results=2)

case("SparseFillEmptyRows", [[0, 1], [2, 0]], floats(5, 6), [3, 2], 1.0, results=4)
case("SparseReshape", [[0, 1], [2, 0]], [3, 2], [2, -1], results=2)
case("SparseSegmentMean SparseSegmentSum", A, [0, 1, 1], [0, 0, 2])
case("StaticRegexReplace", WORDS, pattern=" +", rewrite="_", replace_global=True)
case("StringSplit", WORDS, np.array(" "), results=3, skip_empty=True)
case("StringToHashBucketFast", WORDS, num_buckets=1000)
case(
    "StringNGrams",
    *(WORDS, [0, 2]),
    results=2,
    separator="|",
    ngram_widths=[2],
    left_pad="<",
    right_pad=">",
    pad_width=1,
    preserve_short_sequences=False,
)


def one_op(op, inputs, results, attrs):
    graph = Graph()
    node = graph.node(op, *inputs, **attrs)
    return graph.load(*[graph.Identity(f"{node}:{number}") for number in range(results)])


def spectra():
    graph = Graph()
    z = graph.Complex(normal(2, 8), normal(2, 8, seed=1))
    half = graph.RFFT(normal(2, 8), [8])
    parts = graph.Real(graph.FFT(z)), graph.Imag(graph.IFFT(z)), graph.ComplexAbs(half)
    return graph.load(*parts, graph.IRFFT(half, [8]))


@pytest.fixture(scope="module")
def outcomes(run_in_tfjs, tmp_path_factory):
    root = tmp_path_factory.mktemp("ops")
    models = {name: one_op(*parts) for name, parts in CASES.items()} | {"spectra": spectra()}
    for name, model in models.items():
        model.save(root / name)
    return run_in_tfjs({root / name: [[]] for name in models}), root, models


@pytest.mark.parametrize("name", [*CASES, "spectra"])
def test_an_op_gives_what_tfjs_gives(name, outcomes):
    tfjs, root, models = outcomes
    tfjs.assert_equal(root / name, [models[name].predict([])])
