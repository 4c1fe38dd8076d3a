"""Resizing, and its gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pytfjs.core.registry import Attrs
from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import TensorLike
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.binding import method
from pytfjs.ops.nn.arguments import on_batch
from pytfjs.ops.operands import frozen


def _resize(op: str, kernel: str, images: TensorLike, size: Sequence[int], **flags: Any) -> Tensor:
    def apply(batch: Tensor) -> Tensor:
        return run(kernel, batch, size=frozen(size), **flags)

    return on_batch(op, images, 4, apply, "images")


@method
def resize_bilinear(
    images: TensorLike,
    size: Sequence[int],
    align_corners: bool = False,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Resize an image or a batch to `size`, [height, width], by blending four neighbours.

    By default the top left pixels line up. With `align_corners` all four corner pixels do, and
    with `half_pixel_centers` the outer edges do, as in most image libraries. Gives float32.

    >>> tf.image.resize_bilinear([[[1], [2], [3]]], [1, 6]).data().tolist()
    [1.0, 1.5, 2.0, 2.5, 3.0, 3.0]
    """
    flags = {"align_corners": align_corners, "half_pixel_centers": half_pixel_centers}
    return _resize("resize_bilinear", "ResizeBilinear", images, size, **flags)


@method
def resize_nearest_neighbor(
    images: TensorLike,
    size: Sequence[int],
    align_corners: bool = False,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Resize an image or a batch by copying pixels, which keeps the dtype. See `resize_bilinear`.

    >>> tf.image.resize_nearest_neighbor([[[1], [2]]], [1, 4]).data().tolist()
    [1.0, 1.0, 2.0, 2.0]
    """
    flags = {"align_corners": align_corners, "half_pixel_centers": half_pixel_centers}
    return _resize("resize_nearest_neighbor", "ResizeNearestNeighbor", images, size, **flags)


def _register_gradients(name: str) -> None:
    @gradient(name)
    def resize_gradient(dy: Tensor, images: Tensor, attrs: Attrs) -> Gradients:
        return {"images": lambda: run(f"{name}Grad", images, dy, **attrs)}

    @gradient(f"{name}Grad")
    def resize_grad_gradient(dx: Tensor, dy_spec: Spec, attrs: Attrs) -> Gradients:
        return {"dy": lambda: run(name, dx, **{**attrs, "size": dy_spec.shape[1:3]})}


_register_gradients("ResizeBilinear")
_register_gradients("ResizeNearestNeighbor")
