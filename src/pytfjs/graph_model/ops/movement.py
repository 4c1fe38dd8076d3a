"""Ops that move elements, and differ from their kernels in more than the spelling."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pytfjs.core.dtypes import HostArray
from pytfjs.core.shapes import normalize_axes
from pytfjs.engine.dispatch import run, run_many
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.attributes import PartialShape, fits
from pytfjs.graph_model.registry import Ints, Operation, Pairs, binder, check_inputs, graph_op
from pytfjs.graph_model.topology import Node
from pytfjs.kernels.registration import host_kernel
from pytfjs.ops import basic

if TYPE_CHECKING:
    from pytfjs.graph_model.program import Program


@graph_op("Squeeze")
def squeeze(x: Tensor, *, squeeze_dims: Ints = (), axis: Ints = ()) -> Tensor:
    ones = [position for position, size in enumerate(x.shape) if size == 1]
    dropped = normalize_axes(axis or squeeze_dims or ones, x.rank)
    if not set(dropped) <= set(ones):
        raise ValueError(f"only axes of size 1 can be squeezed, got axes {list(dropped)}")
    return run("Reshape", x, shape=tuple(n for a, n in enumerate(x.shape) if a not in dropped))


@graph_op("EnsureShape")
def ensure_shape(x: Tensor, given: PartialShape = None, *, shape: PartialShape = None) -> Tensor:
    """TensorFlow has the shape as an attribute, and TF.js as an input."""
    wanted = shape if given is None else given
    if wanted is not None and not fits(x.shape, wanted):
        raise ValueError(f"the shape must be {list(wanted)}")
    return x


@graph_op("Pad")
def pad(x: Tensor, paddings: Pairs, *, constant_value: float = 0) -> Tensor:
    return run("PadV2", x, paddings=paddings, constant_value=constant_value)


@graph_op("Pack")
def pack(first: Tensor, *others: Tensor, axis: int = 0) -> Tensor:
    """TF.js lets the shapes differ by axes of size 1."""
    fitted = (
        basic.reshape(x, first.shape)
        if x.shape != first.shape and squeeze(x).shape == squeeze(first).shape
        else x
        for x in others
    )
    return run("Pack", first, *fitted, axis=axis)


@host_kernel("ValidText", lambda x: x)
def valid_text(x: HostArray) -> HostArray:
    """Each byte that is no part of a UTF-8 character becomes the replacement character."""
    valid = [text.decode(errors="replace").encode() for text in x.reshape(-1).tolist()]
    return np.array(valid, object).reshape(x.shape)


def _is_n_grams(node: Node, program: Program) -> bool:
    while node.op == "StridedSlice" and node.inputs:
        node = program.origins(node)[0]
    return node.op == "StringNGrams"


@graph_op("Concat")
def concat(axis: int, *tensors: Tensor) -> Tensor:
    return run("Concat", *tensors, axis=axis)


@binder("ConcatV2")
def concat_with_axis_last(node: Node, program: Program) -> Operation:
    """TF.js joins n-grams as text, which changes those that hold only a part of a character.

    The models that classify text by such n-grams are known by the scores that TF.js gives.
    """
    check_inputs(node, 2, None)
    n_grams = [i for i, origin in enumerate(program.origins(node)) if _is_n_grams(origin, program)]

    def function(*inputs: Any) -> Tensor:
        *tensors, axis = inputs
        if n_grams and tensors[0].dtype == "string" and sum(x.size > 0 for x in tensors) > 1:
            for position in n_grams:
                tensors[position] = run("ValidText", tensors[position])
        return concat(axis, *tensors)

    return Operation(function, readers={len(node.inputs) - 1: int})


@graph_op("Split", results=None)
def split(axis: int, x: Tensor, *, num_split: int = 1) -> list[Tensor]:
    return run_many("SplitV", x, num_or_size_splits=num_split, axis=axis)


@graph_op("Gather")
def gather(x: Tensor, indices: Tensor) -> Tensor:
    return run("GatherV2", x, basic.cast(indices, "int32"))


@graph_op("Reverse")
def reverse(x: Tensor, dims: Ints) -> Tensor:
    return run("Reverse", x, dims=tuple(axis for axis, is_chosen in enumerate(dims) if is_chosen))


@graph_op("SparseToDense")
def sparse_to_dense(indices: Tensor, shape: Ints, values: Tensor, default: Tensor) -> Tensor:
    return basic.sparse_to_dense(indices, values, shape, basic.cast(default, values.dtype))
