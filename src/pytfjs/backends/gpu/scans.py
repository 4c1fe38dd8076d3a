"""The schedule of many loops that each run along memory, such as running sums of rows.

Neighbouring threads would touch places far apart. So they take each thread's next steps together,
through a square in shared memory: they fill and empty it by lines, and each works along its own.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable

from pytfjs.backends.gpu.accesses import is_fixed, loads_in, stores_in
from pytfjs.backends.gpu.shader import (
    WARP,
    Grid,
    Shader,
    Target,
    body_for_every_turn,
    counter_to,
    loop,
    when,
)
from pytfjs.compiler.index import Index, as_index, least, unravel
from pytfjs.compiler.nest import Nest
from pytfjs.compiler.reductions import outermost_reductions
from pytfjs.compiler.scalar import Scalar, load
from pytfjs.compiler.statements import (
    Assign,
    Barrier,
    Block,
    For,
    Slot,
    Statement,
    Store,
    map_terms,
    terms_in,
)
from pytfjs.compiler.terms import Substitution, replaced, walk
from pytfjs.core.shapes import ceil_div

# Fewer loops than this wait for memory more than they crowd it.
_MANY_LOOPS = 16384
# With an odd pitch, neither a line of the square nor a column has two elements on one bank.
_PITCH = WARP + 1
_SQUARE = WARP * _PITCH


def scan_shader(nest: Nest, target: Target) -> Shader | None:
    """None unless the nest is such loops, each after some assignments."""
    start, last = nest.body[:-1], nest.body[-1] if nest.body else None
    if nest.size < _MANY_LOOPS or not isinstance(last, For) or last.variable.extent < WARP:
        return None
    counter, body = last.variable, body_for_every_turn(last)
    if not body or not all(isinstance(s, Assign) for s in start) or not _is_scan(nest, body):
        return None
    stores = stores_in(body)
    if not all(store.position[0].stride(counter) in (1, -1) for store in stores):
        return None
    loads = [
        term
        for term in walk(terms_in(body))
        if term.op == "load" and term.args[1].stride(counter) in (1, -1, None) and is_fixed(term)
    ]
    if 4 * _SQUARE * (len(loads) + len(stores)) > target.shared_bytes:
        return None
    return _staged(nest._replace(body=start), counter, body, loads)


def _is_scan(nest: Nest, body: Block) -> bool:
    """Whether each result is stored once, at a place that any thread can work out, and not read."""
    stores = stores_in(body)
    return (
        all(isinstance(statement, Assign | Store) for statement in body)
        and len({store.target for store in stores}) == len(stores)
        and all(not s.atomic_add and is_fixed(s.guard) and is_fixed(s.position[0]) for s in stores)
        and not any(access.slot.is_written for access in loads_in(nest.body))
        and not outermost_reductions(terms_in(nest.body))
    )


def _staged(start: Nest, counter: Index, body: Block, loads: list[Scalar]) -> Shader:
    grid = Grid.of(ceil_div(start.size, WARP), WARP)
    turn = counter_to(ceil_div(counter.extent, WARP))
    numbers = itertools.count(len(start.slots))
    inputs = {term: Slot(next(numbers), term.dtype, True, shared_size=_SQUARE) for term in loads}
    outputs = {
        store.target: Slot(next(numbers), store.target.dtype, True, shared_size=_SQUARE)
        for store in stores_in(body)
    }

    def place(line: Index, step: Index) -> tuple[Substitution, Scalar]:
        """The nest's index at a cell of the square, or the nearest one, and whether it has that."""
        number, position = grid.group * WARP + line, turn * WARP + step
        index = unravel(least(number, start.size - 1), tuple(a.extent for a in start.axes))
        values = {counter: least(position, counter.extent - 1)}
        exists = (number < start.size) & (position < counter.extent)
        return Substitution(values | dict(zip(start.axes, index, strict=True))), exists

    def fill(line: Index) -> Block:
        at, _ = place(line, grid.thread)
        cell = (line * _PITCH + grid.thread,)
        return tuple(Store(square, cell, at(term)) for term, square in inputs.items())

    def advance(step: Index) -> Block:
        (at, exists), cell = place(grid.thread, step), (grid.thread * _PITCH + step,)
        reads = replaced({term: load(square, cell) for term, square in inputs.items()})
        staged = map_terms(
            body, reads, lambda store: Store(outputs[store.target], cell, store.value)
        )
        return when(exists, map_terms(staged, at))

    def empty(line: Index) -> Block:
        (at, exists), cell = place(line, grid.thread), (line * _PITCH + grid.thread,)
        return tuple(
            Store(slot, (at(address),), load(outputs[slot], cell), at(guard) & exists)
            for slot, (address,), _, guard, _ in stores_in(body)
        )

    phases = [*_each(fill), Barrier(), *_each(advance), Barrier(), *_each(empty)]
    own, _ = place(grid.thread, as_index(0))
    return Shader(grid, (*map_terms(start.body, own), *loop(turn, phases)))


def _each(statements: Callable[[Index], Block]) -> list[Statement]:
    """For each line or step of the square, written out so that many loads are under way at once."""
    return [statement for n in range(WARP) for statement in statements(as_index(n))]
