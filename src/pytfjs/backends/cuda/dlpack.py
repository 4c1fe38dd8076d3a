"""DLPack capsules for device memory.

NumPy makes and opens them. It never touches the elements to do so, so device memory can pass for
its own while a capsule's device field says that it is on the host.
"""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from pytfjs.core.dtypes import NUMPY_DTYPES, HostArray
from pytfjs.core.shapes import Spec

CPU, CUDA = 1, 2

# Where the device field is in each kind of capsule: after a header, if any, and the address.
_DEVICE_OFFSETS = {b"dltensor": 8, b"dltensor_versioned": 40}
_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _on_device(capsule: Any, device: tuple[int, int]) -> Any:
    name = _name_of(capsule)
    field = (ctypes.c_int32 * 2).from_address(_pointer_of(capsule, name) + _DEVICE_OFFSETS[name])
    field[:] = list(device)
    return capsule


class Loan:
    """Device memory as NumPy describes memory. It lives as long as any capsule made of it."""

    def __init__(self, address: int, spec: Spec) -> None:
        self.__array_interface__ = {
            "data": (address, False),
            "shape": spec.shape,
            "typestr": NUMPY_DTYPES[spec.dtype].str,
            "version": 3,
        }

    def capsule(self, device: tuple[int, int], max_version: tuple[int, int] | None) -> Any:
        return _on_device(np.asarray(self).__dlpack__(max_version=max_version), device)


class _AsIfOnHost:
    def __init__(self, source: Any, stream: int) -> None:
        self._source, self._stream = source, stream

    def __dlpack__(self, **_: object) -> Any:
        return _on_device(self._source.__dlpack__(stream=self._stream), (CPU, 0))

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU, 0


def borrowed(source: Any, stream: int) -> HostArray:
    """Another library's array, ready for work on the stream. Only its layout may be looked at."""
    return np.from_dlpack(_AsIfOnHost(source, stream))
