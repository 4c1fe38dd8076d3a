"""A row of a table as a model's input."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pytfjs.core.dtypes import HostArray
from pytfjs.data.cells import folded
from pytfjs.models.recipe import Column


def encode_row(row: Any, columns: Sequence[Column]) -> HostArray:
    """`row` has its values by name, in any letter case, or in the order of the columns."""
    names = [column.name for column in columns]
    if hasattr(row, "keys"):
        cells = _by_name(dict(row), names)
    else:
        cells = list(row) if isinstance(row, list | tuple) else np.atleast_1d(row).tolist()
        if len(cells) != len(columns):
            raise ValueError(f"a row needs a value for each of {names}, got {len(cells)}")
    values = []
    for cell, column in zip(cells, columns, strict=True):
        values += _one_hot(cell, column) if column.categories else [_scaled(cell, column)]
    return np.array(values, np.float32)


def _by_name(row: Mapping[Any, Any], names: list[str]) -> list[Any]:
    keys = {folded(str(key)): key for key in row}
    if missing := [name for name in names if folded(name) not in keys]:
        raise ValueError(f"a row needs a value for each of {names}, and this lacks {missing}")
    return [row[name if name in row else keys[folded(name)]] for name in names]


def _one_hot(cell: Any, column: Column) -> list[float]:
    # A table's reader takes a category such as "3" for a number.
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    same = [category == text for category in column.categories]
    if not any(same):
        same = [folded(category) == folded(text) for category in column.categories]
    if sum(same) != 1:
        raise ValueError(f"{column.name!r} must be one of {list(column.categories)}, got {cell!r}")
    return [float(is_same) for is_same in same]


def _scaled(cell: Any, column: Column) -> float:
    if cell is None:
        raise ValueError(f"{column.name!r} must be a number, but is empty")
    try:
        value = float(cell)
    except (TypeError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{column.name!r} must be a number, got {cell!r}")
    low, high = column.bounds or (0, 1)
    return (value - low) / (high - low or 1)
