"""Finds the TensorFlow C library, declares its functions, and turns its statuses into errors."""

from __future__ import annotations

import ctypes
import importlib.util
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from pytfjs.core.errors import BackendError

Pointer: TypeAlias = int

_C_TYPES: dict[str, Any] = {
    "*": ctypes.c_void_p,
    "text": ctypes.c_char_p,
    "int": ctypes.c_int,
    "int64": ctypes.c_int64,
    "size": ctypes.c_size_t,
    "byte": ctypes.c_ubyte,
    "void": None,
}
# The result, the name and the parameters. Calls marked with "!" may take long and release the GIL.
_DECLARATIONS = """
    text TF_Version
    * TF_NewStatus
    void TF_DeleteStatus *
    void TF_SetStatus * int text
    int TF_GetCode *
    text TF_Message *
    * TF_NewBuffer
    void TF_DeleteBuffer *
    * TF_AllocateTensor int * int size
    void TF_DeleteTensor *
    * TF_TensorData *
    int TF_TensorType *
    int TF_NumDims *
    int64 TF_Dim * int
    void TF_StringInit *
    void TF_StringCopy * text size
    * TF_StringGetDataPointer *
    size TF_StringGetSize *
    * TFE_NewTensorHandle * *
    void TFE_DeleteTensorHandle *
    int TFE_TensorHandleDataType *
    int TFE_TensorHandleNumDims * *
    int64 TFE_TensorHandleDim * int *
    * TFE_TensorHandleResolve * *
    * TFE_NewContextOptions
    void TFE_ContextOptionsSetConfig * text size *
    void TFE_DeleteContextOptions *
    * TFE_NewContext * *
    void TFE_ContextClearCaches *
    void TFE_ContextAddFunction * * *
    void TFE_ContextRemoveFunction * text *
    * TFE_NewOp * text *
    void TFE_DeleteOp *
    void TFE_OpSetAttrValueProto * text text size *
    void TFE_OpAddInput * * *
    void TFE_OpAddInputList * * int *
    void TFE_Execute! * * * *
    * TF_NewGraph
    void TF_DeleteGraph *
    void TF_GraphGetOpDef * text * *
    * TF_GraphOperationByName * text
    * TF_NewOperation * text text
    void TF_SetAttrValueProto * text text size *
    void TF_AddInput * output
    void TF_AddInputList * * int
    * TF_FinishOperation * *
    int TF_OperationNumOutputs *
    * TF_GraphToFunction * text byte int * int * int * * * text *
    void TF_DeleteFunction *
    * TF_NewSessionOptions
    void TF_SetConfig * text size *
    void TF_DeleteSessionOptions *
    * TF_LoadSessionFromSavedModel! * * text * int * * *
    void TF_SessionRun! * * * * int * * int * int * *
    void TF_DeleteSession! * *
"""
# TensorFlow reads these once, as it starts. Its log repeats what our exceptions say, and the
# oneDNN kernels treat NaN differently and are many times slower on some processors.
_SETTINGS = {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_ENABLE_ONEDNN_OPTS": "0"}
_INVALID_ARGUMENT, _RESOURCE_EXHAUSTED, _OUT_OF_RANGE, _UNIMPLEMENTED = 3, 8, 11, 12


class Refusal(ValueError):
    """TensorFlow found fault with the arguments of a call."""


class Output(ctypes.Structure):
    """One result of a node in a graph."""

    _fields_ = (("operation", ctypes.c_void_p), ("index", ctypes.c_int))


class _Buffer(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("length", ctypes.c_size_t))


class _Functions:
    """The library's functions as attributes, once `load` has run."""

    is_forked = False

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the TensorFlow library has not been loaded, so it has no {name}")


c = _Functions()


def library_path() -> str:
    if named := os.environ.get("PYTFJS_TENSORFLOW_LIBRARY"):
        return os.path.expanduser(named)
    package = importlib.util.find_spec("tensorflow")  # this runs none of its code
    for folder in (package and package.submodule_search_locations) or ():
        for path in sorted(Path(folder).glob("libtensorflow_cc.*")):
            return str(path)
    raise BackendError(
        'the TensorFlow library is missing: run `pip install "pytfjs[tensorflow]"`, or set '
        "PYTFJS_TENSORFLOW_LIBRARY to the file of a standalone libtensorflow"
    )


def load() -> None:
    path, types = library_path(), {**_C_TYPES, "output": Output}
    try:
        long_calls, short_calls = ctypes.CDLL(path), ctypes.PyDLL(path)
        for declaration in _DECLARATIONS.strip().splitlines():
            result, marked_name, *parameters = declaration.split()
            name = marked_name.removesuffix("!")
            function = getattr(short_calls if name == marked_name else long_calls, name)
            function.restype, function.argtypes = types[result], [types[p] for p in parameters]
            setattr(c, name, function)
    except (OSError, AttributeError) as error:
        raise BackendError(f"{path} is no usable TensorFlow C library: {error}") from None
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: setattr(c, "is_forked", True))


@contextmanager
def default_settings() -> Iterator[None]:
    """Those that the user has not chosen. Child processes do not inherit them."""
    added = {name: value for name, value in _SETTINGS.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


def refuse_forked_child() -> None:
    if c.is_forked:
        raise BackendError(
            "this process was forked after TensorFlow had started, and lacks its threads: start "
            'processes with multiprocessing.get_context("spawn"), or use the cpu backend in them'
        )


class Owned:
    """An object of the library's, which is deleted with this one."""

    def __init__(self, pointer: Pointer, delete: Callable[[Pointer], None]) -> None:
        self.pointer, self._delete = pointer, delete
        self._as_parameter_ = pointer

    def __del__(self) -> None:
        self._delete(self.pointer)


class Status(Owned):
    def __init__(self) -> None:
        super().__init__(c.TF_NewStatus(), c.TF_DeleteStatus)

    def check(self) -> None:
        if code := c.TF_GetCode(self.pointer):
            message = c.TF_Message(self.pointer).decode(errors="replace")
            c.TF_SetStatus(self.pointer, 0, b"")
            if code in (_INVALID_ARGUMENT, _OUT_OF_RANGE, _UNIMPLEMENTED):
                raise Refusal(message)
            raise (MemoryError if code == _RESOURCE_EXHAUSTED else BackendError)(message)


class _PerThread(threading.local):
    status: Status | None = None


_per_thread = _PerThread()


def checked(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function whose last parameter is a status."""
    # A finalizer may call this in the middle of another call, so a status is taken, not shared.
    status, _per_thread.status = _per_thread.status or Status(), None
    result = function(*arguments, status.pointer)
    status.check()
    _per_thread.status = status
    return result


def filled_buffer(function: Callable[..., Any], *arguments: Any) -> bytes:
    """Call a function whose last parameters are a buffer to fill and a status."""
    buffer = Owned(c.TF_NewBuffer(), c.TF_DeleteBuffer)
    checked(function, *arguments, buffer)
    content = _Buffer.from_address(buffer.pointer)
    return ctypes.string_at(content.data, content.length)


def array_of(c_type: Any, values: Any) -> Any:
    return (c_type * len(values))(*values)
