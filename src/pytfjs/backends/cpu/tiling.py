"""Turn a nest into loops over tiles: vectors along one axis, and copies that share their loads.

Every loop runs over a range that the caller sets, so one function serves any part of the work.
A last, partial tile steps back and overlaps its neighbour, which needs no code of its own.
"""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from operator import and_
from typing import NamedTuple

from pytfjs.backends.cpu.prefetch import tile_hints
from pytfjs.compiler.edges import interior_of
from pytfjs.compiler.fusion import guarded, with_guarded_reads
from pytfjs.compiler.index import Index, as_index, clamp, greatest, least, variable
from pytfjs.compiler.nest import Nest
from pytfjs.compiler.reductions import outermost_reductions
from pytfjs.compiler.scalar import (
    TRUE,
    Scalar,
    accumulate,
    conjuncts,
    identity_of,
    reduction,
    select,
)
from pytfjs.compiler.statements import (
    Assign,
    Block,
    For,
    If,
    Statement,
    local,
    map_terms,
    terms_in,
    varying_variables,
)
from pytfjs.compiler.terms import Rewriter, Substitution, Term, walk
from pytfjs.core.shapes import ceil_div


class Panel(NamedTuple):
    """The variables that stand for a tile's place in the address of a packed operand."""

    start: Index  # along the vector axis, if the tile never stepped back
    column: Index  # within the tile's vectors
    turn: Index  # about how many tiles of this call have used the panel before


@dataclass
class Tiling:
    # An axis of the nest, or the innermost counter of a reduction. None for scalar code.
    vector_axis: Index | None = None
    lanes: int = 1
    # Elements in a tile along each axis, 1 if not given. For a counter: those of one iteration.
    sizes: dict[Index, int] = field(default_factory=dict)
    # Axes whose loops go around all others. Unless it is one, the vector axis's is the innermost.
    outermost: tuple[Index, ...] = ()
    # Counters of reductions that are written out instead of looped over.
    unrolled: frozenset[Index] = frozenset()
    # If neighbouring rows' windows overlap: by how many steps of the innermost counter they differ.
    slide: int = 0
    panel: Panel | None = None

    def size(self, axis: Index) -> int:
        return self.sizes.get(axis, 1)

    def offsets(self, axis: Index) -> list[int]:
        """Where each vector, or each scalar copy, starts within a tile."""
        size, width = self.size(axis), self.lanes if axis is self.vector_axis else 1
        return [min(start, size - width) for start in range(0, size, width)]


class Tiled(NamedTuple):
    block: Block
    settings: list[Index]  # the start and stop of each axis
    lane: Index
    # Whether it fills the output from front to back, in vectors that can be aligned.
    is_sequential: bool


def tile(nest: Nest, tiling: Tiling, outer_limit: int | None) -> Tiled:
    """With `outer_limit`, the code serves any extent of the first axis up to that."""
    lane = variable(tiling.lanes, "lane")
    settings: list[Index] = []
    counters: dict[Index, Index] = {}
    starts: dict[Index, Index] = {}
    turn, is_pure = as_index(0), nest.is_pure
    for number, axis in enumerate(nest.axes):
        size, extent = tiling.size(axis), (number == 0 and outer_limit) or axis.extent
        begin = variable(extent, ("setting", number, "begin"))
        end = variable(extent - size + 1, ("setting", number, "end"), start=size)
        settings += [begin, end]
        is_whole = size == extent and size > 1
        counters[axis] = as_index(0) if is_whole else variable(extent, ("tile", number))
        starts[axis] = least(counters[axis], end - size) if size > 1 and is_pure else counters[axis]
        if axis not in set(tiling.outermost) and not is_whole:
            turn = turn * ceil_div(axis.extent, size) + greatest(counters[axis] - begin, 0) // size
    if tiling.panel and tiling.vector_axis is not None:
        starts |= {tiling.panel.start: counters[tiling.vector_axis], tiling.panel.turn: turn}
    block = _Tile(nest, tiling, lane).with_fast_interior(starts)
    heights = {tiling.vector_axis: -1, **{a: n for n, a in enumerate(tiling.outermost[::-1], 1)}}
    for number, axis in sorted(enumerate(nest.axes), key=lambda a: (heights.get(a[1], 0), -a[0])):
        if not counters[axis].is_constant:
            begin, end = settings[2 * number : 2 * number + 2]
            block = (For(counters[axis], begin, end, block, tiling.size(axis)),)
    last = nest.axes[-1] if nest.axes else None
    is_aligned = last is not None and (len(nest.axes) == 1 or last.extent % tiling.lanes == 0)
    is_one_row = all(size == 1 or axis is last for axis, size in tiling.sizes.items())
    is_plain = is_pure and tiling.panel is None and tiling.vector_axis is last
    return Tiled(block, settings, lane, is_aligned and is_one_row and is_plain)


class _Tile:
    def __init__(self, nest: Nest, tiling: Tiling, lane: Index) -> None:
        self._nest, self._tiling, self._lane = nest, tiling, lane

    def with_fast_interior(self, starts: dict[Index, Index]) -> Block:
        """Masked loads are slow, so tiles clear of the vector axis's edges get their own code."""
        axis = self._tiling.vector_axis
        if axis is None or axis not in starts:
            return self._at(starts)
        if not self._nest.is_pure:
            return self._with_masked_end(axis, starts)
        low, high = interior_of(self._nest, axis)
        start, last = starts[axis], high - self._tiling.size(axis) + 1
        if (low <= 0 and last >= start.high) or last - low < self._tiling.size(axis):
            return self._at(starts)
        inside = (start >= low) & (start <= last)
        fast = self._at(starts | {axis: clamp(start, low, last)})
        return (If(inside, fast), If(~inside, self._at(starts)))

    def _with_masked_end(self, axis: Index, starts: dict[Index, Index]) -> Block:
        """A loop program must not run twice, so its last tile switches lanes off instead."""
        start, size = starts[axis], self._tiling.size(axis)
        whole = self._at(starts | {axis: least(start, axis.extent - size)})
        if axis.extent % size == 0:
            return whole
        mask = start + self._lane < axis.extent
        block = self._at(starts)
        varying = varying_variables(block, self._lane)
        masked = map_terms(
            block,
            lambda term: with_guarded_reads(term, mask, varying),
            lambda store: store._replace(guard=store.guard & mask),
        )
        fits = start + size <= axis.extent
        return (If(fits, whole), If(~fits, masked))

    def _at(self, starts: Mapping[Index, Index]) -> Block:
        tiling = self._tiling
        axes = sorted(self._nest.axes, key=lambda axis: axis is tiling.vector_axis)
        copies: list[Statement] = []
        for offsets in itertools.product(*(enumerate(tiling.offsets(axis)) for axis in axes)):
            places = {axis: starts[axis] + at for axis, (_, at) in zip(axes, offsets, strict=True)}
            if tiling.vector_axis in places:
                places[tiling.vector_axis] += self._lane
                if tiling.panel:
                    places[tiling.panel.column] = offsets[-1][0] * tiling.lanes + self._lane
            copies += map_terms(self._nest.body, Substitution({**starts, **places}))
        if not self._nest.is_pure:
            return self._in_turn(copies)
        if tiling.vector_axis is not None and tiling.vector_axis in set(tiling.outermost):
            vectors = len(tiling.offsets(tiling.vector_axis))
            hints = tile_hints(copies, self._lane, vectors, len(copies) // vectors)
            return (*hints, *self._with_reductions(copies))
        return self._with_reductions(copies)

    def _in_turn(self, block: Sequence[Statement]) -> Block:
        """Reduce right before each statement, since those before it may change what it reads."""
        result: list[Statement] = []
        for statement in block:
            if isinstance(statement, For | If):
                *loops, header = self._with_reductions([statement._replace(body=())])
                assert isinstance(header, For | If)
                result += [*loops, header._replace(body=self._in_turn(statement.body))]
            else:
                result += self._with_reductions([statement])
        return tuple(result)

    def _with_reductions(self, statements: Sequence[Statement]) -> Block:
        """The statements, after loops that leave each of their reductions in a local."""
        groups: dict[tuple[Index, ...], list[Scalar]] = defaultdict(list)
        for term in outermost_reductions(terms_in(statements)):
            groups[term.attr.over].append(term)
        if not groups:
            return tuple(statements)
        loops: list[Statement] = []
        results: dict[Term, Term] = {}
        biased = _biased_contractions(statements)
        for over, terms in groups.items():
            loops += self._reduce(over, terms, biased, results)
        return (*loops, *map_terms(statements, Rewriter(lambda term: term, results)))

    def _reduce(
        self,
        over: Sequence[Index],
        terms: Sequence[Scalar],
        biased: Mapping[Term, Scalar],
        results: dict[Term, Term],
    ) -> Iterator[Statement]:
        tiling = self._tiling
        is_across = over[-1] is tiling.vector_axis
        chains = len(tiling.offsets(over[-1])) if is_across else 1
        totals = [[local(term.dtype) for _ in range(chains)] for term in terms]
        for term, parts in zip(terms, totals, strict=True):
            kind = term.attr.of_parts
            start = identity_of(kind, term.dtype)
            if is_across:
                results[term] = reduction(
                    kind, (self._lane,), reduce(partial(accumulate, kind), parts)
                )
            elif term in biased:
                # Starting from the bias saves adding it.
                start, results[biased[term]] = biased[term].args[1], parts[0]
            else:
                results[term] = parts[0]
            yield from (Assign(part, start) for part in parts)
        yield from self._loops(over, terms, totals, {})

    def _loops(
        self,
        over: Sequence[Index],
        terms: Sequence[Scalar],
        totals: Sequence[Sequence[Scalar]],
        fixed: dict[Index, Index],
    ) -> Block:
        counter, tiling = over[0], self._tiling
        steps = [
            fixed | {counter: as_index(step)}
            for step in range(counter.extent * (counter in tiling.unrolled))
        ]
        if len(over) == 1:
            if counter is tiling.vector_axis:
                return self._across_lanes(counter, terms, totals, fixed)
            body = self._accumulate(terms, [parts[0] for parts in totals], steps or [fixed])
        elif steps:
            body = tuple(s for step in steps for s in self._loops(over[1:], terms, totals, step))
        else:
            body = self._skipping_padding(over[1:], terms, totals, fixed)
        return body if steps else (For(counter, as_index(0), as_index(counter.extent), body),)

    def _skipping_padding(
        self,
        inner: Sequence[Index],
        terms: Sequence[Scalar],
        totals: Sequence[Sequence[Scalar]],
        fixed: dict[Index, Index],
    ) -> Block:
        """Jump over the inner loops where a whole tile of a contraction would add only zeros."""
        place = Substitution(fixed)
        guards = [
            [part for arg in term.args if arg.op == "load" for part in conjuncts(arg.args[0])]
            for term in terms
            if term.attr.kind == "dot"
        ]
        shared = set.intersection(*map(set, guards)) if len(guards) == len(terms) else set()
        moving = {*inner, self._lane}
        settled = (
            [g for g in guards[0] if g in shared and moving.isdisjoint(g.variables)]
            if shared
            else []
        )
        if not settled:
            return self._loops(inner, terms, totals, fixed)
        unguard = Rewriter(lambda term: term, dict.fromkeys(settled, TRUE))
        body = self._loops(inner, [unguard(term) for term in terms], totals, fixed)
        return (If(place(reduce(and_, settled)), body),)

    def _accumulate(
        self,
        terms: Sequence[Scalar],
        totals: Sequence[Scalar],
        steps: Sequence[Mapping[Index, Index]],
        mask: Scalar = TRUE,
    ) -> Block:
        places = [Substitution(step) for step in steps]
        sums = list(zip(terms, totals, strict=True))
        # Updates that share a load go together, so that few loads are alive at a time.
        tiling = self._tiling
        vectors = (
            len(tiling.offsets(tiling.vector_axis))
            if tiling.slide and tiling.vector_axis is not None
            else 1
        )
        pairs = itertools.product(range(len(places)), range(len(sums)))
        in_order = sorted(pairs, key=lambda pair: pair[0] + pair[1] // vectors * tiling.slide)
        order = [(sums[number], places[step]) for step, number in in_order]
        updates = []
        for (term, total), place in order:
            operands = (guarded(place(arg), mask) for arg in term.args)
            value = accumulate(term.attr.kind, total, *operands)
            adds_zero = term.attr.of_parts == "sum"
            updates.append(Assign(total, value if adds_zero else select(mask, value, total)))
        return self._with_reductions(updates)

    def _across_lanes(
        self,
        counter: Index,
        terms: Sequence[Scalar],
        totals: Sequence[Sequence[Scalar]],
        fixed: dict[Index, Index],
    ) -> Block:
        """Whole iterations of several vectors, then single vectors with the excess masked off."""
        tiling, lane = self._tiling, self._lane
        size = tiling.size(counter)
        whole = counter.extent // size * size
        block: list[Statement] = []
        if whole:
            step = variable(whole // size)
            body: list[Statement] = []
            for chain, offset in enumerate(tiling.offsets(counter)):
                place = fixed | {counter: step * size + offset + lane}
                body += self._accumulate(terms, [parts[chain] for parts in totals], [place])
            block.append(For(step, as_index(0), as_index(step.extent), tuple(body)))
        if whole < counter.extent:
            step = variable(-((whole - counter.extent) // tiling.lanes))
            position = whole + step * tiling.lanes + lane
            firsts, place = [parts[0] for parts in totals], fixed | {counter: position}
            rest = self._accumulate(terms, firsts, [place], position < counter.extent)
            block.append(For(step, as_index(0), as_index(step.extent), rest))
        return tuple(block)


def _biased_contractions(statements: Sequence[Statement]) -> dict[Term, Scalar]:
    """The contractions whose only use is to have a loaded value added, each with that sum."""
    roots = list(terms_in(statements))
    terms = list(walk(roots))
    uses = Counter([*roots, *(arg for term in terms for arg in term.args if arg.op == "reduce")])
    sums = (term for term in terms if term.op == "add" and term.args[1].op == "load")
    return {
        total.args[0]: total
        for total in sums
        if uses[total.args[0]] == 1
        and total.args[0].op == "reduce"
        and total.args[0].attr.kind == "dot"
        and not outermost_reductions([total.args[1]])
    }
