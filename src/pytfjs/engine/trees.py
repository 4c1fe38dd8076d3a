"""Nested tuples, lists and dicts, as a list of tensors and a hashable outline of the rest."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from pytfjs.engine.tensor import Tensor
from pytfjs.engine.variable import Variable

LEAF = "tensor"
ARRAYS: tuple[type, ...] = (Tensor, np.ndarray, np.generic)
_SEQUENCES = (tuple, list)


def flatten(
    tree: Any, leaves: list[Any], keep_variables: bool = False, kinds: tuple[type, ...] = ARRAYS
) -> Any:
    """Append the values of these kinds to `leaves`, and return the outline."""
    if isinstance(tree, kinds):
        if keep_variables and isinstance(tree, Variable):
            return (None, Variable, tree)
        leaves.append(tree)
        return LEAF
    if isinstance(tree, _SEQUENCES):
        return (type(tree), tuple([flatten(item, leaves, keep_variables, kinds) for item in tree]))
    if isinstance(tree, dict):
        items = tuple([flatten(item, leaves, keep_variables, kinds) for item in tree.values()])
        return (dict, items, tuple(tree))
    if type(tree) is float:
        # As text, -0.0 differs from 0.0 and NaN equals itself.
        return (float, tree.hex())
    # With the type, 1 differs from True.
    return (None, type(tree), tree)


def unflatten(outline: Any, leaves: Iterator[Any]) -> Any:
    if outline is LEAF:
        return next(leaves)
    kind = outline[0]
    if kind is None:
        return outline[2]
    if kind is float:
        return float.fromhex(outline[1])
    items = [unflatten(item, leaves) for item in outline[1]]
    if kind is dict:
        return dict(zip(outline[2], items, strict=True))
    return kind(*items) if hasattr(kind, "_fields") else kind(items)


def leaf_paths(outline: Any, path: str = "") -> Iterator[str]:
    """The subscripts that lead to each leaf, such as `[0]['mean']`."""
    if outline is LEAF:
        yield path
    elif outline[0] not in (None, float):
        keys = outline[2] if outline[0] is dict else range(len(outline[1]))
        for key, item in zip(keys, outline[1], strict=True):
            yield from leaf_paths(item, f"{path}[{key!r}]")
