"""Rewrites of the loops of scatters and scans, which one thread would otherwise plod through."""

from __future__ import annotations

from pytfjs.backends.gpu.accesses import accesses_in, loads_in
from pytfjs.backends.gpu.shader import QUAD, counter_to, loop
from pytfjs.compiler.nest import Nest
from pytfjs.compiler.statements import Block, For, If, Statement, Store, map_terms, statements_in
from pytfjs.compiler.terms import Substitution

# Atomic sums round differently from run to run, so shorter loops keep their order.
_LONGEST_SERIAL_SCATTER = 2048
# The elements of the smallest piece of memory that a GPU moves.
_SECTOR = 2 * QUAD


def _is_counted(statement: For) -> bool:
    """Whether it takes every value of its variable."""
    start, stop = statement.start, statement.stop
    is_fixed = start.is_constant and stop.is_constant and statement.step == 1
    return is_fixed and (start.offset, stop.offset) == (0, statement.variable.extent)


def with_parallel_scatter(nest: Nest) -> Nest:
    """A long loop that only adds to elements becomes an axis, whose threads add atomically."""
    match nest.body:
        case (For(counter, _, _, body) as only,) if _is_counted(only):
            added = _as_atomic_adds(body) if counter.extent > _LONGEST_SERIAL_SCATTER else None
            if added is not None and not any(slot.is_written for slot, _, _ in loads_in(added)):
                return Nest((*nest.axes[:-1], counter, *nest.axes[-1:]), added, nest.slots)
    return nest


def _as_atomic_adds(block: Block) -> Block | None:
    result: list[Statement] = []
    for statement in block:
        if isinstance(statement, If) and (body := _as_atomic_adds(statement.body)) is not None:
            result.append(statement._replace(body=body))
        elif isinstance(statement, Store) and _adds_in_place(statement):
            result.append(statement._replace(value=statement.value.args[1], atomic_add=True))
        else:
            return None
    return tuple(result)


def _adds_in_place(store: Store) -> bool:
    if store.atomic_add or store.value.op != "add":
        return False
    before = store.value.args[0]
    return (
        before.op == "load" and before.attr == store.target and before.args[1] is store.position[0]
    )


def with_unrolled_scans(nest: Nest) -> Nest:
    """A loop along memory takes several steps in a turn, so that it loads and stores in quads."""
    body = (part for statement in nest.body for part in _unrolled(statement))
    return nest._replace(body=tuple(body))


def _unrolled(statement: Statement) -> Block:
    if not isinstance(statement, For) or not _is_counted(statement):
        return (statement,)
    counter, body = statement.variable, statement.body
    strides = {access.address.stride(counter) for access in accesses_in(body)}
    is_straight = not any(isinstance(inner, For | If) for inner in statements_in(body))
    if counter.extent % QUAD or not is_straight or strides.isdisjoint({1, -1}):
        return (statement,)
    length = QUAD if counter.extent % _SECTOR else _SECTOR
    turn = counter_to(counter.extent // length)
    copies = (map_terms(body, Substitution({counter: turn * length + i})) for i in range(length))
    return loop(turn, [inner for copy in copies for inner in copy])
