"""How long tensors live, and how much memory they hold.

A tensor is freed with its last reference, so code never needs `tidy`, `dispose` or `keep`.
"""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar, overload

import numpy as np

from pytfjs.core.dtypes import item_size
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.trees import flatten
from pytfjs.engine.variable import Variable
from pytfjs.ops.operands import SHARED_CONSTANTS

__all__ = ["dispose", "dispose_variables", "keep", "memory", "tidy"]

T = TypeVar("T")


class MemoryInfo(NamedTuple):
    num_tensors: int
    # Fewer than the tensors where those share their values, as after `reshape`.
    num_data_buffers: int
    num_bytes: int


@overload
def tidy(name_or_fn: Callable[[], T]) -> T: ...
@overload
def tidy(name_or_fn: str, fn: Callable[[], T]) -> T: ...
def tidy(name_or_fn: str | Callable[[], T], fn: Callable[[], T] | None = None) -> T:
    """Call a function. As after any call, the tensors that nothing refers to are then free.

    Unlike in TF.js, a tensor that the function stored elsewhere stays usable without `keep`.

    >>> tf.tidy(lambda: tf.square(tf.scalar(2) + 1)).array()
    9.0
    """
    function = fn if isinstance(name_or_fn, str) else name_or_fn
    if not callable(function):
        raise TypeError(f"tidy: expected a function, got {type(function).__name__}")
    return function()


def keep(result: T) -> T:
    """The tensor itself: it outlives `tidy` for as long as anything refers to it.

    >>> tf.keep(tf.scalar(1)).array()
    1.0
    """
    return result


def dispose(container: object) -> None:
    """Free the values of a tensor, or of all within tuples, lists and dicts, now.

    >>> x = tf.ones([2])
    >>> tf.dispose({"x": x})
    >>> x.is_disposed
    True
    """
    leaves: list[Any] = []
    flatten(container, leaves)
    for leaf in leaves:
        if isinstance(leaf, Tensor):
            leaf.dispose()


def _with_subclasses(kind: type[Variable]) -> Iterator[type[Variable]]:
    yield kind
    for subclass in kind.__subclasses__():
        yield from _with_subclasses(subclass)


def dispose_variables() -> None:
    """Free the values of every variable in the process, the weights of all models included.

    >>> tf.dispose_variables()  # doctest: +SKIP
    """
    dispose([v for v in gc.get_referrers(*_with_subclasses(Variable)) if isinstance(v, Variable)])


def live_tensors() -> list[Tensor]:
    """A variable counts by its value. Asking the collector spares each op the bookkeeping."""
    gc.collect()  # or garbage in cycles would look like a leak
    return [
        tensor
        for tensor in gc.get_referrers(Tensor)
        if type(tensor) is Tensor
        # Another thread may be in the middle of creating one.
        and hasattr(tensor, "id")
        and not (tensor.is_traced or tensor.is_disposed or tensor.id in SHARED_CONSTANTS)
    ]


def buffers_of(tensors: Iterable[Tensor]) -> dict[int, int]:
    """The size in bytes of each piece of memory, by its address."""
    sizes: dict[int, int] = {}
    for tensor in tensors:
        data = tensor.storage
        if data is not None:
            address = data.ctypes.data if isinstance(data, np.ndarray) else id(data)
            is_text = tensor.dtype == "string"
            size = sum(map(len, data.flat)) if is_text else tensor.size * item_size(tensor.dtype)
            sizes[address] = max(size, sizes.get(address, 0))
    return sizes


def memory() -> MemoryInfo:
    """Count the tensors that are alive, and their bytes. It takes some milliseconds.

    >>> before = tf.memory()
    >>> x = tf.zeros([256])
    >>> tf.memory().num_bytes - before.num_bytes
    1024
    """
    tensors = live_tensors()
    buffers = buffers_of(tensors)
    return MemoryInfo(len(tensors), len(buffers), sum(buffers.values()))
