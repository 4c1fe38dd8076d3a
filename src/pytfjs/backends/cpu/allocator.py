"""Memory for results. Large blocks are reused: fresh pages cost more than most kernels do."""

from __future__ import annotations

import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import ClassVar

import numpy as np

from pytfjs.core.dtypes import NUMPY_DTYPES, HostArray, item_size
from pytfjs.core.shapes import Spec, round_up

ALIGNMENT = 64
# A kernel's `zeros` pointer has this many zero elements on either side. A load whose guard fails
# in all lanes reads from there, so that an inner loop needs no test.
ZERO_REACH = 2**20
_HUGE_PAGE = 2**21
_SMALLEST_POOLED = 2**17
_MAX_IDLE_BYTES = 2**28
_MAX_IDLE_BLOCKS = 32
MAX_THREAD_ARENA = 2**26

# Blocks come back from finalisers, on any thread and at any moment, so no lock may guard this.
_idle: deque[tuple[HostArray, int]] = deque(maxlen=_MAX_IDLE_BLOCKS)


class _PerThread(threading.local):
    arena: HostArray | None = None


_per_thread = _PerThread()


def aligned_bytes(size: int) -> HostArray:
    # NumPy asks for huge pages for a block of two or more, and they spare address translations.
    is_large = size >= _HUGE_PAGE // 2
    alignment = _HUGE_PAGE if is_large else ALIGNMENT
    block = np.empty(round_up(size, alignment) + alignment, np.uint8)
    start = -block.ctypes.data % alignment
    return block[start : start + size]


def _take(size: int) -> tuple[HostArray, int]:
    for _ in range(len(_idle)):
        try:
            entry = _idle.pop()
        except IndexError:
            break
        if entry[0].size == size:
            return entry
        _idle.appendleft(entry)
    block = aligned_bytes(size)
    return block, block.ctypes.data


class _Lease:
    """The base of an array and of all its views. When the last one goes, the block is free."""

    __slots__ = ("__array_interface__", "_entry")

    def __init__(self, size: int, spec: Spec) -> None:
        self._entry = _take(size)
        self.__array_interface__ = {
            "version": 3,
            "data": (self._entry[1], False),
            "shape": spec.shape,
            "typestr": NUMPY_DTYPES[spec.dtype].str,
        }

    def __del__(self, idle: deque[tuple[HostArray, int]] = _idle) -> None:
        if hasattr(self, "_entry"):
            idle.append(self._entry)
            excess = sum(block.size for block, _ in idle.copy()) - _MAX_IDLE_BYTES
            with suppress(IndexError):  # another thread took the rest
                while excess > 0:
                    excess -= idle.popleft()[0].size


def allocator_for(spec: Spec) -> Callable[[], HostArray]:
    """A function that gives a new array of this spec, with any contents."""
    size = spec.size * item_size(spec.dtype)
    if size < _SMALLEST_POOLED:
        return partial(np.empty, spec.shape, NUMPY_DTYPES[spec.dtype])
    # Eight sizes for each power of two let similar shapes share blocks.
    rounded = round_up(size, 2 ** (size.bit_length() - 4))
    return lambda: np.asarray(_Lease(rounded, spec))


def arena(size: int) -> HostArray:
    """Working memory for one native call. Each thread keeps one, which so stays in its cache."""
    kept = _per_thread.arena
    if kept is None or kept.size < size:
        kept = _per_thread.arena = aligned_bytes(size)
    return kept


class LargeArena:
    """Working memory too large to keep for each thread, or that must outlast a return to Python.

    Only the one used last keeps its block, until it is itself dropped or another takes the block.
    """

    _latest: ClassVar[Callable[[], LargeArena | None]] = lambda: None

    def __init__(self, size: int) -> None:
        self._size = size
        self._idle: deque[HostArray] = deque(maxlen=1)

    @contextmanager
    def borrowed(self) -> Iterator[HostArray]:
        block = None
        with suppress(IndexError):
            block = (LargeArena._latest() or self)._idle.pop()
        if block is None or not self._size <= block.size <= 2 * self._size + MAX_THREAD_ARENA:
            del block  # first, so that both are never there at once
            block = aligned_bytes(self._size)
        yield block
        self._idle.append(block)
        LargeArena._latest = weakref.ref(self)
