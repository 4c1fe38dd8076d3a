"""Cropping, rotating and transforming images: where each pixel comes from, and then `Sample`."""

from __future__ import annotations

import math

from pytfjs.compiler.language import (
    Array,
    Index,
    Scalar,
    cast,
    compute,
    floor,
    maximum,
    minimum,
    select,
)
from pytfjs.core.shapes import Shape
from pytfjs.kernels.checks import per_axis, require_dtype, require_rank, require_shape, whole_sizes
from pytfjs.kernels.composite import Call, Operand, composite_kernel
from pytfjs.kernels.movement import reverse
from pytfjs.kernels.registration import elementwise_kernel, kernel
from pytfjs.kernels.sampling import FAR_OUTSIDE

# The values of the attribute `axis` below.
ROWS, COLUMNS = 0, 1
_OPAQUE = 255


def _require_images(image: Operand) -> None:
    require_rank("image", image, 4)
    require_dtype("image", image, "float32")


def _each_image(call: Call, image: Operand) -> Operand:
    return call("Range", start=0, stop=image.shape[0], step=1, dtype="int32")


@kernel("FlipLeftRight")
def flip_left_right(image: Array) -> Array:
    _require_images(image)
    return reverse(image, dims=2)


@kernel("CropPositions")
def crop_positions(boxes: Array, *, axis: int, count: int, extent: int) -> Array:
    """`count` positions from one edge of each box to the other, in an axis of `extent` pixels."""
    gaps = count - 1 or 2  # a single position is in the middle

    def element(box: Index, *pixel: Index) -> Scalar:
        step = cast(pixel[axis] if count > 1 else 1, "float32")
        # Dividing last keeps a box that ends on the image's edge from being rounded past it.
        scaled = boxes[box, axis] * (gaps - step) + boxes[box, axis + 2] * step
        position = minimum(scaled * (extent - 1) / gaps, extent - 1)
        is_inside = ((scaled >= 0) & (scaled <= gaps)) | (extent == 1)
        return select(is_inside, position, FAR_OUTSIDE)

    return compute((boxes.shape[0], *((count, 1) if axis == ROWS else (1, count))), element)


@composite_kernel("CropAndResize")
def crop_and_resize(
    call: Call,
    image: Operand,
    boxes: Operand,
    box_ind: Operand,
    *,
    crop_size: Shape,
    method: str = "bilinear",
    extrapolation_value: float = 0,
) -> Operand:
    require_rank("image", image, 4)
    require_rank("boxes", boxes, 2)
    require_dtype("boxes", boxes, "float32")
    require_dtype("box_ind", box_ind, "int32")
    require_shape("boxes", boxes, (boxes.shape[0], 4))
    require_shape("box_ind", box_ind, boxes.shape[:1])
    positions = [
        call("CropPositions", boxes, axis=axis, count=count, extent=image.shape[1 + axis])
        for axis, count in enumerate(per_axis("crop_size", crop_size, 2))
    ]
    return call("Sample", image, box_ind, *positions, method=method, fill=(extrapolation_value,))


@kernel("RotatedPositions")
def rotated_positions(
    sine: Array, cosine: Array, *, axis: int, size: Shape, center: tuple[float, ...]
) -> Array:
    """The angle is an input, so that a new one needs no new code."""
    middle_x, middle_y = center[0] * size[1], center[1] * size[0]

    def element(_: Index, row: Index, column: Index) -> Scalar:
        x, y = cast(column, "float32") - middle_x, cast(row, "float32") - middle_y
        if axis == ROWS:
            return x * sine[()] + y * cosine[()] + middle_y
        return x * cosine[()] - y * sine[()] + middle_x

    return compute((1, *size), element)


@composite_kernel("RotateWithOffset")
def rotate_with_offset(
    call: Call,
    image: Operand,
    *,
    radians: float,
    fill_value: float | tuple[float, ...] = 0,
    center: float | tuple[float, ...] = 0.5,
) -> Operand:
    _require_images(image)
    middle = center if isinstance(center, tuple) else (center, center)
    fill = (*fill_value, _OPAQUE) if isinstance(fill_value, tuple) else (fill_value,)
    if len(middle) != 2:
        raise ValueError(f"center must be a number or [x, y], got {center}")
    if isinstance(fill_value, tuple) and len(fill_value) != 3:
        raise ValueError(f"fill_value must be a number or [red, green, blue], got {fill_value}")
    angle = [call("Fill", shape=(), value=function(radians)) for function in (math.sin, math.cos)]
    positions = [
        call("RotatedPositions", *angle, axis=axis, size=image.shape[1:3], center=middle)
        for axis in (ROWS, COLUMNS)
    ]
    return call("Sample", image, _each_image(call, image), *positions, method="nearest", fill=fill)


@kernel("ProjectedPositions")
def projected_positions(transforms: Array, *, axis: int, size: Shape) -> Array:
    def element(batch: Index, row: Index, column: Index) -> Scalar:
        def plane(first: int, constant: Scalar | float) -> Scalar:
            return transforms[batch, first] * column + transforms[batch, first + 1] * row + constant

        first = 3 if axis == ROWS else 0
        return plane(first, transforms[batch, first + 2]) / plane(6, 1)

    return compute((transforms.shape[0], *size), element)


@elementwise_kernel("FoldPositions")
def fold_positions(x: Scalar, *, fill_mode: str, extent: int, is_slope: bool = False) -> Scalar:
    """Positions brought within an axis of `extent` pixels, or the slope of doing so."""
    last, folded, slope = extent - 1, x, cast(1, "float32")
    if fill_mode == "reflect":
        turn = x - 2 * extent * floor(x / (2 * extent))
        folded = select(turn < extent, turn, 2 * extent - 1 - turn)
        slope = select(turn < extent, slope, -slope)
    elif fill_mode == "wrap":
        # TensorFlow counts the turns in steps of `last` pixels, and models are trained with that.
        turns = floor(abs(x) / max(last, 1))
        folded = x + extent * select(x < 0, turns + 1, select(x > last, -turns, 0))
    if is_slope:
        return select((folded >= 0) & (folded <= last), slope, 0)
    return select(abs(x) < math.inf, minimum(maximum(folded, 0), last), FAR_OUTSIDE)


@composite_kernel("Transform")
def transform(
    call: Call,
    image: Operand,
    transforms: Operand,
    *,
    interpolation: str = "nearest",
    fill_mode: str = "constant",
    fill_value: float = 0,
    output_shape: Shape | None = None,
) -> Operand:
    _require_images(image)
    require_dtype("transforms", transforms, "float32")
    if transforms.shape != (1, 8):
        require_shape("transforms", transforms, (image.shape[0], 8))
    if fill_mode not in ("constant", "nearest", "reflect", "wrap"):
        raise ValueError(f"fill_mode must be constant, nearest, reflect or wrap, got {fill_mode!r}")
    size = whole_sizes("output_shape", output_shape or image.shape[1:3], 2)

    def positions(axis: int) -> Operand:
        projected = call("ProjectedPositions", transforms, axis=axis, size=size)
        if fill_mode == "constant":
            return projected
        return call("FoldPositions", projected, fill_mode=fill_mode, extent=image.shape[1 + axis])

    inputs = (image, _each_image(call, image), positions(ROWS), positions(COLUMNS))
    return call("Sample", *inputs, method=interpolation, fill=(fill_value,))
