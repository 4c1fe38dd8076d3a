"""DLPack, both ways. Values are copied unless `copy=False` asks to share them."""

from __future__ import annotations

from typing import Any

import numpy as np

from pytfjs.backends import find_backend
from pytfjs.core.dtypes import DTYPE_OF_NUMPY
from pytfjs.core.shapes import check_size
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.tensor import Tensor, data_of, from_host
from pytfjs.ops.binding import method

__all__ = ["from_dlpack"]

# DLPack's device types.
_HOST, _CUDA = 1, 2


def from_dlpack(x: Any, *, copy: bool = True) -> Tensor:
    """A tensor from an array of NumPy, PyTorch, JAX, CuPy or another library that speaks DLPack.

    With `copy=False` the memory is shared, and its owner must not write to it any more. The other
    way, pass a tensor to that library's `from_dlpack`.

    >>> np.from_dlpack(tf.from_dlpack(np.arange(3.0)))
    array([0., 1., 2.], dtype=float32)
    """
    if not hasattr(x, "__dlpack_device__"):
        raise TypeError(f"from_dlpack: x must speak DLPack, got {type(x).__name__}")
    if x.__dlpack_device__()[0] == _CUDA:
        cuda: Any = find_backend("cuda")
        return Tensor(*cuda.from_dlpack(x, copy=copy))
    array = np.from_dlpack(x)
    if copy:
        return as_tensor(array)
    check_size(array.shape)
    if not (array.dtype in DTYPE_OF_NUMPY and array.flags.c_contiguous and array.flags.aligned):
        raise ValueError(
            "from_dlpack: only contiguous float32, int32, bool or complex64 values can be shared, "
            f"got {array.dtype} with strides {array.strides}"
        )
    return from_host(array)


@method
def __dlpack__(x: Tensor, *, copy: bool | None = None, **options: Any) -> Any:
    if x.dtype == "string":
        raise BufferError("DLPack has no strings")
    data: Any = data_of(x.read())
    if isinstance(data, np.ndarray) or not hasattr(data, "__dlpack__"):
        data = np.asarray(x)
    # Not every library honours DLPack's read-only flag, so only a copy keeps a tensor unchanged.
    if isinstance(data, np.ndarray) and copy is not False:
        return data.copy().__dlpack__(**options)
    return data.__dlpack__(copy=copy is not False, **options)


@method
def __dlpack_device__(x: Tensor) -> tuple[int, int]:
    device: tuple[int, int] = getattr(data_of(x.read()), "__dlpack_device__", lambda: (_HOST, 0))()
    return device
