"""What a GPU interface has to provide. All work goes through one queue, in order."""

from __future__ import annotations

import os
import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pytfjs.backends.gpu.emitter import Code, Emitter
from pytfjs.backends.gpu.shader import Target
from pytfjs.core.dtypes import NUMPY_DTYPES, DType, HostArray
from pytfjs.core.errors import BackendError

# How many compiled shaders a device remembers, beside those that recordings are using.
KEPT_SHADERS = 512


class OutOfMemoryError(BackendError, MemoryError):
    """The device has no room. It goes on working."""


@dataclass(eq=False, slots=True)
class Block:
    """An allocation on the device."""

    handle: Any
    bytes: int


class Dispatch(NamedTuple):
    code: Code
    # For each argument, its place in the list of blocks that a call gives, and a byte offset.
    arguments: tuple[tuple[int, int], ...]


def in_pieces(values: HostArray, size: int) -> list[tuple[int, HostArray]]:
    """Views of a contiguous array's bytes, so many at a time, each with its offset."""
    flat = values.reshape(-1).view(np.uint8)
    return [(start, flat[start : start + size]) for start in range(0, flat.size, size)]


class Recording(ABC):
    """Dispatches that are submitted as one, on blocks that may differ from call to call."""

    def __init__(self, dispatches: Sequence[Dispatch]) -> None:
        self.dispatches = dispatches
        self._blocks: Sequence[Block] = ()
        self._users: dict[int, list[int]] = defaultdict(list)
        for number, dispatch in enumerate(dispatches):
            for place, _ in dispatch.arguments:
                self._users[place].append(number)

    def run(self, blocks: Sequence[Block]) -> None:
        if not self.dispatches:
            return
        if blocks != self._blocks:
            before, self._blocks = self._blocks, ()  # in case binding fails halfway
            changed = (p for p in self._users if not before or blocks[p] is not before[p])
            self.bind({number for place in changed for number in self._users[place]}, blocks)
            self._blocks = blocks
        self.submit()

    @abstractmethod
    def bind(self, numbers: Collection[int], blocks: Sequence[Block]) -> None:
        """Give these dispatches new arguments. The first call is for all of them."""

    @abstractmethod
    def submit(self) -> None: ...


class Device(ABC):
    """Its methods are for use within `with device`, which admits one thread at a time."""

    description: str
    target: Target
    emitter: type[Emitter]

    def __init__(self) -> None:
        self._lock, self._process = threading.RLock(), os.getpid()

    def __enter__(self) -> None:
        if os.getpid() != self._process:
            raise BackendError(
                "a forked process cannot use its parent's GPU: start workers with "
                'multiprocessing.get_context("spawn"), or choose the backend after the fork'
            )
        self._lock.acquire()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._lock.release()

    def stored_as(self, dtype: DType) -> np.dtype[Any]:
        return NUMPY_DTYPES[dtype]

    @abstractmethod
    def allocate(self, size: int) -> Block:
        """At least so many bytes, or an `OutOfMemoryError`."""

    @abstractmethod
    def free(self, block: Block) -> None:
        """No queued work may be using it."""

    @abstractmethod
    def upload(self, block: Block, values: HostArray) -> None:
        """Queue a copy of contiguous values, which the caller may change afterwards."""

    @abstractmethod
    def download(self, block: Block, values: HostArray) -> None:
        """Wait for the queue, and fill the array."""

    @abstractmethod
    def wait(self) -> None: ...

    @abstractmethod
    def record(self, dispatches: Sequence[Dispatch]) -> Recording:
        """Compiling takes long, so this alone enters the device itself, and only briefly."""
