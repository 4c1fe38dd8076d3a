"""`tf.linalg`: ops on the matrices in the last two axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import overload

import numpy as np

from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run, run_many
from pytfjs.engine.gradients import stop_gradient
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops import basic
from pytfjs.ops.namespaces import publish
from pytfjs.ops.nn.products import matmul
from pytfjs.ops.operands import as_type, integer, tensor_list

__all__ = ["band_part", "gram_schmidt", "qr"]
publish(__name__)


def _transposed(x: Tensor) -> Tensor:
    return basic.transpose(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2])


def _diagonals(name: str, count: int | Tensor, x: Tensor, axis: int) -> Tensor:
    if isinstance(count, Tensor):
        return count.read()
    number = integer("band_part", name, count)
    if x.rank >= 2 and number > x.shape[axis]:
        raise ValueError(f"band_part: {name} can be at most {x.shape[axis]}, got {number}")
    return as_tensor(max(number, -1), "int32")


def band_part(a: TensorLike, num_lower: int | Tensor, num_upper: int | Tensor) -> Tensor:
    """Zero all but the main diagonal and so many below and above it. Negative counts keep all.

    >>> tf.linalg.band_part([[1, 2], [3, 4]], -1, 0).array()
    [[1.0, 0.0], [3.0, 4.0]]
    """
    x = as_tensor(a)
    lower = _diagonals("num_lower", num_lower, x, -2)
    return run("MatrixBandPart", x, lower, _diagonals("num_upper", num_upper, x, -1))


@gradient("MatrixBandPart")
def band_part_gradient(dy: Tensor, num_lower: Tensor, num_upper: Tensor) -> Gradients:
    return {"input": lambda: band_part(dy, num_lower, num_upper)}


def qr(x: TensorLike, full_matrices: bool = False) -> tuple[Tensor, Tensor]:
    """Factor matrices into `q`, with orthonormal columns, and the upper triangular `r`.

    With `full_matrices`, `q` is square even if `x` has more rows than columns.

    >>> q, r = tf.linalg.qr([[3], [4]])
    >>> q.numpy(), r.array()
    (array([[-0.6], [-0.8]], dtype=float32), [[-5.0]])
    """
    q, r = run_many("Qr", as_type(as_tensor(x), "float32"))
    rows, columns = q.shape[-2:]
    if not full_matrices or rows == columns:
        return q, r
    # The whole q is a product of `columns` reflections, so q - I has that rank, and its first
    # columns give the others. In ops, that is differentiable too.
    identity = basic.eye(rows)
    moved = q - identity[:, :columns]
    mixture = matmul(moved[..., columns:, :], run("MatrixInverse", moved[..., :columns, :]))
    others = identity[:, columns:] + matmul(moved, mixture, transpose_b=True)
    zeros = basic.zeros((*r.shape[:-2], rows - columns, columns))
    return basic.concat([q, others], -1), basic.concat([r, zeros], -2)


@gradient("Qr")
def qr_gradient(dys: list[Tensor], input: Tensor, results: list[Tensor]) -> Gradients:
    (dq, dr), (q, r) = dys, results
    inner = q.shape[-1]
    # Columns past the square part of r are just the transposed q times those of the input.
    d_extra = dr[..., inner:]
    dq += matmul(input[..., inner:], d_extra, transpose_b=True)
    square, d_square = r[..., :inner], dr[..., :inner]
    twist = matmul(square, d_square, transpose_b=True) - matmul(dq, q, transpose_a=True)
    lower = band_part(twist, -1, 0)
    mirrored = lower + _transposed(lower) - band_part(twist, 0, 0)
    d_first = matmul(dq + matmul(q, mirrored), run("MatrixInverse", square), transpose_b=True)
    return {"input": lambda: basic.concat([d_first, matmul(q, d_extra)], -1)}


@gradient("MatrixInverse")
def inverse_gradient(dy: Tensor, result: Tensor) -> Gradients:
    return {"input": lambda: -matmul(matmul(result, dy, True), result, transpose_b=True)}


@overload
def gram_schmidt(xs: Tensor | np.ndarray) -> Tensor: ...
@overload
def gram_schmidt(xs: Sequence[TensorLike]) -> list[Tensor]: ...
def gram_schmidt(xs: Tensor | np.ndarray | Sequence[TensorLike]) -> Tensor | list[Tensor]:
    """Make the rows of a matrix, or a list of vectors, orthonormal, each to those before it.

    >>> tf.linalg.gram_schmidt(tf.tensor([[2, 0], [1, 3]])).equal(tf.eye(2)).all().array()
    True
    """
    if not isinstance(xs, Tensor | np.ndarray):
        return basic.unstack(gram_schmidt(basic.stack(tensor_list("gram_schmidt", xs))))
    x = as_tensor(xs)
    if x.rank != 2 or x.shape[0] > x.shape[1]:
        raise ValueError(
            "gram_schmidt: xs must be vectors, and no more of them than each has elements, "
            f"got shape {list(x.shape)}"
        )
    # Reflections give the same vectors as projections do, up to sign, and stay orthogonal.
    q, r = qr(_transposed(x))
    diagonal = basic.sum(band_part(stop_gradient(r), 0, 0), 0)
    return _transposed(basic.where(diagonal < 0, -q, q))
