"""The immutable tensor."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from pytfjs.core.backend import Data, DeviceArray, to_host
from pytfjs.core.dtypes import DTYPE_OF_NUMPY, DType, HostArray
from pytfjs.core.errors import TracingError
from pytfjs.core.graph import Value
from pytfjs.core.shapes import Shape, Spec
from pytfjs.engine.tensor_methods import TensorMethods

_ids = itertools.count()


class Tensor(TensorMethods):
    """An immutable array of float32, int32, bool, complex64 or string values.

    >>> tf.tensor([[1, 2], [3, 4]])
    Tensor([[1., 2.],
            [3., 4.]], shape=(2, 2), dtype=float32)
    """

    __slots__ = ("__weakref__", "id", "spec", "storage")
    # Makes `array + tensor` a tensor, as `tensor + array` is.
    __array_priority__ = 100

    def __init__(self, spec: Spec, storage: Data | Value | None) -> None:
        self.spec = spec
        # The values; or their place in a graph, while tracing; or None, once disposed.
        self.storage: Any = storage
        self.id = next(_ids)

    @property
    def shape(self) -> Shape:
        return self.spec.shape

    @property
    def dtype(self) -> DType:
        return self.spec.dtype

    @property
    def rank(self) -> int:
        return len(self.spec.shape)

    @property
    def size(self) -> int:
        return math.prod(self.spec.shape)

    @property
    def is_traced(self) -> bool:
        """Whether `jit` is recording its use, so that it has no values yet."""
        return type(self.storage) is Value

    @property
    def is_disposed(self) -> bool:
        return self.storage is None

    def read(self) -> Tensor:
        """The tensor itself; for a variable, its present value."""
        return self

    def numpy(self) -> HostArray:
        """A copy of the values. `np.asarray(tensor)` gives a read-only view instead.

        Strings come as an object array of bytes.
        """
        return to_host(data_of(self.read())).copy()

    def array(self) -> Any:
        """The values as nested lists, with strings decoded."""
        values = np.asarray(self)
        if self.dtype == "string":
            values = np.frompyfunc(lambda text: text.decode(errors="replace"), 1, 1)(values)
        return np.asarray(values, object).tolist()

    def data(self) -> HostArray:
        """A flat copy of the values."""
        return self.numpy().reshape(-1)

    def item(self) -> Any:
        """The only value, as a Python number or bytes."""
        if self.size != 1:
            raise ValueError(f"a tensor of shape {list(self.shape)} is not a single value")
        return np.asarray(self).item()

    def dispose(self) -> None:
        """Free the values now. Dropping the last reference does the same."""
        self.storage = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        values = to_host(data_of(self.read()))
        if values.dtype == object:
            return np.array(values, dtype)
        # Unlike a view's flag, a read-only buffer cannot be made writable again.
        view = np.frombuffer(values.data.toreadonly(), values.dtype).reshape(values.shape)
        return np.array(view, dtype, copy=copy)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __format__(self, format_spec: str) -> str:
        return format(self.item(), format_spec) if format_spec else repr(self)

    def __index__(self) -> int:
        if self.dtype != "int32" or self.rank:
            raise TypeError(f"only an int32 scalar can be an index, got {self.spec}")
        return int(self.item())

    def __len__(self) -> int:
        if not self.rank:
            raise TypeError("a scalar tensor has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[row] for row in range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return from_host, (self.numpy(),)

    def __repr__(self) -> str:
        start, value = f"{type(self).__name__}(", self.read()
        if value.is_traced or value.is_disposed:
            values = "<traced>" if value.is_traced else "<disposed>"
        else:
            values = np.array2string(np.asarray(value), separator=", ", prefix=start)
        return f"{start}{values}, shape={self.shape}, dtype={self.dtype})"

    __hash__ = object.__hash__


def from_host(array: HostArray) -> Tensor:
    """Wrap an array of one of the five dtypes, without a copy. Nobody may write to it again."""
    array = np.require(np.asarray(array), requirements=["C", "A"])
    return Tensor(Spec(array.shape, DTYPE_OF_NUMPY[array.dtype]), array)


def data_of(tensor: Tensor) -> Data:
    storage = tensor.storage
    if isinstance(storage, np.ndarray | DeviceArray):
        return storage
    if storage is None:
        raise ValueError("the tensor has been disposed")
    raise TracingError(
        f"a {tensor.spec} tensor that `jit` traced has no values: within the function, replace "
        "Python control flow on it by tf.where or tf.scan; outside, use the function's results"
    )
