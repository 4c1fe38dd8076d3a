"""Kernels that make a tensor from attributes alone."""

from __future__ import annotations

import numpy as np

from pytfjs.compiler.language import Array, filled
from pytfjs.core.dtypes import NUMPY_DTYPES, DType
from pytfjs.core.shapes import Shape
from pytfjs.kernels.registration import kernel


@kernel("Fill", lambda shape, value, dtype="float32": np.full(shape, value, NUMPY_DTYPES[dtype]))
def fill(*, shape: Shape, value: float, dtype: DType = "float32") -> Array:
    return filled(shape, value, dtype)
