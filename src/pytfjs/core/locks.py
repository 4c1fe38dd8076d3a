"""A lock that a forked child does not inherit from a thread which it lacks."""

from __future__ import annotations

import os
import threading
from weakref import WeakSet

_locks: WeakSet[Lock] = WeakSet()


class Lock:
    """Reentrant. It guards work that leaves nothing behind if it is dropped halfway."""

    def __init__(self) -> None:
        self._inner = threading.RLock()
        _locks.add(self)

    def __enter__(self) -> None:
        self._inner.acquire()

    def __exit__(self, *_: object) -> None:
        self._inner.release()

    def free_if_orphaned(self) -> None:
        if self._inner.acquire(blocking=False):
            self._inner.release()
        else:
            self._inner = threading.RLock()


def _after_fork() -> None:
    for lock in _locks:
        lock.free_if_orphaned()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
