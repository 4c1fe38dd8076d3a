"""Ops on arrays that differ from their kernels in more than the spelling."""

from __future__ import annotations

from pytfjs.core.shapes import normalize_axes
from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.registry import Ints, Pairs, graph_op


@graph_op("Squeeze")
def squeeze(x: Tensor, *, squeeze_dims: Ints = (), axis: Ints = ()) -> Tensor:
    ones = [position for position, size in enumerate(x.shape) if size == 1]
    dropped = normalize_axes(axis or squeeze_dims or ones, x.rank)
    if not set(dropped) <= set(ones):
        raise ValueError(f"only axes of size 1 can be squeezed, got axes {list(dropped)}")
    return run("Reshape", x, shape=tuple(n for a, n in enumerate(x.shape) if a not in dropped))


@graph_op("Pad")
def pad(x: Tensor, paddings: Pairs, *, constant_value: float = 0) -> Tensor:
    return run("PadV2", x, paddings=paddings, constant_value=constant_value)
