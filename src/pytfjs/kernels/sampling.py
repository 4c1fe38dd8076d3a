"""Reading images at positions that are known only at run time, and the transpose of that."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from pytfjs.compiler.language import (
    Array,
    Index,
    Program,
    Scalar,
    as_scalar,
    broadcast_read,
    cast,
    ceil,
    checked_index,
    clamped_index,
    compute,
    filled,
    floor,
    select,
)
from pytfjs.core.shapes import Shape, broadcast_shapes
from pytfjs.kernels.checks import require_dtype, require_rank, require_shape
from pytfjs.kernels.registration import kernel
from pytfjs.kernels.resize import between

# A position from which no blend reaches a pixel.
FAR_OUTSIDE = -2.0


class _Taps(NamedTuple):
    """The pixels along one axis that a position reads: one, or two with a fraction or a slope."""

    pixels: list[Index]
    fraction: Scalar | None = None

    def combine(self, values: Sequence[Scalar]) -> Scalar:
        if len(values) == 1:
            return values[0]
        low, high = values
        return high - low if self.fraction is None else between(low, high, self.fraction)

    def weights(self) -> list[tuple[Index, Scalar]]:
        return [
            (pixel, self.combine([as_scalar(float(i == j)) for j in range(len(self.pixels))]))
            for i, pixel in enumerate(self.pixels)
        ]


def _taps(position: Scalar, size: int, method: str, is_slope: bool) -> _Taps:
    at = select((position > FAR_OUTSIDE) & (position < size + 1), position, FAR_OUTSIDE)

    def pixel(whole: Scalar) -> Index:
        return clamped_index(whole, int(FAR_OUTSIDE), size + 1)

    if method == "nearest":
        return _Taps([pixel(floor(at + 0.5))])
    if not is_slope:
        return _Taps([pixel(floor(at)), pixel(ceil(at))], at - floor(at))
    # The slope at the last pixel is the one within the image.
    low = pixel(select(at == size - 1, max(size - 2, 0), floor(at)))
    return _Taps([low, low + 1])


class _Positions(NamedTuple):
    image_shape: Shape
    sources: Array
    rows: Array
    columns: Array
    method: str
    slopes: tuple[bool, bool]

    def checked_shape(self) -> Shape:
        """That of the samples."""
        if self.method not in ("bilinear", "nearest"):
            raise ValueError(f"the method must be bilinear or nearest, got {self.method!r}")
        pixels = broadcast_shapes(self.rows.shape, self.columns.shape, (*self.sources.shape, 1, 1))
        return (*pixels, self.image_shape[-1])

    def at(self, pixel: Sequence[Index]) -> tuple[Index, _Taps, _Taps]:
        count, height, width, _ = self.image_shape
        source = checked_index(self.sources[pixel[0]], count, "box_ind is out of the batch's range")
        down = _taps(broadcast_read(self.rows, pixel), height, self.method, self.slopes[0])
        across = _taps(broadcast_read(self.columns, pixel), width, self.method, self.slopes[1])
        return source, down, across


@kernel("Sample")
def sample(
    image: Array,
    sources: Array,
    rows: Array,
    columns: Array,
    *,
    method: str,
    fill: tuple[float, ...] = (0,),
    slopes: tuple[bool, bool] = (False, False),
) -> Array:
    """`image[sources[i], rows[i, j, k], columns[i, j, k]]`, or its slope along rows or columns.

    Past the image's edge lies `fill`: a value for each channel, of which the last goes on.
    """
    require_rank("image", image, 4)
    require_dtype("image", image, "float32", "int32")
    positions = _Positions(image.shape, sources, rows, columns, method, slopes)

    def element(*index: Index) -> Scalar:
        (source, down, across), channel = positions.at(index[:-1]), index[-1]
        outside = cast(fill[-1], "float32")
        for number, value in enumerate(fill[:-1]):
            outside = select(channel == number, value, outside)

        def read(row: Index, column: Index) -> Scalar:
            position = (source, row, column, channel)
            return select(image.contains(position), image.get(*position), outside)

        lines = [across.combine([read(row, at) for at in across.pixels]) for row in down.pixels]
        return down.combine(lines)

    return compute(positions.checked_shape(), element)


@kernel("SampleGrad")
def sample_grad(
    dy: Array,
    sources: Array,
    rows: Array,
    columns: Array,
    *,
    image_shape: Shape,
    method: str,
    slopes: tuple[bool, bool] = (False, False),
) -> Array:
    """Sample's gradient for its image."""
    positions = _Positions(image_shape, sources, rows, columns, method, slopes)
    require_shape("dy", dy, positions.checked_shape())
    program = Program(dy.shape)
    total = program.output(image_shape, "float32", filled(image_shape, 0, "float32"))
    source, down, across = positions.at(program.index[:-1])
    for (row, row_weight), (column, column_weight) in product(down.weights(), across.weights()):
        share = dy[program.index] * (row_weight * column_weight)
        program.store(total, (source, row, column, program.index[-1]), share, atomic_add=True)
    return program.finish()[0]
