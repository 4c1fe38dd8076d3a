"""A kernel as an op that TF.js's graph executor has, which are fewer than TensorFlow's."""

from __future__ import annotations

import numpy as np

from pytfjs.core.graph import Node
from pytfjs.core.registry import Kernel
from pytfjs.core.shapes import Spec
from pytfjs.kernels.tensorflow_ops import OpCall, as_tensorflow_op
from pytfjs.kernels.tensorflow_ops_fields import NoTensorFlowOp, Type

_ONLY_IN_TENSORFLOW = {
    "BitwiseAnd",  # TF.js lists it, but fails on it
    "Conv2DBackpropFilter",
    "Conv3DBackpropFilterV2",
    "DepthwiseConv2dNativeBackpropFilter",
    "Dilation2DBackpropFilter",
    "Dilation2DBackpropInput",
    "LRNGrad",
}


def _noise(op: str) -> Kernel:
    """Stands for an op that draws standard values. Its input only keeps it from being folded."""
    return Kernel(op, None, lambda key, *, shape: None, lambda key, shape: Spec(shape, "float32"))


# By the kernel that draws the same, but for a shift and a scale.
NOISES = {
    "RandomUniform": _noise("RandomUniform"),
    "RandomNormal": _noise("RandomStandardNormal"),
    "TruncatedNormal": _noise("TruncatedNormal"),
}


def as_tfjs_op(node: Node) -> OpCall:
    name = node.kernel.name
    inputs, outputs = ([value.spec for value in values] for values in (node.inputs, node.outputs))
    if node.kernel in NOISES.values():
        return OpCall(name, [np.array(outputs[0].shape, np.int32)], {"dtype": Type("float32")})
    if name == "KeyedMultinomial":
        return OpCall("Multinomial", [1, np.array(node.attrs["num_samples"], np.int32)], {})
    try:
        call = as_tensorflow_op(node.kernel, node.attrs, inputs, outputs)
    except NoTensorFlowOp as error:
        raise ValueError(f"{name} cannot be saved in a graph model: {error}") from None
    if call.op in _ONLY_IN_TENSORFLOW:
        raise ValueError(f"{name} cannot be saved in a graph model: TF.js has no op for it")
    if name == "Conv3D":
        return call._replace(attrs={**call.attrs, "data_format": "NDHWC"})
    if name == "Concat":
        return call._replace(attrs={**call.attrs, "N": len(inputs)})
    return call
