"""Kernels that combine the elements along some axes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from pytfjs.compiler.language import Array, Index, Scalar, compute, reduce_over
from pytfjs.compiler.scalar import ReduceKind
from pytfjs.core.shapes import normalize_axes
from pytfjs.kernels.registration import kernel

Axes = int | tuple[int, ...] | None


def reduced(kind: ReduceKind, x: Array, axis: Axes, keep_dims: bool = False) -> Array:
    axes = normalize_axes(axis, x.rank)
    shown = [a for a in range(x.rank) if keep_dims or a not in axes]

    def element(*index: Index) -> Scalar:
        def term(*steps: Index) -> Scalar:
            position = dict(zip(shown, index, strict=True)) | dict(zip(axes, steps, strict=True))
            return x[[position[a] for a in range(x.rank)]]

        return reduce_over(kind, [x.shape[a] for a in axes], term)

    return compute([1 if a in axes else x.shape[a] for a in shown], element)


def _in_numpy(function: np.ufunc, **options: Any) -> Callable[..., Any]:
    return lambda x, axis=None, keep_dims=False: function.reduce(
        x, axis, keepdims=keep_dims, **options
    )


@kernel("Sum", _in_numpy(np.add))
def sum_of(x: Array, *, axis: Axes = None, keep_dims: bool = False) -> Array:
    return reduced("sum", x, axis, keep_dims)
