"""Matrix products."""

from __future__ import annotations

import numpy as np

from pytfjs.compiler.language import Array, Index, Scalar, broadcast_read, compute, dot_over
from pytfjs.core.dtypes import HostArray
from pytfjs.core.shapes import broadcast_shapes
from pytfjs.kernels.checks import require_dtype
from pytfjs.kernels.registration import kernel


def _matmul_in_numpy(
    a: HostArray, b: HostArray, transpose_a: bool = False, transpose_b: bool = False
) -> HostArray:
    left = a.astype(np.int32) if a.dtype == bool else a  # NumPy would not count past True
    product: HostArray = (left.mT if transpose_a else left) @ (b.mT if transpose_b else b)
    return product


@kernel("BatchMatMul", _matmul_in_numpy)
def batch_matmul(
    a: Array, b: Array, *, transpose_a: bool = False, transpose_b: bool = False
) -> Array:
    for name, array in (("a", a), ("b", b)):
        require_dtype(name, array, "float32", "int32", "bool", "complex64")
    if a.rank < 2 or b.rank < 2:
        raise ValueError(f"a and b need rank 2 or more, got {list(a.shape)} and {list(b.shape)}")
    rows, depth = a.shape[-2:][:: -1 if transpose_a else 1]
    other_depth, columns = b.shape[-2:][:: -1 if transpose_b else 1]
    if depth != other_depth:
        raise ValueError(
            f"the inner sizes of a {list(a.shape)} and b {list(b.shape)} must match, "
            f"got {depth} and {other_depth}"
        )

    def element(*index: Index) -> Scalar:
        *batch, row, column = index

        def factors(k: Index) -> tuple[Scalar, Scalar]:
            left = broadcast_read(a, (*batch, k, row) if transpose_a else (*batch, row, k))
            right = broadcast_read(b, (*batch, column, k) if transpose_b else (*batch, k, column))
            return left, right

        return dot_over(depth, factors)

    return compute((*broadcast_shapes(a.shape[:-2], b.shape[:-2]), rows, columns), element)
