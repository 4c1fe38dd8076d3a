"""Running sums and products."""

from __future__ import annotations

from pytfjs.core.shapes import normalize_axis
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.binding import method
from pytfjs.ops.operands import integer

__all__ = ["cumprod", "cumsum"]


@method
def cumsum(x: TensorLike, axis: int = 0, exclusive: bool = False, reverse: bool = False) -> Tensor:
    """The running sum along an axis: from its end if `reverse`, and one step late if `exclusive`.

    >>> tf.cumsum([1, 2, 3]).array(), tf.cumsum([1, 2, 3], exclusive=True).array()
    ([1.0, 3.0, 6.0], [0.0, 1.0, 3.0])
    """
    axis = integer("cumsum", "axis", axis)
    return run("Cumsum", as_tensor(x), axis=axis, exclusive=exclusive, reverse=reverse)


@gradient("Cumsum")
def cumsum_gradient(dy: Tensor, axis: int, exclusive: bool, reverse: bool) -> Gradients:
    return {"x": lambda: cumsum(dy, axis, exclusive, not reverse)}


@method
def cumprod(x: TensorLike, axis: int = 0, exclusive: bool = False, reverse: bool = False) -> Tensor:
    """The running product along an axis, with the options of `cumsum`.

    >>> tf.cumprod([1, 2, 3], reverse=True).array()
    [6.0, 6.0, 3.0]
    """
    axis = integer("cumprod", "axis", axis)
    return run("Cumprod", as_tensor(x), axis=axis, exclusive=exclusive, reverse=reverse)


@gradient("Cumprod")
def cumprod_gradient(dy: Tensor, x: Tensor, axis: int, exclusive: bool, reverse: bool) -> Gradients:
    """The product before each element, times the gradients after it weighted by what lies between.

    That takes log(n) passes, but unlike dividing by the element it holds at zeros, to any order.
    """
    if not x.rank or not x.size:
        return {} if exclusive else {"x": lambda: dy}
    along = normalize_axis(axis, x.rank)

    def ahead(values: Tensor, steps: int) -> Tensor:
        kept = values[(slice(None),) * along + (slice(-steps) if reverse else slice(steps, None),)]
        border = (steps, 0) if reverse else (0, steps)
        return kept.pad([border if a == along else (0, 0) for a in range(x.rank)])

    def for_x() -> Tensor:
        total, between = ahead(dy, 1) if exclusive else dy, ahead(x, 1)
        for doubling in range((x.shape[along] - 1).bit_length()):
            total += between * ahead(total, 2**doubling)
            between *= ahead(between, 2**doubling)
        return cumprod(x, axis, True, reverse) * total

    return {"x": for_x}
