"""The pool of native workers. Python starts them, and they sleep on Python's own locks."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
from pathlib import Path
from string import Template

import numpy as np

from pytfjs.backends.cpu.allocator import aligned_bytes
from pytfjs.backends.cpu.machine_code import Library, cached_object_code
from pytfjs.backends.cpu.target import Target, host_target
from pytfjs.core.locks import Lock
from pytfjs.core.processors import thread_count

# What a call's buffers are measured from. The graph's inputs and outputs follow the arena.
ABSOLUTE_BASE, SCRATCH_BASE, ARENA_BASE = range(3)

# With more cores than this a sleeper finds an idle one, and steering it is not worth its calls.
_MAX_STEERED_THREADS = 8


def _fields(size: int, **positions: int) -> np.dtype[np.void]:
    """A structure of runtime.ll: its size and where Python's fields lie, in words."""
    offsets = [8 * position for position in positions.values()]
    formats = [np.int64] * len(offsets)
    return np.dtype(
        {"names": list(positions), "formats": formats, "offsets": offsets, "itemsize": 8 * size}
    )


_POOL = _fields(
    seats=0,
    acquire=1,
    release=2,
    held_lock=3,
    sched_getcpu=4,
    sched_getaffinity=5,
    sched_setaffinity=6,
    yield_core=7,
    size=64,
)
_SEAT = _fields(lock=17, thread_id=18, size=32)


def runtime_source(target: Target) -> str:
    files = ["runtime.ll", "runtime_x86_64.ll" if target.is_x86 else "runtime_aarch64.ll"]
    text = "\n".join(Path(__file__).with_name(name).read_text() for name in files)
    # Reading the arrays' addresses in native code saves a microsecond for each. A tuple's length
    # and an array's data pointer both follow the object header, as the C APIs' macros assume.
    return Template(text).substitute(
        OBJECT_HEAD=object.__basicsize__,
        TUPLE_HEAD=tuple.__basicsize__,
        SCRATCH_BASE=SCRATCH_BASE,
        ARENA_BASE=ARENA_BASE,
    )


def _address(function: object) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0  # type: ignore[arg-type]


def _held_lock() -> int:
    allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))
    lock: int = allocate()
    ctypes.pythonapi.PyThread_acquire_lock(ctypes.c_void_p(lock), 0)
    return lock


class ThreadPool:
    def __init__(self) -> None:
        self._library = Library(cached_object_code(runtime_source(host_target())), ["run", "work"])
        run, work = self._library.addresses
        pointer = ctypes.c_void_p
        self.run = ctypes.CFUNCTYPE(ctypes.c_int64, pointer, pointer, ctypes.py_object)(run)
        self._work = ctypes.CFUNCTYPE(None, pointer, ctypes.c_int64)(work)
        self._state = aligned_bytes(_POOL.itemsize + _SEAT.itemsize * thread_count())
        self.address: int = self._state.ctypes.data
        self._start_workers()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._start_workers)

    def _start_workers(self) -> None:
        self._state[:] = 0
        pool = self._state[: _POOL.itemsize].view(_POOL)
        seats = self._state[_POOL.itemsize :].view(_SEAT)
        pool["seats"], pool["held_lock"] = thread_count(), _held_lock()
        pool["acquire"] = _address(ctypes.pythonapi.PyThread_acquire_lock_timed)
        pool["release"] = _address(ctypes.pythonapi.PyThread_release_lock)
        if sys.platform == "win32":
            pool["yield_core"] = _address(ctypes.windll.kernel32.SwitchToThread)
        else:
            pool["yield_core"] = _address(ctypes.CDLL(None).sched_yield)
        if sys.platform == "linux" and thread_count() <= _MAX_STEERED_THREADS:
            for call in ("sched_getcpu", "sched_getaffinity", "sched_setaffinity"):
                pool[call] = _address(ctypes.CDLL(None)[call])
        for number in range(1, thread_count()):
            seats["lock"][number] = _held_lock()
            name = f"pytfjs-worker-{number}"
            worker = threading.Thread(target=self._serve, args=(number,), name=name, daemon=True)
            worker.start()
            seats["thread_id"][number] = worker.native_id or 0

    def _serve(self, number: int) -> None:
        # This frame never ends, which keeps the code and the state alive through shutdown.
        self._work(self.address, number)


_lock = Lock()
_pools: list[ThreadPool] = []


def thread_pool() -> ThreadPool:
    with _lock:
        if not _pools:
            _pools.append(ThreadPool())
        return _pools[0]
