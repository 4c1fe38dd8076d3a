"""TF.js's twins of an op that take one rank only, such as `slice2d`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from pytfjs.engine.tensor import Tensor

P = ParamSpec("P")


def of_rank(rank: int, op: Callable[P, Tensor]) -> Callable[P, Tensor]:
    """The twin of an op whose result has the rank of its input."""
    name = f"{op.__name__}{rank}d"

    @wraps(op)
    def twin(*args: P.args, **kwargs: P.kwargs) -> Tensor:
        result = op(*args, **kwargs)
        if result.rank != rank:
            raise ValueError(f"{name}: expected a tensor of rank {rank}, got rank {result.rank}")
        return result

    twin.__name__ = twin.__qualname__ = name
    twin.__doc__ = f"`{op.__name__}` for tensors of rank {rank}.\n\n{inspect.getdoc(op)}"
    return twin
