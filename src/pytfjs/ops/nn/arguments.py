"""What the ops on images and volumes share: an optional batch axis, and a window's attributes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.operands import frozen

# One number for all spatial axes, or one for each.
Sizes: TypeAlias = int | Sequence[int]
# "same", "valid", one size for every edge, or a (before, after) pair for each axis of the input.
Pad: TypeAlias = str | int | Sequence[Sequence[int]]

_OPTIONS = frozenset({"data_format", "dilations", "dim_rounding_mode"})


def on_batch(
    op: str, x: TensorLike, rank: int, apply: Callable[[Tensor], Tensor], name: str = "x"
) -> Tensor:
    """Apply a function of batches, which have the given rank, to a batch or to one example."""
    x = as_tensor(x)
    if x.rank == rank:
        return apply(x)
    if x.rank != rank - 1:
        raise ValueError(f"{op}: {name} needs rank {rank - 1} or {rank}, got shape {list(x.shape)}")
    y = apply(run("Reshape", x, shape=(1, *x.shape)))
    return run("Reshape", y, shape=y.shape[1:])


def run_window(
    op: str, kernel: str, rank: int, x: TensorLike, *filters: TensorLike, **given: Any
) -> Tensor:
    """Run a convolution or pooling kernel, which takes batches of a rank, on a batch or example."""
    attrs = window_attrs(op, **given)
    return on_batch(
        op, x, rank, lambda batch: run(kernel, batch, *map(as_tensor, filters), **attrs)
    )


def window_attrs(op: str, **given: Any) -> dict[str, Any]:
    """Kernel attributes from an op's arguments. An option that is `None` keeps its default."""
    attrs = {name: frozen(v) for name, v in given.items() if v is not None or name not in _OPTIONS}
    strides, dilations = attrs.get("strides", 1), attrs.get("dilations", 1)
    if not _are_ones(strides) and not _are_ones(dilations):
        raise ValueError(f"{op}: strides or dilations must be 1, got {strides} and {dilations}")
    return attrs


def _are_ones(sizes: Any) -> bool:
    return set(sizes) == {1} if isinstance(sizes, tuple) else bool(sizes == 1)
