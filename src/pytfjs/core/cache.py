"""A dictionary of bounded size, for everything that is remembered in memory."""

from __future__ import annotations

from typing import TypeVar

from pytfjs.core.locks import Lock

K = TypeVar("K")
V = TypeVar("V")


class BoundedCache(dict[K, V]):
    """Forgets its oldest entry when full. Reading is a plain `dict.get`, which hot paths need."""

    def __init__(self, capacity: int) -> None:
        super().__init__()
        self._capacity = capacity
        self._lock = Lock()

    def remember(self, key: K, value: V) -> V:
        with self._lock:
            if key not in self and len(self) >= self._capacity:
                del self[next(iter(self))]
            self[key] = value
        return value
