"""Loops of scans and scatters, unrolled so that a thread waits for memory once in many steps."""

from __future__ import annotations

from collections.abc import Sequence

from pytfjs.backends.gpu.accesses import is_fixed
from pytfjs.backends.gpu.shader import (
    QUAD,
    body_for_every_turn,
    counter_to,
    loop,
    power_of_two_up_to,
)
from pytfjs.compiler.index import Index, as_index
from pytfjs.compiler.nest import Nest
from pytfjs.compiler.statements import (
    Assign,
    Block,
    For,
    Statement,
    local,
    map_terms,
    statements_in,
    terms_in,
)
from pytfjs.compiler.terms import Substitution, replaced, walk

# An unrolled turn reads a cache line, unless that would take more code than this.
_LONGEST_TURN, _MOST_TERMS = 32, 1024


def with_unrolled_loops(nest: Nest) -> Nest:
    body = (part for statement in nest.body for part in _unrolled(statement))
    return nest._replace(body=tuple(body))


def _unrolled(statement: Statement) -> Block:
    if not isinstance(statement, For) or not (body := body_for_every_turn(statement)):
        return (statement,)
    counter, terms = statement.variable, list(walk(terms_in(body)))
    has_loops = any(isinstance(inner, For) for inner in statements_in(body))
    length = min(_MOST_TERMS // max(len(terms), 1), _LONGEST_TURN, counter.extent)
    if has_loops or any(term.op == "reduce" for term in terms) or length < QUAD:
        return (statement,)
    length = power_of_two_up_to(length)

    def steps(first: Index, count: int) -> Block:
        copies = (map_terms(body, Substitution({counter: first + i})) for i in range(count))
        return _with_loads_first([inner for copy in copies for inner in copy])

    turns, rest = divmod(counter.extent, length)
    turn = counter_to(turns)
    return (*loop(turn, steps(turn * length, length)), *steps(as_index(turns * length), rest))


def _with_loads_first(block: Sequence[Statement]) -> Block:
    """A compiler moves no load ahead of a store, for fear that they are in one place."""
    loads = (term for term in walk(terms_in(block)) if term.op == "load" and is_fixed(term))
    held = {term: local(term.dtype) for term in loads}
    fetches = (Assign(variable, term) for term, variable in held.items())
    return (*fetches, *map_terms(block, replaced(held)))
