"""Checks of the numbers and names that configure training."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T")


def folded(name: str) -> str:
    """The same for TF.js's spelling of a name and Keras's."""
    return name.replace("_", "").lower()


def look_up(kind: str, name: object, known: Mapping[str, T]) -> T:
    for spelling, found in known.items():
        if isinstance(name, str) and folded(spelling) == folded(name):
            return found
    raise ValueError(f"unknown {kind} {name!r:.80}: the names are {', '.join(known)}")


def count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, got {value!r:.80}")
    return int(value)


def amount(name: str, value: Any, below: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < below:
        limit = f" and below {below}" if below < math.inf else ""
        raise ValueError(f"{name} must be a number of at least 0{limit}, got {value!r:.80}")
    return float(value)
