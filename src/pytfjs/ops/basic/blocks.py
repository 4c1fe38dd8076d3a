"""Moving blocks of pixels between the spatial axes and the batch or the channels."""

from __future__ import annotations

from typing import Literal

from pytfjs.core.shapes import Shape, Spec
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.blocks import depth_shuffle
from pytfjs.kernels.checks import require_dtype
from pytfjs.kernels.movement import Paddings
from pytfjs.ops.basic.slicing import PaddingsLike, size_pairs
from pytfjs.ops.binding import method
from pytfjs.ops.operands import Integers, integer, integer_list

__all__ = ["batch_to_space_nd", "depth_to_space", "space_to_batch_nd"]


@method
def depth_to_space(
    x: TensorLike, block_size: int, data_format: Literal["NHWC", "NCHW"] = "NHWC"
) -> Tensor:
    """Spread the channels of each pixel over a square of pixels, as upscaling networks do.

    >>> tf.depth_to_space([[[[1, 2, 3, 4]]]], 2).array()
    [[[[1.0], [2.0]], [[3.0], [4.0]]]]
    """
    x, size = as_tensor(x), integer("depth_to_space", "block_size", block_size)
    require_dtype("depth_to_space: x", x.spec, "float32")
    return run("DepthToSpace", x, block_size=size, data_format=data_format)


@gradient("DepthToSpace")
def depth_to_space_gradient(
    dy: Tensor, x_spec: Spec, block_size: int, data_format: str
) -> Gradients:
    back = depth_shuffle(x_spec.shape, block_size, data_format).inverse(x_spec.shape)
    return {"x": lambda: dy.reshape(back.split).transpose(back.perm).reshape(back.merged)}


@method
def space_to_batch_nd(x: TensorLike, block_shape: Integers, paddings: PaddingsLike) -> Tensor:
    """Pad the axes after the batch, and move each position within a block to a batch of its own.

    >>> tf.space_to_batch_nd([[1, 2, 3]], [2], [[0, 1]]).array()
    [[1.0, 3.0], [2.0, 0.0]]
    """
    block = integer_list("space_to_batch_nd", "block_shape", block_shape)
    pairs = size_pairs("space_to_batch_nd", "paddings", paddings)
    return run("SpaceToBatchND", as_tensor(x), block_shape=block, paddings=pairs)


@gradient("SpaceToBatchND")
def space_to_batch_gradient(dy: Tensor, block_shape: Shape, paddings: Paddings) -> Gradients:
    return {"x": lambda: batch_to_space_nd(dy, block_shape, paddings)}


@method
def batch_to_space_nd(x: TensorLike, block_shape: Integers, crops: PaddingsLike) -> Tensor:
    """The reverse of `space_to_batch_nd`.

    >>> tf.batch_to_space_nd([[1, 3], [2, 0]], [2], [[0, 1]]).array()
    [[1.0, 2.0, 3.0]]
    """
    block = integer_list("batch_to_space_nd", "block_shape", block_shape)
    pairs = size_pairs("batch_to_space_nd", "crops", crops)
    return run("BatchToSpaceND", as_tensor(x), block_shape=block, crops=pairs)


@gradient("BatchToSpaceND")
def batch_to_space_gradient(dy: Tensor, block_shape: Shape, crops: Paddings) -> Gradients:
    return {"x": lambda: space_to_batch_nd(dy, block_shape, crops)}
