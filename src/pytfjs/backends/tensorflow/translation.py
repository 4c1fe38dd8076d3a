"""Which calls of which kernels TensorFlow runs, and as which ops."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from pytfjs.backends.tensorflow import array_rules, network_rules  # noqa: F401  (fill RULES)
from pytfjs.backends.tensorflow.rules import RULES, Call
from pytfjs.backends.tensorflow.script import Script, Symbol
from pytfjs.compiler.lowering import infer_outputs
from pytfjs.core.dtypes import DType
from pytfjs.core.registry import Attrs, Kernel, find_kernel
from pytfjs.core.shapes import Spec
from pytfjs.kernels.composite import COMPOSITES
from pytfjs.kernels.tensorflow_ops_dtypes import COUNTING, widening
from pytfjs.kernels.tensorflow_ops_fields import NoTensorFlowOp

# The native kernels, each with the dtypes that it computes in natively.
NATIVE: dict[str, tuple[DType, ...]] = {}


def _native(dtypes: tuple[DType, ...], names: str) -> None:
    NATIVE.update(dict.fromkeys(names.split(), dtypes))


_native(
    ("float32",),
    """
    Acos Acosh Asin Asinh Atan Atan2 Atanh Ceil Cos Cosh Elu EluGrad Erf Exp Expm1 Floor IsFinite
    IsInf IsNan LeakyRelu LinSpace Log Log1p LogSoftmax Mean Prelu RealDiv Reciprocal Round Rsqrt
    Selu Sigmoid Sin Sinh Softmax Softplus Sqrt Step Tan Tanh
    AvgPool AvgPool3D AvgPool3DGrad AvgPoolGrad MaxPool MaxPool3D MaxPoolGrad MaxPoolWithArgmax
    Conv2D Conv2DBackpropFilter Conv2DBackpropInput Conv3D Conv3DBackpropFilterV2
    Conv3DBackpropInputV2 DepthwiseConv2dNative DepthwiseConv2dNativeBackpropFilter
    DepthwiseConv2dNativeBackpropInput Dilation2D
    FusedBatchNorm FusedConv2D FusedDepthwiseConv2D _FusedMatMul LRN LRNBackward LRNGrad
    CropAndResize ResizeBilinear ResizeBilinearGrad ResizeNearestNeighborGrad
    Complex RFFT
    """,
)
_native(
    ("float32", "int32"),
    """
    Abs ArgMax ArgMin Bincount ClipByValue Cumprod Cumsum DenseBincount FloorDiv Greater
    GreaterEqual Less LessEqual ListDiff LowerBound Max Maximum Min Minimum MirrorPad Mod Pow Prod
    Range Relu Relu6 ResizeNearestNeighbor SearchSorted Sign SpaceToBatchND BatchToSpaceND
    SquaredDifference TopK Unique UpperBound
    """,
)
_native(
    ("float32", "int32", "complex64"),
    """
    Add AddN BatchMatMul Diag Einsum Multiply Neg ScatterNd Square Sub Sum UnsortedSegmentSum
    """,
)
_native(
    ("bool", "int32", "float32", "complex64"),
    """
    BroadcastTo Cast Concat DepthToSpace Equal ExpandDims Fill FlipLeftRight GatherNd GatherV2
    Identity MatrixBandPart NotEqual OneHot OnesLike Pack PadV2 Reshape Reverse Select Slice
    SparseToDense SplitV StopGradient StridedSlice TensorScatterUpdate Tile Transpose Unpack
    ZerosLike
    """,
)
_native(("bool",), "All Any LogicalAnd LogicalNot LogicalOr LogicalXor Where")
_native(("int32",), "BitwiseAnd BroadcastArgs")
_native(("complex64",), "ComplexAbs FFT IFFT IRFFT Imag Real")
_native(("string",), "StringSplit StringToHashBucketFast")

# TensorFlow compiles most kernels for a few ranks only.
_MAX_RANK = 5
_ANY_RANK = {"ExpandDims", "Identity", "Reshape", "StopGradient", "Tile", "Transpose"}


def is_native(kernel: Kernel) -> bool:
    """Whether TensorFlow runs at least some of its calls."""
    return kernel.is_built_in and kernel.name in NATIVE


def translate(
    script: Script,
    kernel: Kernel,
    inputs: Sequence[Symbol],
    attrs: Attrs,
    outputs: Sequence[Spec] | None,
) -> list[Symbol]:
    """Add a checked call to a script. Raises NoTensorFlowOp, which may leave a part of it there."""
    if not is_native(kernel):
        raise NoTensorFlowOp(f"TensorFlow has no op for the kernel {kernel.name}")
    if kernel.name in COMPOSITES and kernel.name not in RULES:
        return [COMPOSITES[kernel.name](partial(_translate_named, script), *inputs, **attrs)]
    specs = [*(x.known_spec for x in inputs), *(outputs or ())]
    if kernel.name in COUNTING:
        del specs[1]  # the weights may be empty
    for spec in specs:
        if not spec.size:
            raise NoTensorFlowOp("some of TensorFlow's kernels abort on an empty tensor")
        if len(spec.shape) > _MAX_RANK and kernel.name not in _ANY_RANK:
            raise NoTensorFlowOp(f"TensorFlow has few kernels for rank {len(spec.shape)}")
    inputs = _in_common_dtype(script, kernel, inputs, outputs or ())
    call = Call(script, kernel, inputs, {**kernel.attr_defaults, **attrs}, outputs or ())
    translated = RULES.get(kernel.name, Call.as_tabled)(call)
    results = [translated] if isinstance(translated, Symbol) else translated
    for result, spec in zip(results, outputs or (), strict=False):
        result.spec = spec
    return results


def _translate_named(script: Script, name: str, *inputs: Symbol, **attrs: Any) -> Symbol:
    kernel = find_kernel(name)
    outputs = infer_outputs(kernel, [x.known_spec for x in inputs], attrs)
    return translate(script, kernel, inputs, attrs, outputs)[0]


def _in_common_dtype(
    script: Script, kernel: Kernel, inputs: Sequence[Symbol], outputs: Sequence[Spec]
) -> list[Symbol]:
    dtype, places = widening(kernel, [x.known_spec for x in inputs], outputs)
    # Kernels whose shapes depend on values have not been checked yet.
    if dtype not in NATIVE[kernel.name] or (places and (not outputs or dtype == "string")):
        given = ", ".join(x.dtype for x in inputs)
        raise NoTensorFlowOp(f"TensorFlow has no {kernel.name} for ({given})")
    return [script.cast(x, dtype) if place in places else x for place, x in enumerate(inputs)]
