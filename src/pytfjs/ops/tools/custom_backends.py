"""Adding backends of one's own."""

from __future__ import annotations

import warnings
from collections.abc import Callable

from pytfjs.backends import FACTORIES, STARTED
from pytfjs.core.backend import Backend
from pytfjs.core.registry import BACKEND_KERNELS
from pytfjs.engine.dispatch import forget_kernels
from pytfjs.engine.state import selection, set_backend

__all__ = ["Backend", "register_backend", "remove_backend"]


def register_backend(name: str, factory: Callable[[], Backend]) -> bool:
    """Let `set_backend(name)` start a backend of your own. False if the name is taken.

    >>> from pytfjs.backends.cpu import create_backend
    >>> tf.register_backend("mine", create_backend)
    True
    >>> tf.remove_backend("mine")
    """
    if not callable(factory):
        raise TypeError(f"register_backend: factory must be a function, got {factory!r}")
    if name in FACTORIES:
        warnings.warn(f"register_backend: {name!r} is taken, and stays as it is", stacklevel=2)
        return False

    def start() -> Backend:
        backend = factory()
        if not isinstance(backend, Backend) or backend in STARTED.values():
            raise TypeError(f"the factory of {name!r} must give a new tf.Backend, got {backend!r}")
        backend.name = name
        return backend

    FACTORIES[name] = start
    return True


def remove_backend(name: str) -> None:
    """Forget a backend and the kernels registered for it. If it is in use, `cpu` takes over.

    >>> tf.remove_backend("abacus")
    Traceback (most recent call last):
    ValueError: remove_backend: name must be one of webgpu, cuda, tensorflow, got 'abacus'
    """
    removable = [known for known in FACTORIES if known != "cpu"]
    if name not in removable:
        raise ValueError(
            f"remove_backend: name must be one of {', '.join(removable)}, got {name!r}"
        )
    if selection.backend and selection.backend is STARTED.get(name):
        set_backend("cpu")
    del FACTORIES[name]
    STARTED.pop(name, None)
    for key in [key for key in BACKEND_KERNELS if key[1] == name]:
        del BACKEND_KERNELS[key]
    forget_kernels()
