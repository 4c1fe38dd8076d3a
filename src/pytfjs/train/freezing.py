"""Which parts of a model learn: those that were trainable at `compile`, and still are."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pytfjs.engine.variable import Variable


@contextmanager
def frozen_as_compiled(parts: Sequence[Any], compiled: Mapping[Any, bool]) -> Iterator[None]:
    """Meanwhile, each layer's and weight's `trainable` says whether it learns.

    A GAN freezes its discriminator to compile the generator's model around it, and then trains
    both. So a model that has been frozen as a whole still learns as it was compiled.
    """
    is_all_frozen = not any(part.trainable for part in parts if isinstance(part, Variable))
    changed = {
        part: part.trainable
        for part in parts
        if compiled.get(part, part.trainable) != part.trainable
        and (part.trainable or is_all_frozen)
    }
    # A layer's own setter would also change all that is within it.
    try:
        for part in changed:
            object.__setattr__(part, "trainable", compiled[part])
        yield
    finally:
        for part, trainable in changed.items():
            object.__setattr__(part, "trainable", trainable)
