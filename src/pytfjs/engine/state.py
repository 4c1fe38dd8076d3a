"""What a thread is in the middle of: recording gradients, or tracing a function."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from pytfjs.backends import FACTORIES, find_backend
from pytfjs.core.backend import Backend, KernelTime

if TYPE_CHECKING:
    from pytfjs.core.registry import Attrs, Kernel
    from pytfjs.engine.tape import Tape
    from pytfjs.engine.tensor import Tensor
    from pytfjs.engine.tracer import Tracer

    Execute = Callable[[Kernel, Sequence[Tensor], Attrs], list[Tensor]]
    # Runs a kernel by calling `execute`, and may time it or look at its results.
    Observer = Callable[[Execute, Kernel, Sequence[Tensor], Attrs], list[Tensor]]


class _Selection:
    """The backend is chosen for the whole process, so that new threads use it too."""

    backend: Backend | None = None
    # What each new thread starts with.
    observers: tuple[Observer, ...] = ()


selection = _Selection()


class State:
    __slots__ = ("is_plain", "kernel_seconds", "kernel_times", "observers", "tapes", "tracer")

    def __init__(self) -> None:
        self.tapes: tuple[Tape, ...] = ()
        self.tracer: Tracer | None = None
        self.observers = selection.observers
        # While this is a list, each compiled region is timed and adds its kernels to it.
        self.kernel_times: list[KernelTime] | None = None
        # While this is a list, each kernel or compiled region that runs adds its time to it.
        self.kernel_seconds: list[float] | None = None
        # Whether none of the above is there, so that a call only has to run.
        self.is_plain = not self.observers

    def update(self, **fields: object) -> None:
        for name, value in fields.items():
            setattr(self, name, value)
        is_timed = self.kernel_times is not None or self.kernel_seconds is not None
        self.is_plain = not (self.tapes or self.tracer or self.observers or is_timed)

    def timing(self) -> AbstractContextManager[None]:
        return _UNTIMED if self.kernel_seconds is None else _timed(self.kernel_seconds)

    def changed(self, **fields: object) -> AbstractContextManager[None]:
        return _Change(self, fields)


class _Change:
    """Undone even if Ctrl-C comes halfway. A generator would be undone late, over newer state."""

    def __init__(self, state: State, fields: dict[str, object]) -> None:
        self._state, self._fields = state, fields
        self._before = {name: getattr(state, name) for name in fields}

    def __enter__(self) -> None:
        try:
            self._state.update(**self._fields)
        except KeyboardInterrupt:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        try:
            self._state.update(**self._before)
        except KeyboardInterrupt:
            self._state.update(**self._before)
            raise


_UNTIMED = nullcontext()


@contextmanager
def _timed(seconds: list[float]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    backend().synchronize()
    seconds.append(time.perf_counter() - start)


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.state = State()


per_thread = _PerThread()


def eagerly() -> AbstractContextManager[None]:
    """Run ops at once and unrecorded, even within `jit` or a gradient: to create weights, say."""
    return per_thread.state.changed(tapes=(), tracer=None)


def set_backend(name: str) -> None:
    """Run all later work on the named backend. Existing tensors move to it when they are used.

    >>> tf.set_backend("cpu")
    """
    selection.backend = find_backend(name)


def backend() -> Backend:
    """The backend in use: the one last set, or else `PYTFJS_BACKEND`, or else `cpu`.

    >>> tf.backend().name
    'cpu'
    """
    if selection.backend is None:
        selection.backend = find_backend(os.environ.get("PYTFJS_BACKEND") or "cpu")
    return selection.backend


def backend_names() -> list[str]:
    """The names that `set_backend` takes. One may still lack its package or its device.

    >>> tf.backend_names()[0]
    'cpu'
    """
    return list(FACTORIES)


def get_backend() -> str:
    """The name of the backend in use.

    >>> tf.get_backend()
    'cpu'
    """
    return backend().name
