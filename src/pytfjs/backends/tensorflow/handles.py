"""TensorFlow's tensors, to and from NumPy arrays."""

from __future__ import annotations

import ctypes
import math
from typing import Any

import numpy as np

from pytfjs.backends.tensorflow.library import Owned, Pointer, array_of, c, checked
from pytfjs.core.backend import DeviceArray
from pytfjs.core.dtypes import HostArray
from pytfjs.core.shapes import Shape

# TensorFlow's DataType, by NumPy's names where it has them.
TYPE_NAMES = dict(
    enumerate(
        """
        invalid float32 float64 int32 uint8 int16 int8 string complex64 int64 bool qint8 quint8
        qint32 bfloat16 qint16 quint16 uint16 complex128 float16 resource variant uint32 uint64
        """.split()  # noqa: SIM905
    )
)
TYPE_CODES = {name: code for code, name in TYPE_NAMES.items()}
NUMPY_TYPES: dict[str, np.dtype[Any]] = {
    name: np.dtype(object if name == "string" else name)
    for name in TYPE_CODES
    if name.startswith(("bool", "complex", "float", "int", "string", "uint"))
}
_CODE_OF_NUMPY = {dtype: TYPE_CODES[name] for name, dtype in NUMPY_TYPES.items()}
_STRING_BYTES = 24  # the size of a TF_TString


def type_name(code: int) -> str:
    return TYPE_NAMES.get(code, f"type {code}")


def to_tensor(array: HostArray) -> Owned:
    """A copy: an op may hand its input's memory on as its result, and the array may be a user's."""
    is_text, code = array.dtype == object, _CODE_OF_NUMPY[array.dtype]
    size = array.size * _STRING_BYTES if is_text else array.nbytes
    pointer = c.TF_AllocateTensor(code, array_of(ctypes.c_int64, array.shape), array.ndim, size)
    tensor, start = Owned(pointer, c.TF_DeleteTensor), pointer and c.TF_TensorData(pointer)
    if size and not start:
        raise MemoryError(f"TensorFlow could not allocate {size} bytes")
    if is_text:
        for position, text in enumerate(array.flat):
            c.TF_StringInit(start + position * _STRING_BYTES)
            c.TF_StringCopy(start + position * _STRING_BYTES, text, len(text))
    elif size:
        memory: Any = (ctypes.c_char * size).from_address(start)
        np.ndarray(array.shape, array.dtype, memory)[...] = array
    return tensor


def to_numpy(tensor: Owned) -> HostArray:
    """Numbers are not copied: the array keeps the tensor alive."""
    name = type_name(c.TF_TensorType(tensor))
    if name not in NUMPY_TYPES:
        raise TypeError(f"TensorFlow's {name} values cannot be read")
    shape = [c.TF_Dim(tensor, axis) for axis in range(c.TF_NumDims(tensor))]
    dtype, count, start = NUMPY_TYPES[name], math.prod(shape), c.TF_TensorData(tensor)
    if not count:
        return np.empty(shape, dtype)
    if name == "string":
        places = range(start, start + count * _STRING_BYTES, _STRING_BYTES)
        texts = (
            ctypes.string_at(c.TF_StringGetDataPointer(place), c.TF_StringGetSize(place))
            for place in places
        )
        return np.fromiter(texts, object, count).reshape(shape)
    memory: Any = (ctypes.c_char * (count * dtype.itemsize)).from_address(start)
    memory.owner = tensor
    return np.ndarray(shape, dtype, memory)


class Handle(DeviceArray):
    """A tensor of the eager API."""

    __slots__ = ("pointer",)

    def __init__(self, pointer: Pointer) -> None:
        self.pointer = pointer

    def __del__(self, c: Any = c) -> None:  # the default outlives the module at exit
        c.TFE_DeleteTensorHandle(self.pointer)

    def __reduce__(self) -> tuple[Any, ...]:
        return Handle.of, (self.numpy(),)

    def __repr__(self) -> str:
        return f"<TensorFlow {self.type} handle>"

    @staticmethod
    def of(array: HostArray) -> Handle:
        return Handle(checked(c.TFE_NewTensorHandle, to_tensor(array)))

    @property
    def type(self) -> str:
        return type_name(c.TFE_TensorHandleDataType(self.pointer))

    @property
    def shape(self) -> Shape:
        axes = range(checked(c.TFE_TensorHandleNumDims, self.pointer))
        return tuple(checked(c.TFE_TensorHandleDim, self.pointer, axis) for axis in axes)

    def numpy(self) -> HostArray:
        return to_numpy(Owned(checked(c.TFE_TensorHandleResolve, self.pointer), c.TF_DeleteTensor))
