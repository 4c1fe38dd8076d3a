"""Pooling and its gradients. Padding never counts, in a maximum or in an average.

`Pool`, `PoolGrad` and `PoolGradGrad` take channels-last inputs with any number of spatial axes.
TF.js's kernels for one type and rank are special cases of them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pytfjs.compiler.language import (
    Array,
    Index,
    Scalar,
    as_index,
    as_scalar,
    cast,
    clamped_index,
    compute,
    greatest,
    least,
    max_over,
    ravel,
    reduce_over,
    select,
    sum_over,
    unravel,
)
from pytfjs.compiler.scalar import identity_of
from pytfjs.kernels.checks import require_dtype, require_rank, require_shape
from pytfjs.kernels.registration import kernel
from pytfjs.kernels.windows import Covers, Layout, Padding, PerAxis, Rounding, Window, slide

# A value for a tap of the window at an index of the result.
Reading = Callable[[Sequence[Index], Sequence[Index]], Scalar]


class Windows(NamedTuple):
    """The windows over one input, for operations on each channel by itself."""

    x: Array
    window: Window

    @property
    def shape(self) -> tuple[int, ...]:
        """That of a result with an element for each window."""
        return (self.x.shape[0], *self.window.output, self.x.shape[-1])

    def under(self, index: Sequence[Index], tap: Sequence[Index]) -> tuple[Index, ...]:
        return (index[0], *self.window.source(index[1:-1], tap), index[-1])

    def values_of(self, x: Array) -> Reading:
        return lambda index, tap: x.get(*self.under(index, tap))

    def total(self, index: Sequence[Index], read: Reading) -> Scalar:
        return sum_over(self.window.size, lambda *tap: read(index, tap))

    def taps_inside(self, index: Sequence[Index]) -> Scalar:
        """How many taps of a window are not on padding; at least 1, so that it can divide."""
        window, count = self.window, as_index(1)
        for axis, first in enumerate(window.source(index[1:-1], [as_index(0)] * len(window.size))):
            dilation, room = window.dilations[axis], self.x.shape[1 + axis] - 1 - first
            skipped = (greatest(-first, 0) + dilation - 1) // dilation
            count *= greatest(least(room // dilation + 1, window.size[axis]) - skipped, 0)
        return cast(greatest(count, 1), "float32")

    def peaks(self, read: Reading) -> Array:
        """The largest reading in each window. As in TF.js, it passes over NaN."""
        lowest = identity_of("max", self.x.dtype)

        def candidate(index: Sequence[Index], tap: Sequence[Index]) -> Scalar:
            value = select(self.x.contains(self.under(index, tap)), read(index, tap), lowest)
            return select(value > lowest, value, lowest)

        return compute(
            self.shape,
            lambda *index: max_over(self.window.size, lambda *tap: candidate(index, tap)),
        )

    def winners(self, read: Reading, peaks: Array) -> Array:
        """The number of the first tap that reads each peak; one past the last if none does."""
        size = self.window.size

        def number(index: Sequence[Index], tap: Sequence[Index]) -> Scalar:
            wins = self.x.contains(self.under(index, tap)) & (read(index, tap) >= peaks[index])
            return select(wins, ravel(tap, size), math.prod(size))

        return compute(
            self.shape, lambda *index: reduce_over("min", size, lambda *tap: number(index, tap))
        )

    def is_winner(self, winner: Scalar, tap: Sequence[Index]) -> Scalar:
        return winner == as_scalar(ravel(tap, self.window.size))

    def at_winners(self, winners: Array, read: Reading) -> Array:
        def if_won(index: Sequence[Index], tap: Sequence[Index]) -> Scalar:
            return select(self.is_winner(winners[index], tap), read(index, tap), 0)

        return compute(self.shape, lambda *index: self.total(index, if_won))

    def spread(self, dy: Array, winners: Array | None = None) -> Array:
        """For each input position, the sum of `dy` over the windows that hold it or that it won."""

        def element(batch: Index, covers: Covers, channel: Index) -> Scalar:
            def share(*steps: Index) -> Scalar:
                place, tap, is_hit = covers.at(steps)
                slope = dy.get(batch, *place, channel, where=is_hit)
                if winners is None:
                    return slope
                winner = winners.get(batch, *place, channel, where=is_hit)
                return select(self.is_winner(winner, tap), slope, 0)

            return sum_over(covers.steps, share)

        return self.window.spread(self.x.shape, element)


def _windows(
    x: Array,
    pooling_type: str,
    size: PerAxis,
    strides: PerAxis,
    pad: Padding,
    rounding: Rounding = None,
    dilations: PerAxis = 1,
) -> Windows:
    if pooling_type not in ("avg", "max"):
        raise ValueError(f"pooling_type must be avg or max, got {pooling_type!r}")
    require_rank("x", x, 3, 4, 5)
    require_dtype("x", x, *(["float32", "int32"] if pooling_type == "max" else ["float32"]))
    return Windows(x, slide(x.shape[1:-1], size, strides, pad, dilations, rounding))


def _pooled(windows: Windows, pooling_type: str) -> Array:
    read = windows.values_of(windows.x)
    if pooling_type == "max":
        return windows.peaks(read)
    return compute(
        windows.shape, lambda *index: windows.total(index, read) / windows.taps_inside(index)
    )


def _pulled_back(windows: Windows, dy: Array, peaks: Array | None) -> Array:
    """The gradient of a maximum, given its result, or of an average."""
    require_dtype("dy", dy, "float32")
    require_shape("dy", dy, windows.shape)
    if peaks is None:
        return windows.spread(
            compute(dy.shape, lambda *index: dy[index] / windows.taps_inside(index))
        )
    require_shape("output", peaks, windows.shape)
    return windows.spread(dy, windows.winners(windows.values_of(windows.x), peaks))


@kernel("Pool")
def pool(
    input: Array,
    *,
    window_shape: PerAxis,
    pooling_type: str,
    pad: Padding,
    dilations: PerAxis = 1,
    strides: PerAxis = 1,
    dim_rounding_mode: Rounding = None,
) -> Array:
    options = (window_shape, strides, pad, dim_rounding_mode, dilations)
    return _pooled(_windows(input, pooling_type, *options), pooling_type)


@kernel("PoolGrad")
def pool_grad(
    dy: Array,
    input: Array,
    *,
    window_shape: PerAxis,
    pooling_type: str,
    pad: Padding,
    dilations: PerAxis = 1,
    strides: PerAxis = 1,
    dim_rounding_mode: Rounding = None,
) -> Array:
    windows = _windows(
        input, pooling_type, window_shape, strides, pad, dim_rounding_mode, dilations
    )
    return _pulled_back(windows, dy, _pooled(windows, "max") if pooling_type == "max" else None)


@kernel("PoolGradGrad")
def pool_grad_grad(
    dx: Array,
    input: Array,
    *,
    window_shape: PerAxis,
    pooling_type: str,
    pad: Padding,
    dilations: PerAxis = 1,
    strides: PerAxis = 1,
    dim_rounding_mode: Rounding = None,
) -> Array:
    """How the pooled `input` changes when it moves by `dx`. This is PoolGrad's transpose."""
    windows = _windows(
        input, pooling_type, window_shape, strides, pad, dim_rounding_mode, dilations
    )
    require_shape("dx", dx, input.shape)
    if pooling_type == "avg":
        return _pooled(windows._replace(x=dx), "avg")
    read = windows.values_of(input)
    return windows.at_winners(windows.winners(read, windows.peaks(read)), windows.values_of(dx))


def _define(name: str, pooling_type: str, rank: int) -> None:
    @kernel(name)
    def forward(
        x: Array,
        *,
        filter_size: PerAxis,
        strides: PerAxis,
        pad: Padding,
        dim_rounding_mode: Rounding = None,
        data_format: str | None = None,
    ) -> Array:
        require_rank("x", x, rank + 2)
        layout = Layout.named(data_format, rank)
        options = (filter_size, strides, layout.ordered(pad), dim_rounding_mode)
        windows = _windows(layout.to_channels_last(x), pooling_type, *options)
        return layout.from_channels_last(_pooled(windows, pooling_type))

    def max_grad(
        dy: Array,
        input: Array,
        output: Array,
        *,
        filter_size: PerAxis,
        strides: PerAxis,
        pad: Padding,
        dim_rounding_mode: Rounding = None,
    ) -> Array:
        require_rank("input", input, rank + 2)
        windows = _windows(input, "max", filter_size, strides, pad, dim_rounding_mode)
        return _pulled_back(windows, dy, output)

    def avg_grad(
        dy: Array,
        input: Array,
        *,
        filter_size: PerAxis,
        strides: PerAxis,
        pad: Padding,
        dim_rounding_mode: Rounding = None,
    ) -> Array:
        require_rank("input", input, rank + 2)
        windows = _windows(input, "avg", filter_size, strides, pad, dim_rounding_mode)
        return _pulled_back(windows, dy, None)

    kernel(f"{name}Grad")(max_grad if pooling_type == "max" else avg_grad)


_define("MaxPool", "max", 2)
_define("MaxPool3D", "max", 3)
_define("AvgPool", "avg", 2)
_define("AvgPool3D", "avg", 3)


@kernel("MaxPoolWithArgmax")
def max_pool_with_argmax(
    x: Array,
    *,
    filter_size: PerAxis,
    strides: PerAxis,
    pad: Padding,
    include_batch_in_index: bool = False,
) -> tuple[Array, Array]:
    require_rank("x", x, 4)
    windows = _windows(x, "max", filter_size, strides, pad)
    peaks, size = _pooled(windows, "max"), windows.window.size
    winners = windows.winners(windows.values_of(x), peaks)
    first = 0 if include_batch_in_index else 1

    def flat_position(*index: Index) -> Scalar:
        tap = unravel(clamped_index(winners[index], 0, math.prod(size) - 1), size)
        position = ravel(windows.under(index, tap)[first:], x.shape[first:])
        return select(winners[index] < math.prod(size), position, -1)

    return peaks, compute(windows.shape, flat_position)
