"""Fusion: put a producer's formula in place of the loads that read it, where that adds no work.

Consumers are visited before their producers, so by an array's turn every read of it is known in
terms of the loops of the array that will really be stored, its root.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

from pytfjs.compiler.arrays import Array, Formula, in_order
from pytfjs.compiler.index import Index, ravel
from pytfjs.compiler.program import Program
from pytfjs.compiler.scalar import Scalar, checked, const, is_const, load, select
from pytfjs.compiler.statements import map_terms, terms_in
from pytfjs.compiler.terms import Rewriter, Substitution, Term, walk

# These bound the size of one loop body, its compile time, and the depth of recursion over it.
MAX_OPERATIONS = 600
MAX_CHAIN = 24
MAX_SOURCES = 24


@dataclass(eq=False)
class _Root:
    array: Array
    operations: int
    sources: int
    has_reduction: bool


class _Read(NamedTuple):
    root: _Root
    position: tuple[Index, ...]
    # How often it is evaluated for each element of the root.
    repeats: float
    is_guarded: bool


class _Summary(NamedTuple):
    loads: list[tuple[Scalar, int]]  # each with the steps of the reductions around it
    operations: int
    has_reduction: bool


def fuse(outputs: Sequence[Array], cheap_operations: int) -> None:
    """Rewrite recipes in place, so that `in_order(outputs)` lists only what must be stored."""
    arrays = in_order(outputs)
    inlined = _choose_inlined(arrays, outputs, cheap_operations)
    for array in arrays:
        _inline_sources(array, inlined)


def _choose_inlined(
    arrays: Sequence[Array], outputs: Sequence[Array], cheap_operations: int
) -> set[Array]:
    stored = set(outputs)
    inlined: set[Array] = set()
    reads: dict[Array, dict[_Read, int]] = defaultdict(dict)  # with the length of the chain
    readers = Counter(source for array in arrays for source in array.sources())
    for array in reversed(arrays):
        recipe = array.recipe
        if isinstance(recipe, Program):
            stored.update(recipe.initial.values())
            root = _Root(array, 0, 0, True)
            for term in walk(terms_in(recipe.body)):
                if term.op == "load":
                    reads[term.attr][_Read(root, term.args[1:], math.inf, True)] = 1
            continue
        if not isinstance(recipe, Formula):
            stored.update(array.sources())
            continue
        summary = _summarise(recipe.body)
        own = reads.pop(array, {})
        if array not in stored and _should_inline(
            array, recipe, summary, own, readers, cheap_operations
        ):
            inlined.add(array)
        else:
            root = _Root(array, 0, 0, False)
            own = {_Read(root, recipe.axes, 1, False): 0}
        for read, chain in own.items():
            read.root.operations += summary.operations
            read.root.sources += max(len(recipe.sources()) - 1, 0)
            read.root.has_reduction |= summary.has_reduction
            place = _substitution(recipe, read.position)
            for term, steps in summary.loads:
                position = tuple(map(place, term.args[1:]))
                is_guarded = read.is_guarded or not is_const(term.args[0], True)
                inner = _Read(read.root, position, read.repeats * steps, is_guarded)
                reads[term.attr][inner] = max(chain + 1, reads[term.attr].get(inner, 0))
    return inlined


def _summarise(body: Scalar) -> _Summary:
    terms = list(walk([body]))
    has_reduction = any(term.op == "reduce" for term in terms)
    operations = sum(isinstance(t, Scalar) and t.op not in ("load", "const") for t in terms)
    loads = _loads_within(body, 1, set()) if has_reduction else None
    flat = [(term, 1) for term in terms if term.op == "load"]
    return _Summary(flat if loads is None else list(loads), operations, has_reduction)


def _loads_within(term: Any, steps: int, seen: set[Any]) -> Iterator[tuple[Scalar, int]]:
    if (term, steps) not in seen:
        seen.add((term, steps))
        if term.op == "load":
            yield term, steps
        elif term.op == "reduce":
            steps *= math.prod(counter.extent for counter in term.attr.over)
        for arg in term.args:
            yield from _loads_within(arg, steps, seen)


def _should_inline(
    array: Array,
    recipe: Formula,
    summary: _Summary,
    reads: dict[_Read, int],
    readers: Counter[Array],
    cheap_operations: int,
) -> bool:
    if not summary.loads and summary.operations <= 2 and not summary.has_reduction:
        return True
    if not reads or max(reads.values()) > MAX_CHAIN:
        return False
    if is_view(recipe.body):
        return True
    for root, _, _, _ in reads:
        if (
            root.operations + summary.operations * len(reads) > MAX_OPERATIONS
            or root.sources + len(recipe.sources()) > MAX_SOURCES
            or (array.is_constant and not root.array.is_constant)
            or array.loops != root.array.loops
        ):
            return False
    if summary.has_reduction:
        read = next(iter(reads))
        return len(reads) == 1 and not read.root.has_reduction and _is_epilogue(array, read)
    large = [source for source in recipe.sources() if 8 * source.size > array.size]
    if (
        len(large) == 1
        and readers[large[0]] > 1
        and summary.operations <= cheap_operations
        and len(reads) <= 3
    ):
        # Its one large source is stored anyway, and reading that costs what reading this would.
        return all(read.root.array.size * read.repeats <= array.size for read in reads)
    # Several readers add no work if they take slices that together are no more than the whole.
    evaluations = sum(read.root.array.size * read.repeats for read in reads)
    return evaluations <= array.size or (array.size == 1 and len(reads) == 1)


def is_view(body: Scalar) -> bool:
    """Whether it only moves or pads elements, by addresses that are cheap to work out."""
    if body.op == "select" and body.args[2].op == "const":
        is_padding = body.args[1].op == "load" and body.args[1].args[0] is body.args[0]
        return is_padding and is_view(body.args[1])
    return body.op == "load" and all(
        term.op in ("var", "sum", "const", "and", "not_negative") for term in walk(body.args)
    )


def _is_epilogue(array: Array, read: _Read) -> bool:
    """Whether the root reads each element once and in order, so that both share their loops."""
    recipe = read.root.array.recipe
    if not isinstance(recipe, Formula) or read.is_guarded or read.repeats != 1:
        return False
    root = read.root.array
    if array.size != root.size or any(
        atom.op != "var" for i in read.position for atom, _ in i.multiples
    ):
        return False
    # Splitting the last axis would leave a contraction's vectors short.
    is_same_row = [n for n in array.shape if n > 1][-1:] == [n for n in root.shape if n > 1][-1:]
    return is_same_row and ravel(read.position, array.shape) is ravel(recipe.axes, root.shape)


def _substitution(recipe: Formula, position: Sequence[Index]) -> Substitution:
    pairs = zip(recipe.axes, position, strict=True)
    return Substitution({axis: index for axis, index in pairs if axis.op == "var"})


def _inline_sources(array: Array, inlined: set[Array]) -> None:
    def change(term: Any) -> Any:
        if term.op != "load" or term.attr not in inlined:
            return term
        recipe = term.attr.recipe
        return guarded(_substitution(recipe, term.args[1:])(recipe.body), term.args[0])

    recipe = array.recipe
    if inlined.isdisjoint(array.sources()):
        return
    fused = [name for source in array.sources() if source in inlined for name in source.kernels]
    array.kernels = tuple(dict.fromkeys([*fused, *array.kernels]))
    if isinstance(recipe, Formula):
        array.recipe = Formula(recipe.axes, Rewriter(change)(recipe.body))
    elif isinstance(recipe, Program):
        recipe.body = list(map_terms(recipe.body, Rewriter(change)))


def guarded(value: Scalar, guard: Scalar) -> Scalar:
    """`value` where the guard holds. Elsewhere it is zero, reads nothing and checks nothing."""
    inner = with_guarded_reads(value, guard)
    return inner if inner.op == "load" else select(guard, inner, const(0, value.dtype))


def with_guarded_reads(value: Scalar, guard: Scalar, only: Set[Term] | None = None) -> Scalar:
    """Like `guarded`, but of any value where the guard fails.

    With `only`, what depends on none of those variables is left as it is.
    """
    if is_const(guard, True):
        return value

    def change(term: Any) -> Any:
        if only is not None and only.isdisjoint(term.variables):
            return term
        if term.op == "load":
            return load(term.attr, term.args[1:], guard & term.args[0])
        if term.op == "checked":
            return checked(guard & term.args[0], term.args[1], term.attr)
        return term

    return Rewriter(change)(value)
