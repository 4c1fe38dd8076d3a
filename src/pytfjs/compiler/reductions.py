"""Reductions: long ones become two stages, and all of them become loops over accumulators."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pytfjs.compiler.arrays import Array, Formula
from pytfjs.compiler.index import Index
from pytfjs.compiler.language import compute, reduce_over
from pytfjs.compiler.scalar import Scalar, accumulate
from pytfjs.compiler.terms import Substitution, Term, replaced, walk


def outermost_reductions(roots: Iterable[Term]) -> list[Scalar]:
    """The reductions that no other encloses."""
    found: list[Scalar] = []
    seen: set[Term] = set()
    stack: list[Any] = list(roots)[::-1]
    while stack:
        term = stack.pop()
        if term not in seen:
            seen.add(term)
            if term.op == "reduce":
                found.append(term)
            else:
                stack.extend(reversed(term.args))
    return found


def steps_of(reduction: Scalar) -> int:
    return math.prod(counter.extent for counter in reduction.attr.over)


def runs_along_memory(reduction: Scalar) -> bool:
    """Whether the innermost counter is long and moves along the last axis of an array."""
    counter = reduction.attr.over[-1]
    loads = [term for term in walk(reduction.args) if term.op == "load" and term.attr.rank]
    return counter.extent >= 16 and any(term.args[-1].stride(counter) == 1 for term in loads)


def split_long_reductions(array: Array, block_size: Callable[[Scalar], int]) -> None:
    """Reduce blocks first and then their results, which keeps sums precise and threads busy."""
    recipe = array.recipe
    if not isinstance(recipe, Formula):
        return
    shorter: dict[Term, Term] = {}
    for reduction in outermost_reductions([recipe.body]):
        size = block_size(reduction)
        if steps_of(reduction) > 2 * size:
            result = shorter[reduction] = _in_blocks(reduction, recipe.axes, size)
            for term in walk([result]):
                if term.op == "load":
                    split_long_reductions(term.attr, block_size)
    if shorter:
        array.recipe = Formula(recipe.axes, replaced(shorter)(recipe.body))
        split_long_reductions(array, block_size)


def _in_blocks(reduction: Scalar, axes: Sequence[Index], size: int) -> Scalar:
    kind, over = reduction.attr
    combine = reduction.attr.of_parts
    free = [axis for axis in axes if axis in reduction.variables]
    extents = [counter.extent for counter in over]
    cut = max(i for i in range(len(over)) if math.prod(extents[i:]) > size)
    longest = size // math.prod(extents[cut + 1 :])
    even = (n for n in range(longest, longest // 2, -1) if extents[cut] % n == 0)
    length = next(even, longest)

    def part(start: int, blocks: int, length: int) -> Scalar:
        outer = (*extents[:cut], blocks)

        def block(*index: Index) -> Scalar:
            def term(step: Index, *inner: Index) -> Any:
                counters = (*index[:cut], start + index[cut] * length + step, *inner)
                values = zip((*over, *free), (*counters, *index[cut + 1 :]), strict=True)
                operands = tuple(map(Substitution(dict(values)), reduction.args))
                return operands if kind == "dot" else operands[0]

            return reduce_over(kind, (length, *extents[cut + 1 :]), term)

        partial = compute((*outer, *(axis.extent for axis in free)), block)
        return reduce_over(combine, outer, lambda *index: partial[(*index, *free)])

    blocks, rest = divmod(extents[cut], length)
    total = part(0, blocks, length)
    return accumulate(combine, total, part(blocks * length, 1, rest)) if rest else total
