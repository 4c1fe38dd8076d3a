"""Matrix products and other contractions, and their gradients."""

from __future__ import annotations

from pytfjs.engine.convert import TensorLike
from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.binding import method
from pytfjs.ops.operands import operands

__all__ = ["matmul"]


@method
def matmul(
    a: TensorLike, b: TensorLike, transpose_a: bool = False, transpose_b: bool = False
) -> Tensor:
    """The product of matrices, which are the last two axes. Any axes before them broadcast.

    >>> tf.matmul([[1, 2]], [[1, 2], [3, 4]]).array()
    [[7.0, 10.0]]
    """
    return run("BatchMatMul", *operands(a, b), transpose_a=transpose_a, transpose_b=transpose_b)
