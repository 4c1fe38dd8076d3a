"""Grey-scale dilation, which is max pooling of the input plus a filter, and its gradients."""

from __future__ import annotations

from collections.abc import Sequence

from pytfjs.compiler.language import Array, Index, Scalar, compute, is_nan, select, sum_over
from pytfjs.compiler.scalar import identity_of
from pytfjs.kernels.checks import require_dtype, require_rank, require_shape
from pytfjs.kernels.pooling import Reading, Windows
from pytfjs.kernels.registration import kernel
from pytfjs.kernels.windows import Padding, PerAxis, slide


def _terms(windows: Windows, x: Array, filter: Array) -> tuple[Reading, Reading]:
    return windows.values_of(x), lambda index, tap: filter[(*tap, index[-1])]


def _heights(windows: Windows, x: Array, filter: Array) -> Reading:
    value, weight = _terms(windows, x, filter)
    return lambda index, tap: value(index, tap) + weight(index, tap)


def _windows(
    x: Array, filter: Array, strides: PerAxis, pad: Padding, dilations: PerAxis
) -> Windows:
    require_rank("x", x, 4)
    require_rank("filter", filter, 3)
    require_dtype("x", x, "float32", "int32")
    require_dtype("filter", filter, x.dtype)
    if x.shape[-1] != filter.shape[-1]:
        raise ValueError(f"x has {x.shape[-1]} channels, but filter has {filter.shape[-1]}")
    return Windows(x, slide(x.shape[1:-1], filter.shape[:-1], strides, pad, dilations))


def _winners(windows: Windows, filter: Array) -> Array:
    """Of sums that are equal only once rounded, the one that is really larger wins."""
    value, weight = _terms(windows, windows.x, filter)
    peaks = windows.peaks(_heights(windows, windows.x, filter))

    def excess(index: Sequence[Index], tap: Sequence[Index]) -> Scalar:
        a, b = value(index, tap), weight(index, tap)
        total = a + b
        lost = (a - (total - (total - a))) + (b - (total - a))  # Knuth's exact two-sum
        lowest = identity_of("max", total.dtype)
        return select(total >= peaks[index], select(is_nan(lost), 0, lost), lowest)

    return windows.winners(excess, windows.peaks(excess))


@kernel("Dilation2D")
def dilation2d(
    x: Array, filter: Array, *, strides: PerAxis, pad: Padding, dilations: PerAxis = 1
) -> Array:
    windows = _windows(x, filter, strides, pad, dilations)
    return windows.peaks(_heights(windows, x, filter))


@kernel("Dilation2DBackpropInput")
def dilation2d_backprop_input(
    x: Array, filter: Array, dy: Array, *, strides: PerAxis, pad: Padding, dilations: PerAxis = 1
) -> Array:
    windows = _windows(x, filter, strides, pad, dilations)
    require_shape("dy", dy, windows.shape)
    return windows.spread(dy, _winners(windows, filter))


@kernel("Dilation2DBackpropFilter")
def dilation2d_backprop_filter(
    x: Array, filter: Array, dy: Array, *, strides: PerAxis, pad: Padding, dilations: PerAxis = 1
) -> Array:
    windows = _windows(x, filter, strides, pad, dilations)
    require_shape("dy", dy, windows.shape)
    winners = _winners(windows, filter)

    def element(row: Index, column: Index, channel: Index) -> Scalar:
        def share(*pixel: Index) -> Scalar:
            index = (*pixel, channel)
            return select(windows.is_winner(winners[index], (row, column)), dy[index], 0)

        return sum_over(dy.shape[:-1], share)

    return compute(filter.shape, element)


@kernel("Dilation2DGradGrad")
def dilation2d_grad_grad(
    x: Array,
    filter: Array,
    dx: Array,
    dfilter: Array,
    *,
    strides: PerAxis,
    pad: Padding,
    dilations: PerAxis = 1,
) -> Array:
    """How the dilation changes when `x` and `filter` move by `dx` and `dfilter`."""
    windows = _windows(x, filter, strides, pad, dilations)
    require_shape("dx", dx, x.shape)
    require_shape("dfilter", dfilter, filter.shape)
    return windows.at_winners(_winners(windows, filter), _heights(windows, dx, dfilter))
