"""The geometry of a window that slides over the spatial axes of a channels-last tensor."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from pytfjs.compiler.language import Index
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


def per_axis(name: str, value: PerAxis, rank: int) -> Shape:
    values = tuple(value) if isinstance(value, Sequence) else (value,) * rank
    if len(values) != rank or any(item < 1 or item != int(item) for item in values):
        raise ValueError(f"{name} must be one or {rank} positive integers, got {value}")
    return tuple(map(int, values))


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
    spans = [(taps - 1) * dilation + 1 for taps, dilation in zip(size, dilations, strict=True)]
    pairs = _padding_pairs(pad, image, spans, strides)
    output = []
    for extent, span, stride, pair in zip(image, spans, strides, pairs, strict=True):
        if extent and extent + sum(pair) < span:
            raise ValueError(f"a window of {spans} does not fit an input of {list(image)}")
        output.append(max(_ROUNDINGS[rounding]((extent + sum(pair) - span) / stride + 1), 0))
    return Window(size, strides, dilations, tuple(pair[0] for pair in pairs), tuple(output))


def _padding_pairs(
    pad: Padding, image: Shape, spans: Sequence[int], strides: Shape
) -> Sequence[tuple[int, int]]:
    if pad == "same":
        axes = zip(image, spans, strides, strict=True)
        totals = [max((ceil_div(n, stride) - 1) * stride + span - n, 0) for n, span, stride in axes]
        return [(total // 2, total - total // 2) for total in totals]
    if pad == "valid":
        return [(0, 0)] * len(image)
    if isinstance(pad, int) and pad >= 0:
        return [(pad, pad)] * len(image)
    if isinstance(pad, tuple) and len(pad) == len(image) + 2 and min(map(min, pad)) >= 0:
        return pad[1:-1]
    raise ValueError(f"pad must be 'same', 'valid', a size or a pair for each axis, got {pad!r}")
