"""Kernels on tensors as sets. How much they give depends on the values."""

from __future__ import annotations

import numpy as np

from pytfjs.core.dtypes import HostArray
from pytfjs.core.shapes import normalize_axis
from pytfjs.kernels.registration import host_kernel


def _codes(values: HostArray) -> HostArray:
    """Small integers from 0 on that are equal just where the values are, NaN included."""
    if values.dtype == np.int32 and values.size:
        least = int(values.min())
        if int(values.max()) - least < 2 * values.size:
            return np.subtract(values, least, dtype=np.intp)
    return np.unique(values, return_inverse=True)[1]


@host_kernel("Unique")
def unique(x: HostArray, *, axis: int = 0) -> tuple[HostArray, HostArray]:
    axis = normalize_axis(axis, x.ndim)
    size, codes = x.shape[axis], _codes(np.moveaxis(x, axis, 0))
    if x.ndim > 1:
        rows = codes.reshape(size, x.size // max(size, 1))
        codes = np.unique(rows, axis=0, return_inverse=True)[1].reshape(-1)
    # This is faster than the stable sort that `return_index` takes.
    firsts = np.full(codes.max(initial=-1) + 1, size)
    np.minimum.at(firsts, codes, np.arange(size))
    kept = np.sort(firsts[firsts < size])
    numbers = np.empty(len(firsts), np.int32)
    numbers[codes[kept]] = np.arange(len(kept))
    return x.take(kept, axis), numbers[codes]


@host_kernel("ListDiff")
def list_difference(x: HostArray, y: HostArray) -> tuple[HostArray, HostArray]:
    # On the values themselves, `isin` would miss NaN, and compare every pair of strings.
    codes = _codes(np.concatenate([x, y]))
    is_kept = ~np.isin(codes[: x.size], codes[x.size :])
    return x[is_kept], np.flatnonzero(is_kept).astype(np.int32)
