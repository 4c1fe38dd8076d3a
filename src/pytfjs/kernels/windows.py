"""The geometry of a window that slides over the spatial axes of a channels-last tensor."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

from pytfjs.compiler.language import Array, Index, compute
from pytfjs.core.shapes import Shape, ceil_div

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


class Window(NamedTuple):
    """Each field has an entry for each spatial axis."""

    size: Shape
    strides: Shape
    dilations: Shape
    before: Shape  # the padding in front
    output: Shape

    def source(self, place: Sequence[Index], tap: Sequence[Index]) -> list[Index]:
        """The input position under a tap of the window at an output position."""
        axes = zip(place, self.strides, tap, self.dilations, self.before, strict=True)
        return [
            at * stride + step * dilation - before for at, stride, step, dilation, before in axes
        ]


def _are_whole(values: Any, count: int, least: int) -> bool:
    return (
        isinstance(values, tuple)
        and len(values) == count
        and all(isinstance(value, Real) and value % 1 == 0 and least <= value for value in values)
    )


def per_axis(name: str, value: PerAxis, rank: int) -> Shape:
    values = value if isinstance(value, tuple) else (value,) * rank
    if not _are_whole(values, rank, 1):
        raise ValueError(f"{name} must be one or {rank} positive integers, got {value!r}")
    return tuple(map(int, values))


def whole_sizes(name: str, sizes: Shape, count: int) -> Shape:
    if not _are_whole(sizes, count, 0):
        raise ValueError(f"{name} must be {count} whole sizes, got {sizes!r}")
    return tuple(map(int, sizes))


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
    spans = [(taps - 1) * dilation + 1 for taps, dilation in zip(size, dilations, strict=True)]
    pairs = _padding_pairs(pad, image, spans, strides)
    output = []
    for extent, span, stride, pair in zip(image, spans, strides, pairs, strict=True):
        places = _ROUNDINGS[rounding]((extent + sum(pair) - span) / stride + 1)
        if extent and places < 1:
            raise ValueError(f"a window of {spans} does not fit an input of {list(image)}")
        output.append(max(places, 0))
    return Window(size, strides, dilations, tuple(pair[0] for pair in pairs), tuple(output))


def _padding_pairs(
    pad: Padding, image: Shape, spans: Sequence[int], strides: Shape
) -> list[tuple[int, int]]:
    if pad == "same":
        axes = zip(image, spans, strides, strict=True)
        totals = [max((ceil_div(n, stride) - 1) * stride + span - n, 0) for n, span, stride in axes]
        return [(total // 2, total - total // 2) for total in totals]
    edge: Any = 0 if pad == "valid" else pad
    pairs = pad if isinstance(pad, tuple) else ((0, 0), *[(edge, edge)] * len(image), (0, 0))
    if len(pairs) != len(image) + 2 or not all(_are_whole(pair, 2, 0) for pair in pairs):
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

    def ordered(self, entries: Any) -> Any:
        """A shape or an explicit padding in channels-last order. Anything else stays as it is."""
        is_per_axis = isinstance(entries, tuple) and len(entries) == len(self.axes)
        return tuple(entries[axis] for axis in self.axes) if is_per_axis else entries

    def to_channels_last(self, x: Array) -> Array:
        return _permuted(x, self.axes)

    def from_channels_last(self, x: Array) -> Array:
        return _permuted(x, [self.axes.index(axis) for axis in range(x.rank)])


def _permuted(x: Array, order: Sequence[int]) -> Array:
    if list(order) == sorted(order):
        return x
    shape = [x.shape[axis] for axis in order]
    return compute(shape, lambda *index: x[[index[order.index(axis)] for axis in range(x.rank)]])
