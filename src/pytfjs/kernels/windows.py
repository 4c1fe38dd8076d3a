"""The geometry of a window that slides over the spatial axes of a channels-last tensor."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from pytfjs.compiler.arrays import Alias
from pytfjs.compiler.index import axes_of, variable
from pytfjs.compiler.language import TRUE, Array, Index, Scalar, compute, reshaped
from pytfjs.core.shapes import Shape, ceil_div
from pytfjs.kernels.checks import are_whole, per_axis
from pytfjs.kernels.movement import pad as padded_with
from pytfjs.kernels.movement import transpose

PerAxis: TypeAlias = int | tuple[int, ...]
# "same", "valid", one size for every edge, or a (before, after) pair for each axis of the input.
Padding: TypeAlias = str | int | tuple[tuple[int, int], ...]
Rounding: TypeAlias = Literal["floor", "round", "ceil"] | None

_ROUNDINGS: dict[Rounding, Callable[[float], int]] = {
    None: math.floor,
    "floor": math.floor,
    "round": lambda value: math.floor(value + 0.5),
    "ceil": math.ceil,
}


def _spans(size: Shape, dilations: Shape) -> Shape:
    """How many positions a window stretches over."""
    return tuple((taps - 1) * dilation + 1 for taps, dilation in zip(size, dilations, strict=True))


class Window(NamedTuple):
    """Each field has an entry for each spatial axis."""

    size: Shape
    strides: Shape
    dilations: Shape
    before: Shape  # the padding in front
    output: Shape

    @property
    def spans(self) -> Shape:
        return _spans(self.size, self.dilations)

    def source(self, place: Sequence[Index], tap: Sequence[Index]) -> list[Index]:
        """The input position under a tap of the window at an output position."""
        axes = zip(place, self.strides, tap, self.dilations, self.before, strict=True)
        return [
            at * stride + step * dilation - before for at, stride, step, dilation, before in axes
        ]

    def with_stored_padding(self, x: Array) -> tuple[Array, Window]:
        """A copy of the input with the zeros that the window reaches, and the window over that."""
        reached = self.source(axes_of(self.output), [variable(taps) for taps in self.size])
        sizes = list(zip(reached, x.shape[1:-1], strict=True))
        if all(at.low >= 0 and at.high < size for at, size in sizes):
            return x, self
        paddings = [(-at.low, max(at.high + 1 - size, 0)) for at, size in sizes]
        padded = padded_with(x, paddings=((0, 0), *paddings, (0, 0)))
        # An alias is never fused with its source.
        stored = Array(padded.shape, padded.dtype, Alias(padded))
        return stored, self._replace(before=(0,) * len(self.before))

    def spread(self, shape: Shape, element: Callable[[Index, Covers, Index], Scalar]) -> Array:
        """An array of the input's shape, from `element(batch, covers, channel)`.

        Positions that are a stride apart lie under the same taps, so each spatial axis is computed
        as two: whole strides, and the phase within a stride. An element then visits only windows
        that can reach it, and not the zeros that a transposed convolution puts between them.
        """
        batch, *image, channels = shape
        lead = [before % stride for before, stride in zip(self.before, self.strides, strict=True)]
        axes = zip(image, lead, self.strides, strict=True)
        split = [(ceil_div(size + extra, stride), stride) for size, extra, stride in axes]
        shape_by_phase = (batch, *(size for pair in split for size in pair), channels)
        reached = list(shape_by_phase)
        reached[2:-1:2] = map(min, self.strides, self.spans)
        phases = compute(
            reached,
            lambda *index: element(index[0], Covers(self, index[1:-1:2], index[2:-1:2]), index[-1]),
        )
        if phases.shape != shape_by_phase:  # no window reaches the phases that lie between two
            gaps = tuple(
                (0, size - done) for size, done in zip(shape_by_phase, reached, strict=True)
            )
            phases = padded_with(phases, paddings=gaps)
        whole = reshaped(phases, (batch, *map(math.prod, split), channels))
        if whole.shape == shape:
            return whole
        starts = (0, *lead, 0)
        return compute(shape, lambda *index: whole[list(map(operator.add, index, starts))])


class Cover(NamedTuple):
    """A window that may lie over an input position."""

    place: list[Index]  # in the output, and maybe past its edge
    tap: list[Index]
    is_hit: Scalar  # false if no tap of the window is on the position


class Covers(NamedTuple):
    """All windows near an input position: one `at` each combination of `steps`."""

    window: Window
    whole_strides: Sequence[Index]
    phases: Sequence[Index]

    @property
    def steps(self) -> list[range]:
        """By how many strides a window starts earlier. They fall, so that places rise in memory."""
        axes = zip(self.window.spans, self.window.strides, self.window.dilations, strict=True)
        return [
            range((span - 1) // stride, -1, -dilation if stride == 1 else -1)
            for span, stride, dilation in axes
        ]

    def at(self, steps: Sequence[Index]) -> Cover:
        window, place, tap, is_hit = self.window, [], [], TRUE
        for axis, step in enumerate(steps):
            stride, dilation = window.strides[axis], window.dilations[axis]
            offset = step * stride + self.phases[axis]
            place.append(self.whole_strides[axis] + window.before[axis] // stride - step)
            tap.append(offset // dilation)
            is_hit &= (offset % dilation == 0) & (tap[-1] < window.size[axis])
        return Cover(place, tap, is_hit)


def slide(
    image: Shape,
    size: PerAxis,
    strides: PerAxis,
    pad: Padding,
    dilations: PerAxis = 1,
    rounding: Rounding = None,
) -> Window:
    """Where a window goes over an image, of which only the spatial sizes are given."""
    rank = len(image)
    size, strides = per_axis("the filter's size", size, rank), per_axis("strides", strides, rank)
    dilations = per_axis("dilations", dilations, rank)
    if rounding not in _ROUNDINGS:
        raise ValueError(f"dim_rounding_mode must be floor, round or ceil, got {rounding!r}")
    if rounding and isinstance(pad, str):
        raise ValueError(f"dim_rounding_mode needs pad to be given in numbers, got {pad!r}")
    spans = _spans(size, dilations)
    pairs = _padding_pairs(pad, image, spans, strides)
    output, steps = [], []
    for extent, span, stride, pair in zip(image, spans, strides, pairs, strict=True):
        places = _ROUNDINGS[rounding]((extent + sum(pair) - span) / stride + 1)
        # A size of zero is allowed, as in TensorFlow. In volumes TF.js makes any less zero too.
        if extent and places < 0 and rank < 3:
            raise ValueError(f"a window of {list(spans)} does not fit an input of {list(image)}")
        output.append(max(places, 0))
        # A longer stride leaves the input just the same, and `spread` would hold all its phases.
        steps.append(min(stride, extent + sum(pair) + 1))
    return Window(size, tuple(steps), dilations, tuple(pair[0] for pair in pairs), tuple(output))


def _padding_pairs(
    pad: Padding, image: Shape, spans: Sequence[int], strides: Shape
) -> list[tuple[int, int]]:
    if pad == "same":
        axes = zip(image, spans, strides, strict=True)
        totals = [max((ceil_div(n, stride) - 1) * stride + span - n, 0) for n, span, stride in axes]
        return [(total // 2, total - total // 2) for total in totals]
    edge: Any = 0 if pad == "valid" else pad
    pairs = pad if isinstance(pad, tuple) else ((0, 0), *[(edge, edge)] * len(image), (0, 0))
    if len(pairs) != len(image) + 2 or not all(are_whole(pair, 2, 0) for pair in pairs):
        raise ValueError(
            f"pad must be 'same', 'valid', a whole size or {len(image) + 2} pairs, got {pad!r}"
        )
    # As in TF.js, the pairs for the batch and the channels are not used.
    return [(int(before), int(after)) for before, after in pairs[1:-1]]


class Layout(NamedTuple):
    """The order of axes that a `data_format` stands for."""

    # Where the batch, each spatial axis and the channels are.
    axes: tuple[int, ...]

    @classmethod
    def named(cls, data_format: str | None, rank: int) -> Layout:
        spatial = "DHW"[-rank:]
        if data_format in (None, f"N{spatial}C"):
            return cls(tuple(range(rank + 2)))
        if data_format == f"NC{spatial}":
            return cls((0, *range(2, rank + 2), 1))
        raise ValueError(f"data_format must be N{spatial}C or NC{spatial}, got {data_format!r}")

    @property
    def is_channels_last(self) -> bool:
        return self.axes[-1] != 1

    def ordered(self, entries: Any) -> Any:
        """A shape or an explicit padding in channels-last order. Anything else stays as it is."""
        is_per_axis = isinstance(entries, tuple) and len(entries) == len(self.axes)
        return tuple(entries[axis] for axis in self.axes) if is_per_axis else entries

    def restored(self, shape: Shape) -> Shape:
        """A channels-last shape in this order."""
        return tuple(shape[self.axes.index(axis)] for axis in range(len(shape)))

    def to_channels_last(self, x: Array) -> Array:
        return x if self.is_channels_last else transpose(x, perm=self.axes)

    def from_channels_last(self, x: Array) -> Array:
        return (
            x if self.is_channels_last else transpose(x, perm=self.restored(tuple(range(x.rank))))
        )
