"""Nested tuples, lists and dicts, as a list of tensors and a hashable outline of the rest."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from pytfjs.engine.tensor import Tensor
from pytfjs.engine.variable import Variable

LEAF = "tensor"
_ARRAYS, _SEQUENCES = (Tensor, np.ndarray, np.generic), (tuple, list)


def flatten(tree: Any, leaves: list[Any], keep_variables: bool = False) -> Any:
    """Append the tensors and NumPy arrays to `leaves`, and return the outline."""
    if isinstance(tree, _ARRAYS):
        if keep_variables and isinstance(tree, Variable):
            return (None, Variable, tree)
        leaves.append(tree)
        return LEAF
    if isinstance(tree, _SEQUENCES):
        return (type(tree), tuple([flatten(item, leaves, keep_variables) for item in tree]))
    if isinstance(tree, dict):
        items = tuple([flatten(item, leaves, keep_variables) for item in tree.values()])
        return (dict, items, tuple(tree))
    # With the type, 1 differs from 1.0 and True.
    return (None, type(tree), tree)


def unflatten(outline: Any, leaves: Iterator[Any]) -> Any:
    if outline is LEAF:
        return next(leaves)
    kind = outline[0]
    if kind is None:
        return outline[2]
    items = [unflatten(item, leaves) for item in outline[1]]
    if kind is dict:
        return dict(zip(outline[2], items, strict=True))
    return kind(*items) if hasattr(kind, "_fields") else kind(items)
