"""Resizing of images. Positions are exact fractions, so all backends pick the same pixels."""

from __future__ import annotations

import math
from typing import NamedTuple

from pytfjs.compiler.language import (
    Array,
    Index,
    Scalar,
    as_index,
    cast,
    clamp,
    compute,
    fma,
    select,
    sum_over,
)
from pytfjs.compiler.scalar import INT32_MAX
from pytfjs.core.shapes import Shape, ceil_div
from pytfjs.kernels.checks import require_dtype, require_rank, require_shape, whole_sizes
from pytfjs.kernels.registration import kernel

# Up to here, `_scaled` has digits to work with.
_MAX_SIZE = 2**27


def _scaled(index: Index, factor: int, offset: int, divisor: int) -> tuple[Index, Index]:
    """`divmod(index * factor + offset, divisor)`, though the product may not fit int32."""
    largest = max(-index.low, index.high)
    if largest * factor + abs(offset) <= INT32_MAX:
        return (index * factor + offset) // divisor, (index * factor + offset) % divisor
    # Long multiplication, in digits so small that each partial product fits.
    base = 2**29 // divisor
    whole, part = divmod(factor, divisor)
    quotient, rest = _scaled(index // base, part, 0, divisor)
    rest = rest * base + index % base * part + offset % divisor
    return index * whole + quotient * base + rest // divisor + offset // divisor, rest % divisor


class _Axis(NamedTuple):
    """Output pixel `i` lies at `(i * step + start) / unit` in the input."""

    step: int
    start: int
    unit: int

    def floor(self, pixel: Index) -> Index:
        return _scaled(pixel, self.step, self.start, self.unit)[0]

    def ceil(self, pixel: Index) -> Index:
        return _scaled(pixel, self.step, self.start + self.unit - 1, self.unit)[0]

    def fraction(self, pixel: Index) -> Scalar:
        rest = _scaled(pixel, self.step, self.start, self.unit)[1]
        return cast(rest, "float32") * (1 / self.unit)

    def readers(self, source: Index, is_nearest: bool, count: int) -> tuple[Index, int]:
        """The first of `count` output pixels that may read an input pixel, and how many may."""
        if not self.step:
            return as_index(0), count
        # They lie less than a pixel after it or, when blending, before it.
        back = 0 if is_nearest else self.unit - 1
        first, _ = _scaled(source, self.unit, self.step - 1 - back - self.start, self.step)
        return first, ceil_div(self.unit + back, self.step)


def _axes(
    images: Array, size: Shape, align_corners: bool, half_pixel_centers: bool, is_nearest: bool
) -> list[_Axis]:
    require_rank("images", images, 4)
    require_dtype("images", images, "float32", "int32", "bool")
    if align_corners and half_pixel_centers:
        raise ValueError("align_corners and half_pixel_centers cannot both be set")
    axes = []
    for old, new in zip(images.shape[1:3], whole_sizes("size", size, 2), strict=True):
        if new and not old:
            raise ValueError(f"images of shape {list(images.shape)} have no pixels to resize")
        if max(old, new) > _MAX_SIZE:
            raise ValueError(f"an axis can have at most {_MAX_SIZE} pixels, got {max(old, new)}")
        if align_corners and new > 1:
            old, new = old - 1, new - 1
        # Doubling keeps half pixels whole. Taking the floor half a pixel later is rounding.
        start = old - new if half_pixel_centers else 0
        start += new if is_nearest and (align_corners or half_pixel_centers) else 0
        numbers = (2 * old, start, 2 * max(new, 1))
        axes.append(_Axis(*(number // math.gcd(*numbers) for number in numbers)))
    return axes


def between(low: Scalar, high: Scalar, fraction: Scalar) -> Scalar:
    return fma(high - low, fraction, low)


@kernel("ResizeNearestNeighbor")
def resize_nearest_neighbor(
    images: Array, *, size: Shape, align_corners: bool = False, half_pixel_centers: bool = False
) -> Array:
    down, across = _axes(images, size, align_corners, half_pixel_centers, is_nearest=True)

    def element(batch: Index, row: Index, column: Index, channel: Index) -> Scalar:
        return images[batch, down.floor(row), across.floor(column), channel]

    return compute((images.shape[0], *map(int, size), images.shape[3]), element)


@kernel("ResizeBilinear")
def resize_bilinear(
    images: Array, *, size: Shape, align_corners: bool = False, half_pixel_centers: bool = False
) -> Array:
    down, across = _axes(images, size, align_corners, half_pixel_centers, is_nearest=False)

    def element(batch: Index, row: Index, column: Index, channel: Index) -> Scalar:
        def along(source_row: Index) -> Scalar:
            left = cast(images[batch, source_row, across.floor(column), channel], "float32")
            right = cast(images[batch, source_row, across.ceil(column), channel], "float32")
            return between(left, right, across.fraction(column))

        return between(along(down.floor(row)), along(down.ceil(row)), down.fraction(row))

    return compute((images.shape[0], *map(int, size), images.shape[3]), element)


def _pulled_back(dy: Array, along: int, size: int, axis: _Axis, is_nearest: bool) -> Array:
    """The transpose of resizing one axis from `size` pixels. Gathering needs no atomic adds."""

    def element(*index: Index) -> Scalar:
        source = index[along]
        first, count = axis.readers(source, is_nearest, dy.shape[along])

        def share(step: Index) -> Scalar:
            pixel = first + step
            position = (*index[:along], pixel, *index[along + 1 :])
            is_low = clamp(axis.floor(pixel), 0, size - 1) == source
            if is_nearest:
                return dy.get(*position, where=is_low)
            is_high = clamp(axis.ceil(pixel), 0, size - 1) == source
            fraction = axis.fraction(pixel)
            weight = select(is_low, 1 - fraction, 0) + select(is_high, fraction, 0)
            return dy.get(*position, where=is_low | is_high) * weight

        return sum_over(count, share)

    return compute((*dy.shape[:along], size, *dy.shape[along + 1 :]), element)


def _define_gradient(name: str, is_nearest: bool) -> None:
    @kernel(name)
    def resize_grad(
        images: Array,
        dy: Array,
        *,
        size: Shape | None = None,
        align_corners: bool = False,
        half_pixel_centers: bool = False,
    ) -> Array:
        require_rank("dy", dy, 4)
        require_dtype("dy", dy, "float32")
        size = size or dy.shape[1:3]
        down, across = _axes(images, size, align_corners, half_pixel_centers, is_nearest)
        batch, height, width, channels = images.shape
        require_shape("dy", dy, (batch, *size, channels))
        # The pass over rows reads long vectors, so it gets the larger of the two arrays.
        passes = [(1, height, down), (2, width, across)]
        for along, extent, axis in passes if height < size[0] else passes[::-1]:
            dy = _pulled_back(dy, along, extent, axis, is_nearest)
        return dy


_define_gradient("ResizeNearestNeighborGrad", is_nearest=True)
_define_gradient("ResizeBilinearGrad", is_nearest=False)
