"""The five element types of TF.js, and how they combine."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

DType: TypeAlias = Literal["float32", "int32", "bool", "complex64", "string"]
HostArray: TypeAlias = NDArray[Any]

# Strings are object arrays of bytes.
NUMPY_DTYPES: dict[DType, np.dtype[Any]] = {
    "bool": np.dtype(np.bool_),
    "int32": np.dtype(np.int32),
    "float32": np.dtype(np.float32),
    "complex64": np.dtype(np.complex64),
    "string": np.dtype(object),
}
DTYPE_OF_NUMPY: dict[np.dtype[Any], DType] = {numpy: name for name, numpy in NUMPY_DTYPES.items()}

# The kernel language has no values of these types, so kernels on them run in NumPy.
HOST_DTYPES: frozenset[DType] = frozenset({"complex64", "string"})

_WIDTH = {name: position for position, name in enumerate(NUMPY_DTYPES)}
_DTYPE_OF_KIND: dict[str, DType] = {
    "b": "bool",
    "i": "int32",
    "u": "int32",
    "f": "float32",
    "c": "complex64",
    "O": "string",
    "S": "string",
    "T": "string",
    "U": "string",
}


def as_dtype(dtype: object) -> DType:
    """The dtype that a name, a NumPy dtype or a Python type stands for."""
    if isinstance(dtype, str) and dtype in NUMPY_DTYPES:
        return dtype
    if isinstance(dtype, np.dtype | type) and np.dtype(dtype).kind in _DTYPE_OF_KIND:
        return _DTYPE_OF_KIND[np.dtype(dtype).kind]
    raise TypeError(f"dtype must be one of {', '.join(NUMPY_DTYPES)}, got {dtype!r}")


def upcast(a: DType, b: DType) -> DType:
    """The narrowest dtype that stands for values of both."""
    if a != b and "string" in (a, b):
        raise TypeError(f"{a} and {b} values cannot be combined")
    return a if _WIDTH[a] >= _WIDTH[b] else b


def item_size(dtype: DType) -> int:
    return NUMPY_DTYPES[dtype].itemsize
