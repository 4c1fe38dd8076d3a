"""Our kernels widen their inputs as needed, but TensorFlow, TF.js and ONNX want one dtype."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from pytfjs.core.dtypes import DType, upcast
from pytfjs.core.registry import Kernel
from pytfjs.core.shapes import Spec

COUNTING = {"Bincount", "DenseBincount"}
# Inputs that keep their own dtype. Of the counting kernels, that is `x`.
_SELECTORS = {
    "box_ind",
    "condition",
    "indices",
    "num_lower",
    "num_upper",
    "segment_ids",
    "sparse_indices",
}
# Their results' dtype says nothing of the one that they compute in.
_CHANGES_DTYPE = {"Cast", "Complex", "RFFT", "StringToHashBucketFast"}


class Widening(NamedTuple):
    # The one that a call computes in.
    dtype: DType
    # The positions of the inputs that have another, and need a cast.
    places: list[int]


def widening(kernel: Kernel, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> Widening:
    selectors = {"x"} if kernel.name in COUNTING else _SELECTORS
    kept = {place for place, name in enumerate(kernel.input_names) if name in selectors}
    given = {place: x.dtype for place, x in enumerate(inputs) if place not in kept}
    dtypes = list(given.values())
    if outputs and kernel.name not in _CHANGES_DTYPE:
        dtypes.append(outputs[0].dtype)
    dtype: DType = "string" if "string" in dtypes else reduce(upcast, dtypes or [inputs[0].dtype])
    return Widening(dtype, [place for place in given if given[place] != dtype])
