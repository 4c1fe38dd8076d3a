"""Kernels on tensors as sets. How much they give depends on the values."""

from __future__ import annotations

import numpy as np

from pytfjs.core.dtypes import HostArray
from pytfjs.core.shapes import normalize_axis
from pytfjs.kernels.registration import host_kernel


@host_kernel("Unique")
def unique(x: HostArray, *, axis: int = 0) -> tuple[HostArray, HostArray]:
    axis = normalize_axis(axis, x.ndim)
    slices = np.moveaxis(x, axis, 0)
    if x.ndim > 1:
        # NumPy compares no rows of strings, nor rows that hold NaN, but it does compare numbers.
        codes = np.unique(slices, return_inverse=True)[1]
        rows = codes.reshape(len(slices), x.size // max(len(slices), 1))
        slices = np.unique(rows, axis=0, return_inverse=True)[1].reshape(-1)
    distinct, groups = np.unique(slices, return_inverse=True)
    # This is faster than the stable sort that `return_index` takes.
    firsts = np.full(len(distinct), len(groups))
    np.minimum.at(firsts, groups, np.arange(len(groups)))
    order = firsts.argsort()
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.arange(len(order))
    return x.take(firsts[order], axis), numbers[groups]


@host_kernel("ListDiff")
def list_difference(x: HostArray, y: HostArray) -> tuple[HostArray, HostArray]:
    is_kept = ~np.isin(x, y)
    if x.dtype == np.float32 and np.isnan(y).any():
        is_kept &= ~np.isnan(x)
    return x[is_kept], np.flatnonzero(is_kept).astype(np.int32)
