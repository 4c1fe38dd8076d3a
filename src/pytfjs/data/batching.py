"""Stacking elements into one of the same form, with tensors for leaves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pytfjs.core.dtypes import DTYPE_OF_NUMPY
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.tensor import Tensor, from_host

_COMPOUND = (Tensor, np.ndarray, dict, tuple)


def stack(rows: Sequence[Any], path: str = "element") -> Any:
    first = rows[0]
    if isinstance(first, Mapping):
        if not all(isinstance(row, Mapping) and row.keys() == first.keys() for row in rows):
            raise ValueError(f"batch: not every {path} has the keys {list(first)}")
        return {key: stack([row[key] for row in rows], f"{path}[{key!r}]") for key in first}
    if _is_record(first):
        if not all(isinstance(row, tuple | list) and len(row) == len(first) for row in rows):
            raise ValueError(f"batch: not every {path} has {len(first)} parts")
        columns = enumerate(zip(*rows, strict=True))
        return rebuilt(first, [stack(column, f"{path}[{n}]") for n, column in columns])
    try:
        return _as_one_tensor(rows)
    except (TypeError, ValueError) as error:
        raise ValueError(f"batch: {path} cannot be stacked: {error}") from error


def rebuilt(like: Any, parts: list[Any]) -> Any:
    """A list, tuple or named tuple of the same type."""
    return type(like)(*parts) if hasattr(like, "_fields") else type(like)(parts)


def _is_record(element: Any) -> bool:
    """A list of plain values is a vector, as in TF.js; one of tensors is a model's inputs."""
    if isinstance(element, list):
        return any(isinstance(part, _COMPOUND) for part in element)
    return isinstance(element, tuple)


def _as_one_tensor(rows: Sequence[Any]) -> Tensor:
    try:
        stacked = np.array([np.asarray(row) if isinstance(row, Tensor) else row for row in rows])
    except ValueError:
        raise ValueError("the values differ in shape") from None
    # A tensor would take a gap for zero.
    if stacked.dtype == object and any(value is None for value in stacked.flat):
        raise ValueError("a value is missing")
    if stacked.dtype.kind in "OSU":
        return as_tensor([row.numpy() if isinstance(row, Tensor) else row for row in rows])
    if stacked.dtype in DTYPE_OF_NUMPY:
        return from_host(stacked)
    # Whether integers become int32 or float32 depends on whether they are Python's.
    return as_tensor(
        rows if stacked.dtype.kind == "i" and type(rows[0]) in (int, list) else stacked
    )
