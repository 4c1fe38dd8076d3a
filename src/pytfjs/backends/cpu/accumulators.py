"""Turn the reductions of a tile into loops that all of its sums share."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce
from operator import and_
from typing import NamedTuple, TypeAlias

from pytfjs.backends.cpu.tiles import Tiling
from pytfjs.compiler.fusion import guarded
from pytfjs.compiler.index import Index, as_index, variable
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
from pytfjs.compiler.statements import Assign, Block, For, If, Statement, local, map_terms, terms_in
from pytfjs.compiler.terms import Substitution, Term, replaced, walk
from pytfjs.core.shapes import ceil_div

# The values of the counters that are written out.
Place: TypeAlias = dict[Index, Index]


class _Sum(NamedTuple):
    term: Scalar
    # One local; or, with vectors along the counter, one for each vector of an iteration.
    totals: list[Scalar]


class Accumulators:
    def __init__(self, tiling: Tiling, lane: Index) -> None:
        self._tiling, self._lane = tiling, lane

    def in_turn(self, block: Sequence[Statement]) -> Block:
        """Reduce right before each statement, since those before it may change what it reads."""
        result: list[Statement] = []
        for statement in block:
            if isinstance(statement, For | If):
                *loops, header = self.together([statement._replace(body=())])
                assert isinstance(header, For | If)
                result += [*loops, header._replace(body=self.in_turn(statement.body))]
            else:
                result += self.together([statement])
        return tuple(result)

    def together(self, statements: Sequence[Statement]) -> Block:
        """The statements, after loops that leave each of their reductions in a local."""
        groups: dict[tuple[Index, ...], list[Scalar]] = defaultdict(list)
        for term in outermost_reductions(terms_in(statements)):
            groups[term.attr.over].append(term)
        if not groups:
            return tuple(statements)
        results: dict[Term, Term] = {}
        biased = _biased_contractions(statements)
        loops = [
            s for over, terms in groups.items() for s in self._reduce(over, terms, biased, results)
        ]
        return (*loops, *map_terms(statements, replaced(results)))

    def _reduce(
        self,
        over: Sequence[Index],
        terms: Sequence[Scalar],
        biased: Mapping[Term, Scalar],
        results: dict[Term, Term],
    ) -> Iterator[Statement]:
        is_across = over[-1] is self._tiling.vector_axis
        chains = len(self._tiling.offsets(over[-1])) if is_across else 1
        sums = [_Sum(term, [local(term.dtype) for _ in range(chains)]) for term in terms]
        endings = []
        for term, totals in sums:
            kind = term.attr.of_parts
            start = identity_of(kind, term.dtype)
            if is_across:
                vector = reduce(partial(accumulate, kind), totals)
                results[term] = result = local(term.dtype)
                endings.append(Assign(result, reduction(kind, (self._lane,), vector)))
            elif term in biased:
                # Starting from the bias saves adding it.
                start, results[biased[term]] = biased[term].args[1], totals[0]
            else:
                results[term] = totals[0]
            yield from (Assign(total, start) for total in totals)
        yield from self._loops(over, sums, {})
        yield from endings

    def _loops(self, over: Sequence[Index], sums: Sequence[_Sum], place: Place) -> Block:
        counter, *inner = over
        if counter is self._tiling.vector_axis:
            return self._across_lanes(counter, sums, place)
        if counter not in self._tiling.unrolled:
            body = (
                self._skipping_padding(inner, sums, place) if inner else self._steps(sums, [place])
            )
            return (_loop(counter, body),)
        places = [place | {counter: as_index(step)} for step in range(counter.extent)]
        if not inner:
            return self._steps(sums, places)
        return tuple(s for each in places for s in self._loops(inner, sums, each))

    def _skipping_padding(
        self, inner: Sequence[Index], sums: Sequence[_Sum], place: Place
    ) -> Block:
        """Jump over the inner loops where a whole tile of a contraction would add only zeros."""
        guards = [_guards_of(term) for term, _ in sums]
        shared, moving = set.intersection(*map(set, guards)), {*inner, self._lane}
        settled = [g for g in guards[0] if g in shared and moving.isdisjoint(g.variables)]
        if not settled:
            return self._loops(inner, sums, place)
        unguarded = replaced(dict.fromkeys(settled, TRUE))
        body = self._loops(inner, [_Sum(unguarded(term), totals) for term, totals in sums], place)
        return (If(Substitution(place)(reduce(and_, settled)), body),)

    def _steps(
        self, sums: Sequence[_Sum], places: Sequence[Place], chain: int = 0, mask: Scalar = TRUE
    ) -> Block:
        """Update each sum at each place. Those that share a load go together."""
        axis, slide = self._tiling.vector_axis, self._tiling.slide
        row_length = len(self._tiling.offsets(axis)) if slide and axis is not None else 1
        substitutions = [Substitution(place) for place in places]
        pairs = itertools.product(range(len(places)), range(len(sums)))
        updates = []
        for step, number in sorted(pairs, key=lambda pair: pair[0] + pair[1] // row_length * slide):
            term, total = sums[number].term, sums[number].totals[chain]
            operands = (guarded(substitutions[step](arg), mask) for arg in term.args)
            value = accumulate(term.attr.kind, total, *operands)
            adds_zero = term.attr.of_parts == "sum"
            updates.append(Assign(total, value if adds_zero else select(mask, value, total)))
        return self.together(updates)

    def _across_lanes(self, counter: Index, sums: Sequence[_Sum], place: Place) -> Block:
        """Whole iterations of several vectors, then single vectors with the excess masked off."""
        tiling, size = self._tiling, self._tiling.size(counter)
        turns, rest = divmod(counter.extent, size)
        block = []
        if turns:
            turn = variable(turns)
            body: list[Statement] = []
            for chain, offset in enumerate(tiling.offsets(counter)):
                position = turn * size + offset + self._lane
                body += self._steps(sums, [place | {counter: position}], chain)
            block.append(_loop(turn, tuple(body)))
        if rest:
            turn = variable(ceil_div(rest, tiling.lanes))
            position = turns * size + turn * tiling.lanes + self._lane
            mask = position < counter.extent
            block.append(_loop(turn, self._steps(sums, [place | {counter: position}], mask=mask)))
        return tuple(block)


def _loop(counter: Index, body: Block) -> For:
    return For(counter, as_index(0), as_index(counter.extent), body)


def _guards_of(term: Scalar) -> list[Scalar]:
    """The conditions without any of which a step of a contraction adds zero."""
    loads = [arg for arg in term.args if arg.op == "load" and term.attr.kind == "dot"]
    return [condition for load in loads for condition in conjuncts(load.args[0])]


def _biased_contractions(statements: Sequence[Statement]) -> dict[Term, Scalar]:
    """The contractions whose only use is to have a loaded value added, each with that sum."""
    roots = list(terms_in(statements))
    terms = list(walk(roots))
    uses = Counter([*roots, *(arg for term in terms for arg in term.args if arg.op == "reduce")])
    biased = {}
    for total in terms:
        if total.op == "add" and total.args[0].op == "reduce" and total.args[1].op == "load":
            product, bias = total.args
            if (
                product.attr.kind == "dot"
                and uses[product] == 1
                and not outermost_reductions([bias])
            ):
                biased[product] = total
    return biased
