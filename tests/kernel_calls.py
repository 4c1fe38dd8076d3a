"""A call of each of TF.js's 178 kernels, with all the inputs and attributes that TF.js names."""

from typing import NamedTuple

import numpy as np
from support import normal


class Call(NamedTuple):
    inputs: dict
    shape: tuple  # of the first result
    attrs: dict


CALLS = {}


def add(names, inputs, shape, /, **attrs):
    CALLS.update(dict.fromkeys(names.split(), Call(inputs, shape, attrs)))


def distinct(*shape):
    """Values so far apart, and from zero, that a small step changes no order and no sign."""
    ranks = normal(*shape).ravel().argsort().reshape(shape)
    return np.float32(ranks - ranks.size // 2 + 0.5) / 8


def ints(*values):
    return np.int32(values)


X = np.float32([[0.31, -1.32, 2.25], [-0.63, 1.94, 0.57]])
Y = np.float32([1.27, -0.85, 0.74])
IMAGE, VOLUME = distinct(1, 3, 3, 2), distinct(1, 2, 3, 2, 2)
TEXTS = np.array([b"a b", b"c"], object)

add("Abs Asinh Atan Ceil Cos Cosh Elu Erf Exp Expm1 Floor Identity Neg", {"x": X}, (2, 3))
add("Reciprocal Relu Relu6 Round Selu Sigmoid Sign Sin Sinh Softplus Square", {"x": X}, (2, 3))
add("IsFinite IsInf IsNan OnesLike Tanh ZerosLike", {"x": X}, (2, 3))
add("Acosh Log Log1p Rsqrt Sqrt", {"x": abs(X) + 1}, (2, 3))
add("Acos Asin Atanh Tan", {"x": X / 4}, (2, 3))
add("LeakyRelu Step", {"x": X}, (2, 3), alpha=0.3)
add("ClipByValue", {"x": X}, (2, 3), clip_value_min=-1, clip_value_max=2)
add("Cast", {"x": X}, (2, 3), dtype="float32")
add("EluGrad", {"dy": X[::-1], "y": X}, (2, 3))
add("Prelu", {"x": X, "alpha": Y}, (2, 3))
add("Add Atan2 FloorDiv Maximum Minimum Mod Multiply RealDiv Sub", {"a": X, "b": Y}, (2, 3))
add("Equal Greater GreaterEqual Less LessEqual NotEqual", {"a": X, "b": Y}, (2, 3))
add("Pow SquaredDifference", {"a": abs(X) + 1, "b": Y}, (2, 3))
add("LogicalAnd LogicalOr LogicalXor", {"a": X > 0, "b": Y > 0}, (2, 3))
add("LogicalNot", {"x": X > 0}, (2, 3))
add("BitwiseAnd", {"a": ints(5, 3), "b": ints(1, 6)}, (2,))
add("Select", {"condition": X > 0, "t": X, "e": -X}, (2, 3))
add("AddN", {"tensors": [X, -2 * X]}, (2, 3))

add("Complex", {"real": Y, "imag": -Y}, (3,))
add("ComplexAbs", {"x": X + 1j * Y}, (2, 3))
add("FFT IFFT Imag Real", {"input": X + 1j * Y}, (2, 3))

add("Fill", {}, (2,), shape=[2], value=1, dtype="float32")
add("LinSpace", {}, (3,), start=0, stop=1, num=3)
add("Range", {}, (3,), start=0, stop=6, step=2, dtype="int32")
add("OneHot", {"indices": ints(0, 2)}, (2, 3), depth=3, on_value=1, off_value=0, dtype="int32")
add("Multinomial", {"logits": X}, (2, 5), num_samples=5, seed=1, normalized=False)
add("Diag", {"x": Y}, (3, 3))

add("Mean Min Prod Sum", {"x": X}, (2, 1), axis=[1], keep_dims=True)
add("Max", {"x": X}, (2, 1), reduction_indices=[1], keep_dims=True)
add("All Any", {"x": X > 0}, (2, 1), axis=1, keep_dims=True)
add("ArgMax ArgMin", {"x": X}, (2,), axis=1)
add("Cumprod Cumsum", {"x": X}, (2, 3), axis=1, exclusive=True, reverse=True)
add("Softmax", {"logits": X}, (2, 3), dim=1)
add("LogSoftmax", {"logits": X}, (2, 3), axis=1)
add("TopK", {"x": X}, (2, 2), k=2, sorted=True)
add("Unique", {"x": Y}, (3,), axis=0)
add("SearchSorted", {"sorted_sequence": np.sort(X), "values": X / 2}, (2, 3), side="right")
add("LowerBound UpperBound", {"sorted_sequence": np.sort(X), "values": X / 2}, (2, 3))

add("Reshape", {"x": X}, (3, 2), shape=[3, 2])
add("ExpandDims", {"input": X}, (2, 1, 3), dim=1)
add("BroadcastTo", {"x": Y}, (2, 3), shape=[2, 3], input_shape=[3])
add("BroadcastArgs", {"s0": ints(2, 1), "s1": ints(3)}, (2,))
add("Transpose", {"x": X}, (3, 2), perm=[1, 0])
add("Reverse", {"x": X}, (2, 3), dims=[1])
add("Tile", {"x": X}, (4, 3), reps=[2, 1])
add("Concat", {"tensors": [X, -X]}, (2, 6), axis=1)
add("Pack", {"tensors": [Y, -Y]}, (3, 2), axis=1)
add("Unpack", {"value": X}, (2,), axis=1)
add("SplitV", {"x": X}, (2, 2), num_or_size_splits=[2, 1], axis=1)
add("Slice", {"x": X}, (1, 2), begin=[1, 1], size=[1, -1])
MASKS = {
    "begin_mask": 1,
    "end_mask": 1,
    "ellipsis_mask": 0,
    "new_axis_mask": 0,
    "shrink_axis_mask": 0,
}
add("StridedSlice", {"x": X}, (2, 2), begin=[1, 0], end=[1, 3], strides=[1, 2], **MASKS)
add("PadV2", {"x": Y}, (6,), paddings=[[1, 2]], constant_value=1)
add("MirrorPad", {"x": Y}, (6,), paddings=[[1, 2]], mode="reflect")
add("SpaceToBatchND", {"x": X}, (4, 2), block_shape=[2], paddings=[[1, 0]])
add("BatchToSpaceND", {"x": X}, (1, 5), block_shape=[2], crops=[[1, 0]])
add("DepthToSpace", {"x": normal(1, 1, 2, 4)}, (1, 2, 4, 1), block_size=2, data_format="NHWC")
add("MatrixBandPart", {"input": X, "num_lower": np.int32(0), "num_upper": np.int32(1)}, (2, 3))

add("GatherV2", {"x": X, "indices": ints([2], [0])}, (2, 1), axis=1, batch_dims=1)
add("GatherNd", {"params": X, "indices": ints([1, 2])}, (1,))
add("ScatterNd", {"indices": ints([2], [0]), "updates": X}, (3, 3), shape=[3, 3])
add("TensorScatterUpdate", {"tensor": X, "indices": ints([1]), "updates": Y[None]}, (2, 3))
add("UnsortedSegmentSum", {"x": Y, "segment_ids": ints(1, 0, 1)}, (2,), num_segments=2)
add("Bincount", {"x": ints(1, 0, 1), "weights": Y}, (2,), size=2)
add("DenseBincount", {"x": ints(1, 0, 1), "weights": Y}, (2,), size=2, binary_output=False)

DEFAULT, SPARSE = {"default_value": np.float32(0.5)}, ints([0, 1], [2, 0], [2, 1])
add(
    "SparseToDense",
    {"sparse_indices": SPARSE, "sparse_values": Y, **DEFAULT},
    (3, 2),
    output_shape=[3, 2],
)
add(
    "SparseFillEmptyRows",
    {"indices": SPARSE, "values": Y, "dense_shape": ints(3, 2), **DEFAULT},
    (4, 2),
)
add(
    "SparseReshape",
    {"input_indices": SPARSE, "input_shape": ints(3, 2), "new_shape": ints(6)},
    (3, 1),
)
add(
    "SparseSegmentMean SparseSegmentSum",
    {"data": X, "indices": ints(1, 0), "segment_ids": ints(1, 1)},
    (2, 3),
)
add(
    "RaggedGather",
    {"params_nested_splits": [ints(0, 1, 3)], "params_dense_values": Y, "indices": ints(1)},
    (2,),
    output_ragged_rank=1,
)
add("RaggedRange", {"starts": Y, "limits": np.float32(2.5), "deltas": np.float32(1)}, (4,))
add(
    "RaggedTensorToTensor",
    {"shape": ints(2, 2), "values": Y, **DEFAULT, "row_partition_tensors": [ints(0, 1, 3)]},
    (2, 2),
    row_partition_types=["ROW_SPLITS"],
)

add("StaticRegexReplace", {"x": TEXTS}, (2,), pattern="a", rewrite="b", replace_global=True)
add("StringSplit", {"input": TEXTS, "delimiter": " "}, (3, 2), skip_empty=True)
add("StringToHashBucketFast", {"input": TEXTS}, (2,), num_buckets=9)
add(
    "StringNGrams",
    {"data": TEXTS, "data_splits": ints(0, 2)},
    (3,),
    separator=" ",
    n_gram_widths=[2],
    left_pad="<",
    right_pad=">",
    pad_width=1,
    preserve_short_sequences=False,
)

TRANSPOSES = {"transpose_a": False, "transpose_b": True}
FUSED = {"activation": "prelu", "leakyrelu_alpha": 0.1}
EPILOGUE = {"bias": Y[:2], "prelu_activation_weights": Y[1:]}
add("BatchMatMul", {"a": X, "b": X[:1]}, (2, 1), **TRANSPOSES)
add("_FusedMatMul", {"a": X, "b": X[::-1], **EPILOGUE}, (2, 2), **TRANSPOSES, **FUSED)
add("Einsum", {"tensors": [X, Y]}, (2,), equation="ij,j->i")
add(
    "FusedBatchNorm",
    {"x": X, "mean": Y, "variance": abs(Y), "offset": Y, "scale": Y},
    (2, 3),
    variance_epsilon=0.01,
)
LRN = {"depth_radius": 1, "bias": 1, "alpha": 0.5, "beta": 0.75}
add("LRN", {"x": IMAGE}, IMAGE.shape, **LRN)
add("LRNGrad", {"x": IMAGE, "y": IMAGE / 2, "dy": -IMAGE}, IMAGE.shape, **LRN)

VALID = {"strides": 1, "pad": "valid"}
ROUNDED = {**VALID, "dim_rounding_mode": None}
NHWC = {**ROUNDED, "data_format": "NHWC"}
DY, DY3 = normal(1, 2, 2, 2), normal(1, 1, 2, 1, 2)
FULL, DEPTHWISE, FULL3 = normal(2, 2, 2, 2), normal(2, 2, 2, 1), normal(2, 2, 2, 2, 2)
add("Conv2D", {"x": IMAGE, "filter": FULL}, DY.shape, **NHWC, dilations=1)
add("Conv2DBackpropFilter", {"x": IMAGE, "dy": DY}, FULL.shape, **NHWC, filter_shape=FULL.shape)
add("Conv2DBackpropInput", {"dy": DY, "filter": FULL}, IMAGE.shape, **NHWC, input_shape=IMAGE.shape)
add("FusedConv2D", {"x": IMAGE, "filter": FULL, **EPILOGUE}, DY.shape, **NHWC, dilations=1, **FUSED)
add("DepthwiseConv2dNative", {"x": IMAGE, "filter": DEPTHWISE}, DY.shape, **NHWC, dilations=1)
add(
    "DepthwiseConv2dNativeBackpropFilter",
    {"x": IMAGE, "dy": DY},
    DEPTHWISE.shape,
    **ROUNDED,
    dilations=1,
    filter_shape=DEPTHWISE.shape,
)
add(
    "DepthwiseConv2dNativeBackpropInput",
    {"dy": DY, "filter": DEPTHWISE},
    IMAGE.shape,
    **ROUNDED,
    dilations=1,
    input_shape=IMAGE.shape,
)
add(
    "FusedDepthwiseConv2D",
    {"x": IMAGE, "filter": DEPTHWISE, **EPILOGUE},
    DY.shape,
    **NHWC,
    dilations=1,
    **FUSED,
)
add("Conv3D", {"x": VOLUME, "filter": FULL3}, DY3.shape, **VALID, data_format="NDHWC", dilations=1)
add(
    "Conv3DBackpropFilterV2",
    {"x": VOLUME, "dy": DY3},
    FULL3.shape,
    **VALID,
    filter_shape=FULL3.shape,
)
add(
    "Conv3DBackpropInputV2",
    {"dy": DY3, "filter": FULL3},
    VOLUME.shape,
    **VALID,
    input_shape=VOLUME.shape,
)
DILATED = {"x": IMAGE, "filter": DEPTHWISE[..., 0] / 99}
add("Dilation2D", DILATED, DY.shape, **VALID, dilations=1)
add("Dilation2DBackpropFilter", {**DILATED, "dy": DY}, (2, 2, 2), **VALID, dilations=1)
add("Dilation2DBackpropInput", {**DILATED, "dy": DY}, IMAGE.shape, **VALID, dilations=1)

POOL = {**ROUNDED, "filter_size": 2}
add("AvgPool MaxPool", {"x": IMAGE}, DY.shape, **POOL)
add("AvgPoolGrad", {"dy": DY, "input": IMAGE}, IMAGE.shape, **VALID, filter_size=2)
add("MaxPoolGrad", {"dy": DY, "input": IMAGE, "output": DY}, IMAGE.shape, **POOL)
add("AvgPool3D MaxPool3D", {"x": VOLUME}, DY3.shape, **POOL, data_format="NDHWC")
add("AvgPool3DGrad", {"dy": DY3, "input": VOLUME}, VOLUME.shape, **POOL)
add("MaxPool3DGrad", {"dy": DY3, "input": VOLUME, "output": DY3}, VOLUME.shape, **POOL)
add(
    "MaxPoolWithArgmax", {"x": IMAGE}, DY.shape, **VALID, filter_size=2, include_batch_in_index=True
)
add("Pool", {"input": IMAGE}, DY.shape, **VALID, window_shape=2, pooling_type="max")

RESIZE = {"size": [2, 2], "align_corners": False, "half_pixel_centers": True}
BOXES = np.float32([[0.1, 0.15, 0.8, 0.7], [0.2, 0.1, 0.9, 0.85]])
SCORED = {"boxes": BOXES, "scores": abs(Y[:2])}
SUPPRESSION = {"max_output_size": 2, "iou_threshold": 0.9, "score_threshold": 0}
add("ResizeBilinear ResizeNearestNeighbor", {"images": IMAGE}, DY.shape, **RESIZE)
add(
    "ResizeBilinearGrad ResizeNearestNeighborGrad",
    {"images": IMAGE, "dy": DY},
    IMAGE.shape,
    **RESIZE,
)
add("FlipLeftRight", {"image": IMAGE}, IMAGE.shape)
add("RotateWithOffset", {"image": IMAGE}, IMAGE.shape, radians=1, fill_value=0, center=0.5)
add(
    "CropAndResize",
    {"image": IMAGE, "boxes": BOXES, "box_ind": ints(0, 0)},
    (2, 2, 2, 2),
    crop_size=[2, 2],
    method="bilinear",
    extrapolation_value=0,
)
add(
    "Transform",
    {"image": IMAGE, "transforms": np.float32([[1, 0.1, 0.3, 0.1, 1, 0.4, 0, 0]])},
    DY.shape,
    interpolation="bilinear",
    fill_mode="reflect",
    fill_value=0,
    output_shape=[2, 2],
)
add("NonMaxSuppressionV3", SCORED, (2,), **SUPPRESSION)
add("NonMaxSuppressionV4", SCORED, (2,), **SUPPRESSION, pad_to_max_output_size=True)
add("NonMaxSuppressionV5", SCORED, (2,), **SUPPRESSION, soft_nms_sigma=0.5)
