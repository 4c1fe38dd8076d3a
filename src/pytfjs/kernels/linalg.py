"""Kernels on the matrices in the last two axes."""

from __future__ import annotations

import numpy as np

from pytfjs.compiler.language import Array, Index, Scalar, as_scalar, compute
from pytfjs.core.dtypes import HostArray
from pytfjs.core.shapes import Spec
from pytfjs.kernels.checks import require_dtype, require_matrices, require_rank
from pytfjs.kernels.registration import host_kernel, kernel


def _band_in_numpy(input: HostArray, num_lower: HostArray, num_upper: HostArray) -> HostArray:
    rows, columns = input.shape[-2:]
    band = input if num_lower < 0 else np.triu(input, -min(int(num_lower), rows))
    return band if num_upper < 0 else np.tril(band, min(int(num_upper), columns))


@kernel("MatrixBandPart", _band_in_numpy)
def band_part(input: Array, num_lower: Array, num_upper: Array) -> Array:
    require_matrices("input", input)
    require_dtype("input", input, "float32", "int32", "bool", "complex64")
    for name, count in (("num_lower", num_lower), ("num_upper", num_upper)):
        require_rank(name, count, 0)
        require_dtype(name, count, "int32")
    lower, upper = num_lower[()], num_upper[()]

    def element(*index: Index) -> Scalar:
        depth = as_scalar(index[-2] - index[-1])
        is_kept = ((lower < 0) | (depth <= lower)) & ((upper < 0) | (-depth <= upper))
        return input.get(*index, where=is_kept)

    return compute(input.shape, element)


def _qr_specs(input: Spec) -> list[Spec]:
    require_matrices("input", input)
    require_dtype("input", input, "float32")
    *batch, rows, columns = input.shape
    inner = min(rows, columns)
    return [Spec((*batch, rows, inner), "float32"), Spec((*batch, inner, columns), "float32")]


@host_kernel("Qr", _qr_specs)
def qr(input: HostArray) -> list[HostArray]:
    """The reduced factors, with the signs that TF.js gives them."""
    # LAPACK takes a pivot of 0 for positive and TF.js for negative, so negating makes them agree.
    negated = 0 - input
    q, r = np.linalg.qr(negated)
    # Where a column is zero below its pivot, LAPACK does not reflect it and TF.js does.
    signs = np.where(np.linalg.qr(negated, "raw")[1] == 0, np.float32(-1), np.float32(1))
    return [q * signs[..., None, :] + 0, 0 - r * signs[..., None]]


def _inverse_spec(input: Spec) -> Spec:
    require_dtype("input", input, "float32")
    if len(input.shape) < 2 or input.shape[-1] != input.shape[-2]:
        raise ValueError(f"input must hold square matrices, got shape {list(input.shape)}")
    return input


@host_kernel("MatrixInverse", _inverse_spec)
def inverse(input: HostArray) -> HostArray:
    try:
        return np.linalg.inv(input)
    except np.linalg.LinAlgError:
        raise ValueError("the matrix must have full rank, as the gradient of qr needs") from None
