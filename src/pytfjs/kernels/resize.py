"""Resizing of images. Positions are exact fractions, so all backends pick the same pixels."""

from __future__ import annotations

import math
from typing import NamedTuple

from pytfjs.compiler.language import Array, Index, Scalar, cast, compute, fma
from pytfjs.core.shapes import Shape
from pytfjs.kernels.registration import kernel, require_dtype, require_rank
from pytfjs.kernels.windows import whole_sizes


class _Axis(NamedTuple):
    """Output pixel `i` lies at `(i * step + start) / unit` in the input."""

    step: int
    start: int
    unit: int

    def floor(self, pixel: Index) -> Index:
        return (pixel * self.step + self.start) // self.unit

    def ceil(self, pixel: Index) -> Index:
        return (pixel * self.step + self.start + self.unit - 1) // self.unit

    def fraction(self, pixel: Index) -> Scalar:
        return cast((pixel * self.step + self.start) % self.unit, "float32") * (1 / self.unit)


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
