"""What reaches a layer beside its arguments: masks, the training flag and a place for penalties.

They travel on their own, so that a layer made of other layers need not pass them on.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from pytfjs.engine.tensor import Tensor

is_training: ContextVar[bool] = ContextVar("is_training", default=False)
# The scalars that layers add to the loss during one pass, if anybody collects them.
penalties: ContextVar[list[Tensor] | None] = ContextVar("penalties", default=None)

_masks: dict[int, Tensor] = {}


@contextmanager
def setting(variable: ContextVar[Any], value: object) -> Iterator[None]:
    before = variable.get()
    try:
        variable.set(value)
        yield
    finally:
        variable.set(before)


def mask_of(x: object) -> Tensor | None:
    """True for the steps of a sequence that count, and False for its padding."""
    return _masks.get(x.id) if isinstance(x, Tensor) else None


def take_mask_off(x: Tensor) -> None:
    _masks.pop(x.id, None)


def with_mask(x: Tensor, mask: Tensor) -> Tensor:
    if x.id not in _masks:
        weakref.finalize(x, _masks.pop, x.id, None)
    _masks[x.id] = mask
    return x
