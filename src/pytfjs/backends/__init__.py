"""The backends by name. Each is imported and started on first use."""

from __future__ import annotations

import importlib
from collections.abc import Callable

from pytfjs.core.backend import Backend
from pytfjs.core.locks import Lock


def _built_in(name: str) -> Callable[[], Backend]:
    def create() -> Backend:
        backend: Backend = importlib.import_module(f"pytfjs.backends.{name}").create_backend()
        return backend

    return create


FACTORIES: dict[str, Callable[[], Backend]] = {
    name: _built_in(name) for name in ["cpu", "webgpu", "cuda", "tensorflow"]
}
STARTED: dict[str, Backend] = {}
_lock = Lock()


def find_backend(name: str) -> Backend:
    if name not in FACTORIES:
        raise ValueError(f"backend must be one of {', '.join(FACTORIES)}, got {name!r}")
    with _lock:
        if name not in STARTED:
            STARTED[name] = FACTORIES[name]()
        return STARTED[name]
