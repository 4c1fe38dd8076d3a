"""The eager context, and ops that run in it."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from pytfjs.backends.tensorflow import library
from pytfjs.backends.tensorflow.definitions import EncodedAttrs, Groups, set_attrs
from pytfjs.backends.tensorflow.handles import Handle
from pytfjs.backends.tensorflow.library import Owned, Pointer, Status, array_of, c, checked
from pytfjs.backends.tensorflow.wire import field
from pytfjs.core.locks import Lock
from pytfjs.core.processors import thread_count

# TensorFlow keeps a kernel for every op with new attributes, and never drops one by itself.
MAX_KERNELS = 4096
# The numbers of the fields of a ConfigProto, and of a map's entry.
_DEVICE_COUNT, _THREADS_WITHIN_OPS, _THREADS_ACROSS_OPS = 1, 2, 5
_KEY, _VALUE = 1, 2

_kernels: set[int] = set()
_starting = Lock()


def config() -> bytes:
    """A ConfigProto: our number of threads, and no GPU, whose kernels do not check indices."""
    no_gpu = field(_DEVICE_COUNT, field(_KEY, b"GPU") + field(_VALUE, 0))
    threads = thread_count()
    return no_gpu + field(_THREADS_WITHIN_OPS, threads) + field(_THREADS_ACROSS_OPS, threads)


def start() -> None:
    with _starting:
        context()


@cache
def context() -> Pointer:
    """It lasts as long as the process, since any handle may still need it."""
    with library.default_settings():
        library.load()
        options = Owned(c.TFE_NewContextOptions(), c.TFE_DeleteContextOptions)
        checked(c.TFE_ContextOptionsSetConfig, options, config(), len(config()))
        pointer: Pointer = checked(c.TFE_NewContext, options)
        # Some of the settings are read only by the first op.
        _Launch(pointer, Operation("Neg", (), [0], 1)).run([Handle.of(np.zeros(1, np.float32))])
    return pointer


class Operation:
    """An op with its attributes, for inputs of the same types at every call."""

    def __init__(self, name: str, attrs: EncodedAttrs, groups: Groups, results: int) -> None:
        self.name, self.attrs, self.groups, self.results = name, attrs, groups, results
        # Each is used by one thread at a time.
        self._idle: list[_Launch] = []

    def __call__(self, *inputs: Handle) -> list[Handle]:
        if c.is_forked:
            library.refuse_forked_child()
        try:
            launch = self._idle.pop()
        except IndexError:
            launch = self._new_launch()
        results = launch.run(inputs)
        self._idle.append(launch)  # one that failed may hold inputs, and is dropped
        return results

    def _new_launch(self) -> _Launch:
        _kernels.add(hash((self.name, self.attrs)))
        if len(_kernels) > MAX_KERNELS:
            _kernels.clear()
            c.TFE_ContextClearCaches(context())
        return _Launch(context(), self)


class _Launch:
    """A TFE_Op. Running it clears its inputs and keeps its attributes, so it can run again."""

    def __init__(self, context: Pointer, operation: Operation) -> None:
        self._op = Owned(checked(c.TFE_NewOp, context, operation.name.encode()), c.TFE_DeleteOp)
        set_attrs(c.TFE_OpSetAttrValueProto, self._op, operation.attrs)
        self._groups, self._status = operation.groups, Status()
        self._results: Any = (ctypes.c_void_p * operation.results)()
        self._count = array_of(ctypes.c_int, [operation.results])

    def run(self, inputs: Sequence[Handle]) -> list[Handle]:
        op, status = self._op.pointer, self._status.pointer
        # An input that could not be added makes the op fail, so one check at the end is enough.
        for group in self._groups:
            if isinstance(group, int):
                c.TFE_OpAddInput(op, inputs[group].pointer, status)
            else:
                pointers = [handle.pointer for handle in inputs[group]]
                c.TFE_OpAddInputList(op, array_of(ctypes.c_void_p, pointers), len(pointers), status)
        c.TFE_Execute(op, self._results, self._count, status)
        if c.TF_GetCode(status):
            self._status.check()
        return list(map(Handle, self._results[:]))
