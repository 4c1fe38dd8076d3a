"""The kernel language: say what each element of an array is, and nothing of how it is computed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import count

from pytfjs.compiler.arrays import Alias, Array, Formula, Joined, LoopResult, Repetition
from pytfjs.compiler.index import (
    Index,
    IndexLike,
    as_index,
    axes_of,
    clamp,
    dynamic,
    greatest,
    least,
    ravel,
    unravel,
    variable,
)
from pytfjs.compiler.program import Program
from pytfjs.compiler.scalar import (
    FALSE,
    TRUE,
    ReduceKind,
    Scalar,
    ScalarLike,
    apply,
    as_scalar,
    bitcast,
    cast,
    checked,
    identity_of,
    reduction,
    select,
)
from pytfjs.core.dtypes import DType, upcast
from pytfjs.core.shapes import Shape, broadcast_shapes

__all__ = [
    "FALSE",
    "TRUE",
    "Array",
    "Index",
    "IndexLike",
    "Program",
    "Scalar",
    "ScalarLike",
    "as_index",
    "as_scalar",
    "bitcast",
    "broadcast_read",
    "cast",
    "ceil",
    "checked_index",
    "clamp",
    "clamped_index",
    "compute",
    "dot_over",
    "elementwise",
    "filled",
    "floor",
    "fma",
    "greatest",
    "is_nan",
    "join",
    "least",
    "max_over",
    "maximum",
    "minimum",
    "ravel",
    "reduce_over",
    "repeat",
    "reshaped",
    "rint",
    "select",
    "shift_right_unsigned",
    "sqrt",
    "sum_over",
    "unravel",
]

Extents = int | range | Sequence[int | range]

_loop_depths = count()


def compute(shape: Iterable[int], element: Callable[..., ScalarLike]) -> Array:
    """The array whose element at each index is `element(*index)`."""
    sizes = tuple(shape)
    axes = axes_of(sizes)
    body = as_scalar(element(*axes))
    return Array(sizes, body.dtype, Formula(axes, body))


def filled(shape: Iterable[int], value: float, dtype: DType) -> Array:
    return compute(shape, lambda *_: cast(value, dtype))


def broadcast_read(x: Array, index: Sequence[Index]) -> Scalar:
    """The element of `x` that broadcasting puts at an index of a larger shape."""
    own = index[len(index) - x.rank :]
    return x[[0 if size == 1 else i for i, size in zip(own, x.shape, strict=True)]]


def elementwise(function: Callable[..., ScalarLike], *arrays: Array) -> Array:
    """Apply a function of scalars to arrays that are broadcast together."""
    shape = broadcast_shapes(*(array.shape for array in arrays))
    return compute(shape, lambda *index: function(*(broadcast_read(x, index) for x in arrays)))


def reshaped(x: Array, shape: Shape) -> Array:
    if math.prod(shape) != x.size:
        raise ValueError(f"shape {list(x.shape)} cannot be reshaped to {list(shape)}")
    if shape == x.shape:
        return x
    source = unravel(ravel(axes_of(shape), shape), x.shape)
    merges_axes = any(atom.op != "var" for position in source for atom, _ in position.multiples)
    # Fusing through merged axes would put a division into every address, and a program's result
    # is stored anyway.
    if merges_axes or isinstance(x.recipe, Program):
        return Array(shape, x.dtype, Alias(x))
    return compute(shape, lambda *_: x[source])


def join(pieces: Sequence[Array], axis: int) -> Array:
    """Arrays of one dtype, side by side along an axis."""
    first = pieces[0]
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    for piece in pieces:
        others = (piece.shape[:axis], piece.shape[axis + 1 :])
        if piece.rank != first.rank or others != (before, after) or piece.dtype != first.dtype:
            raise ValueError(f"{first.spec} and {piece.spec} cannot be joined along axis {axis}")
    shape = (*before, sum(piece.shape[axis] for piece in pieces), *after)
    kept = [piece for piece in pieces if piece.size]
    return kept[0] if len(kept) == 1 else Array(shape, first.dtype, Joined(kept, axis))


def reduce_over(
    kind: ReduceKind, extents: Extents, term: Callable[..., Scalar | tuple[Scalar, Scalar]]
) -> Scalar:
    """Combine `term(*steps)` over a box of steps, each given as a count or a range."""
    listed = [extents] if isinstance(extents, int | range) else extents
    ranges = [range(extent) if isinstance(extent, int) else extent for extent in listed]
    counters = [variable(len(steps)) if len(steps) > 1 else as_index(0) for steps in ranges]
    result = term(
        *(i * steps.step + steps.start for i, steps in zip(counters, ranges, strict=True))
    )
    operands = result if isinstance(result, tuple) else (result,)
    dtype = upcast(operands[0].dtype, operands[-1].dtype)
    if kind not in ("min", "max"):
        dtype = upcast(dtype, "int32")
    if not all(ranges):
        return identity_of(kind, dtype)
    over = tuple(counter for counter in counters if counter.op == "var")
    return reduction(kind, over, *(cast(operand, dtype) for operand in operands))


def sum_over(extents: Extents, term: Callable[..., Scalar]) -> Scalar:
    return reduce_over("sum", extents, term)


def max_over(extents: Extents, term: Callable[..., Scalar]) -> Scalar:
    return reduce_over("max", extents, term)


def dot_over(extents: Extents, factors: Callable[..., tuple[Scalar, Scalar]]) -> Scalar:
    """A sum of products, declared as a contraction so that backends tile it like a matmul."""
    return reduce_over("dot", extents, factors)


def clamped_index(value: Scalar, low: int, high: int) -> Index:
    """A run-time number as an index, moved to the nearest of `low` to `high`."""
    high = max(low, high)
    return dynamic(minimum(maximum(cast(value, "int32"), low), high), low, high)


def checked_index(value: Scalar, size: int, message: str) -> Index:
    """A run-time number as an index below `size`. Any other fails the call with an IndexError."""
    number = cast(value, "int32")
    failed = (number < 0) | (number >= size)
    # The range is never a single value, or the check would be simplified away with the index.
    return dynamic(checked(failed, select(failed, 0, number), message), 0, max(size - 1, 1))


def repeat(
    steps: int,
    initial: Sequence[Array],
    step: Callable[[Index, list[Array]], tuple[Sequence[Array], Sequence[Array]]],
    reverse: bool = False,
) -> tuple[list[Array], list[Array]]:
    """Run `states, results = step(number, states)` in a loop that is compiled once.

    Returns the last states, and each result stacked by step number.
    """
    loop = Repetition(steps, next(_loop_depths), initial=[filled((), 0, "int32"), *initial])
    for start in loop.initial:
        state = Array(start.shape, start.dtype)
        state.loops = frozenset([loop])
        loop.states.append(state)
    counter, *states = loop.states
    done = dynamic(counter[()], 0, max(steps - 1, 0))
    number = steps - 1 - done if reverse else done
    updates, results = step(number, states)
    if [update.spec for update in updates] != [state.spec for state in states]:
        raise ValueError("a loop's step must give states of the shapes and dtypes that it takes")
    # The copies keep one update from reading a state that another has already replaced.
    loop.updates = [elementwise(lambda done: done + 1, counter)]
    loop.updates += [elementwise(lambda value: value, update) for update in updates]
    loop.results = list(results)

    def result(shape: Shape, array: Array, row: Index | None) -> Array:
        outside = Array(shape, array.dtype, LoopResult(loop, array, row))
        outside.loops -= {loop}
        return outside

    finals = [result(state.shape, state, None) for state in states]
    return finals, [result((steps, *array.shape), array, number) for array in results]


def fma(a: ScalarLike, b: ScalarLike, c: ScalarLike) -> Scalar:
    """`a * b + c`, rounded once where the processor can."""
    return apply("fma", a, b, c)


def minimum(a: ScalarLike, b: ScalarLike) -> Scalar:
    return apply("min", a, b)


def maximum(a: ScalarLike, b: ScalarLike) -> Scalar:
    return apply("max", a, b)


def sqrt(x: ScalarLike) -> Scalar:
    return apply("sqrt", x)


def floor(x: ScalarLike) -> Scalar:
    return apply("floor", x)


def ceil(x: ScalarLike) -> Scalar:
    return apply("ceil", x)


def rint(x: ScalarLike) -> Scalar:
    """The nearest whole number; halves go to the even one."""
    return apply("rint", x)


def is_nan(x: ScalarLike) -> Scalar:
    return apply("is_nan", x)


def shift_right_unsigned(x: ScalarLike, places: ScalarLike) -> Scalar:
    return apply("shr", x, places)
