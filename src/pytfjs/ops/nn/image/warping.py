"""Flipping, cropping, rotating and transforming batches of images, and the gradients of those."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from pytfjs.core.registry import Attrs
from pytfjs.core.shapes import Shape
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.state import per_thread
from pytfjs.engine.tape import Gradients, Thunk, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.warping import COLUMNS, ROWS
from pytfjs.kernels.warping import rotate_with_offset as rotation_in_parts
from pytfjs.ops import basic
from pytfjs.ops.nn.products import matmul
from pytfjs.ops.operands import as_indices, frozen, real_number, sum_to_shape


def flip_left_right(image: TensorLike) -> Tensor:
    """Mirror each float32 image of a batch.

    >>> tf.image.flip_left_right([[[[1], [2], [3]]]]).data().tolist()
    [3.0, 2.0, 1.0]
    """
    return run("FlipLeftRight", as_tensor(image))


def crop_and_resize(
    image: TensorLike,
    boxes: TensorLike,
    box_ind: TensorLike,
    crop_size: Sequence[int],
    method: str = "bilinear",
    extrapolation_value: float = 0,
) -> Tensor:
    """Cut boxes from a batch of images, and resize each to `crop_size`, [height, width].

    Box `i` is [y1, x1, y2, x2] in image `box_ind[i]`, with 0 at the first pixel and 1 at the last.
    `method` is "bilinear" or "nearest", and `extrapolation_value` fills what is off the image.

    >>> tf.image.crop_and_resize([[[[0], [4]]]], [[0, 0.5, 1, 1]], [0], [1, 3]).data().tolist()
    [2.0, 3.0, 4.0]
    """
    inputs = (as_tensor(image), as_tensor(boxes, "float32"), as_indices(box_ind))
    fill = real_number("crop_and_resize", "extrapolation_value", extrapolation_value)
    size = frozen(crop_size)
    return run("CropAndResize", *inputs, crop_size=size, method=method, extrapolation_value=fill)


def rotate_with_offset(
    image: TensorLike,
    radians: float,
    fill_value: float | Sequence[float] = 0,
    center: float | Sequence[float] = 0.5,
) -> Tensor:
    """Turn a batch of float32 images anticlockwise about `center`, [x, y] as shares of the size.

    `fill_value`, a number or an opaque [red, green, blue], fills what comes from off the image.

    >>> tf.image.rotate_with_offset([[[[1], [2]], [[3], [4]]]], np.pi / 2, 0, 0.25).data().tolist()
    [2.0, 4.0, 1.0, 3.0]
    """
    attrs = {
        "radians": real_number("rotate_with_offset", "radians", radians),
        "fill_value": frozen(fill_value),
        "center": frozen(center),
    }
    if per_thread.state.tracer is not None:
        return run("RotateWithOffset", as_tensor(image), **attrs)
    # The whole kernel would be compiled for each angle, and its parts serve them all.
    turned: Tensor = rotation_in_parts(run, as_tensor(image), **attrs)
    return turned


def transform(
    image: TensorLike,
    transforms: TensorLike,
    interpolation: str = "nearest",
    fill_mode: str = "constant",
    fill_value: float = 0,
    output_shape: Sequence[int] | None = None,
) -> Tensor:
    """Apply a projective transform to each float32 image of a batch, or one to all of them.

    With a row [a, b, c, d, e, f, g, h] of `transforms`, the output at (x, y) is the input at
    `(a*x + b*y + c, d*x + e*y + f) / (g*x + h*y + 1)`. `interpolation` is "nearest" or "bilinear".
    `fill_mode` says what lies off the image: "constant" (`fill_value`), "nearest", "reflect" or
    "wrap". `output_shape` is [height, width].

    >>> tf.image.transform([[[[1], [2], [3]]]], [[1, 0, 1, 0, 1, 0, 0, 0]]).data().tolist()
    [2.0, 3.0, 0.0]
    """
    return run(
        "Transform",
        as_tensor(image),
        as_tensor(transforms, "float32"),
        interpolation=interpolation,
        fill_mode=fill_mode,
        fill_value=real_number("transform", "fill_value", fill_value),
        output_shape=frozen(output_shape),
    )


@gradient("FlipLeftRight")
def flip_left_right_gradient(dy: Tensor) -> Gradients:
    return {"image": lambda: flip_left_right(dy)}


def _for_positions(
    dy: Tensor, image: Tensor, sources: Tensor, rows: Tensor, columns: Tensor, attrs: Attrs
) -> dict[str, Thunk]:
    """The gradients of `sum(dy * Sample(image, sources, rows, columns))` for rows and columns."""

    def along(axis: int, shape: Shape) -> Tensor | None:
        slopes = list(attrs["slopes"])
        if attrs["method"] == "nearest" or slopes[axis]:
            return None
        slopes[axis] = True
        slope = run("Sample", image, sources, rows, columns, **{**attrs, "slopes": tuple(slopes)})
        return sum_to_shape((dy * slope).sum(-1), shape)

    return {
        "rows": partial(along, ROWS, rows.shape),
        "columns": partial(along, COLUMNS, columns.shape),
    }


@gradient("Sample")
def sample_gradient(
    dy: Tensor, image: Tensor, sources: Tensor, rows: Tensor, columns: Tensor, attrs: Attrs
) -> Gradients:
    how = {"method": attrs["method"], "slopes": attrs["slopes"], "image_shape": image.shape}
    return {
        "image": lambda: run("SampleGrad", dy, sources, rows, columns, **how),
        **_for_positions(dy, image, sources, rows, columns, attrs),
    }


@gradient("SampleGrad")
def sample_grad_gradient(
    image: Tensor, dy: Tensor, sources: Tensor, rows: Tensor, columns: Tensor, attrs: Attrs
) -> Gradients:
    how = {"method": attrs["method"], "slopes": attrs["slopes"]}
    return {
        "dy": lambda: run("Sample", image, sources, rows, columns, **how),
        **_for_positions(dy, image, sources, rows, columns, how),
    }


@gradient("CropPositions")
def crop_positions_gradient(dy: Tensor, axis: int, count: int, extent: int) -> Gradients:
    def for_boxes() -> Tensor:
        shares = np.linspace(0, 1, count) if count > 1 else np.array([0.5])
        jacobian = np.zeros((count, 4))
        jacobian[:, axis], jacobian[:, axis + 2] = 1 - shares, shares
        return matmul(dy.reshape([dy.shape[0], count]), jacobian * (extent - 1))

    return {"boxes": for_boxes}


@gradient("ProjectedPositions")
def projected_positions_gradient(
    dy: Tensor, transforms: Tensor, result: Tensor, axis: int, size: Shape
) -> Gradients:
    def for_transforms() -> Tensor:
        x, y = basic.range(0, size[1]), basic.range(0, size[0]).expand_dims(1)
        scaled = dy / (transforms[:, 6, None, None] * x + transforms[:, 7, None, None] * y + 1)
        terms = (scaled * x, scaled * y, scaled, -scaled * result * x, -scaled * result * y)
        sums = [term.sum([1, 2]) for term in terms]
        own, other = sums[:3], [basic.zeros_like(sums[0])] * 3
        return basic.stack([*(other + own if axis == ROWS else own + other), *sums[3:]], 1)

    return {"transforms": for_transforms}


@gradient("FoldPositions")
def fold_positions_gradient(dy: Tensor, x: Tensor, attrs: Attrs) -> Gradients:
    if attrs["is_slope"]:
        return {}
    return {"x": lambda: dy * run("FoldPositions", x, **{**attrs, "is_slope": True})}
