"""Tensors element by element: filling one in, and printing one."""

from __future__ import annotations

import builtins
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pytfjs.core.dtypes import HostArray, as_dtype
from pytfjs.core.shapes import check_size, row_major_strides
from pytfjs.engine.convert import TensorLike, as_tensor, to_array
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.basic.creation import DTypeLike
from pytfjs.ops.binding import method
from pytfjs.ops.operands import Integers, integer, integer_list

__all__ = ["TensorBuffer", "buffer", "print"]


class TensorBuffer:
    """Values that can be changed one by one, and then become a tensor.

    >>> cells = tf.TensorBuffer([2, 2])
    >>> cells.set(5, 1, 0)
    >>> cells.get(1, 0), cells.to_tensor().array()
    (5.0, [[0.0, 0.0], [5.0, 0.0]])
    """

    def __init__(
        self, shape: Integers, dtype: DTypeLike | None = None, values: TensorLike | None = None
    ) -> None:
        self.shape = integer_list("buffer", "shape", shape)
        check_size(self.shape)
        self.dtype = "float32" if dtype is None else as_dtype(dtype)
        self.rank, self.size = len(self.shape), math.prod(self.shape)
        self.strides = row_major_strides(self.shape)[:-1]
        if values is None:
            zero = to_array(b"" if self.dtype == "string" else 0, self.dtype)
            values = np.broadcast_to(zero, self.size)
        # Flat, and free to be written to directly.
        self.values: HostArray = to_array(values, self.dtype).reshape(-1)
        if self.values.size != self.size:
            raise ValueError(
                f"buffer: shape {list(self.shape)} needs {self.size} values, got {self.values.size}"
            )

    def set(self, value: complex | str | bytes, *locs: int) -> None:
        """Write the element at a position."""
        self.values[self.loc_to_index(locs)] = to_array(value, self.dtype).item()

    def get(self, *locs: int) -> Any:
        """The element at a position, as a Python number or bytes."""
        return self.values.item(self.loc_to_index(locs))

    def loc_to_index(self, locs: Sequence[int]) -> int:
        """Where a position lies in `values`."""
        position = integer_list("buffer", "locs", locs) or (0,)
        shape = self.shape or (1,)
        try:
            return int(np.ravel_multi_index(position, shape))
        except ValueError:
            raise IndexError(
                f"buffer: {list(locs)} is no position in shape {list(self.shape)}"
            ) from None

    def index_to_loc(self, index: int) -> list[int]:
        """The inverse of `loc_to_index`."""
        return [*map(int, np.unravel_index(integer("buffer", "index", index), self.shape))]

    def to_tensor(self) -> Tensor:
        """A tensor of the present values, which later writes do not change."""
        return as_tensor(self.values.reshape(self.shape), self.dtype)

    def __repr__(self) -> str:
        return f"TensorBuffer(shape={self.shape}, dtype={self.dtype})"


def _buffer_of(x: Tensor) -> TensorBuffer:
    """A copy of the values that can be changed."""
    return TensorBuffer(x.shape, x.dtype, x)


_buffer_of.__name__ = "buffer"
method(_buffer_of)


def buffer(
    shape: Integers, dtype: DTypeLike | None = None, values: TensorLike | None = None
) -> TensorBuffer:
    """A `TensorBuffer` of zeros, or of a copy of `values`.

    >>> tf.buffer([2], "int32", [3, 4]).get(1)
    4
    """
    return TensorBuffer(shape, dtype, values)


@method
def print(x: TensorLike, verbose: bool = False) -> None:
    """Print the values, shape and dtype. A long tensor is abridged unless `verbose`.

    >>> tf.print([1, 2])
    Tensor([1., 2.], shape=(2,), dtype=float32)
    """
    tensor = x if isinstance(x, Tensor) else as_tensor(x)
    with np.printoptions(threshold=tensor.size if verbose else None):
        builtins.print(repr(tensor))
