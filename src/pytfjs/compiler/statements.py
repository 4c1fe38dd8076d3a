"""Statements: what loop programs are written in, and what schedules give to emitters."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from pytfjs.compiler.index import Index
from pytfjs.compiler.scalar import TRUE, Scalar
from pytfjs.compiler.terms import Term, named_variable
from pytfjs.core.dtypes import DType


class Store(NamedTuple):
    """Write `value` where `guard` holds. The target is an array, and later a slot."""

    target: Any
    position: tuple[Index, ...]
    value: Scalar
    guard: Scalar = TRUE
    # Add to the element instead, atomically: other threads may add to it too.
    atomic_add: bool = False


class Assign(NamedTuple):
    local: Scalar
    value: Scalar


class For(NamedTuple):
    variable: Index
    start: Index
    stop: Index
    body: Block
    step: int = 1


class If(NamedTuple):
    condition: Scalar
    body: Block


class Barrier(NamedTuple):
    """Wait until a GPU workgroup's threads have all written their part of its shared slots."""


Statement: TypeAlias = Store | Assign | For | If | Barrier
Block: TypeAlias = tuple[Statement, ...]


class Slot(NamedTuple):
    """Flat memory as a loop nest sees it: the n-th buffer that it is launched with."""

    number: int
    dtype: DType
    is_written: bool = False
    # Whether it is so large that what is written would leave every cache before it is read.
    is_streamed: bool = False
    # If not zero, this is no buffer but so many elements that one GPU workgroup shares.
    shared_size: int = 0
    # For an image: the elements from one row to the next.
    row_size: int = 0


def local(dtype: DType, name: Hashable = None) -> Scalar:
    """A variable that `Assign` sets: a new one, or the one with this name."""
    if name is None:
        return Scalar("local", (), None, dtype)
    return named_variable(Scalar, "local", name, dtype)


def statements_in(block: Iterable[Statement]) -> Iterator[Statement]:
    for statement in block:
        yield statement
        if isinstance(statement, For | If):
            yield from statements_in(statement.body)


def terms_in(block: Iterable[Statement]) -> Iterator[Term]:
    """The terms that the statements hold directly."""
    for statement in statements_in(block):
        match statement:
            case Store():
                yield from (*statement.position, statement.value, statement.guard)
            case Assign():
                yield from (statement.local, statement.value)
            case For():
                yield from (statement.variable, statement.start, statement.stop)
            case If():
                yield statement.condition


def map_terms(
    block: Iterable[Statement],
    change: Callable[[Any], Any],
    change_store: Callable[[Store], Store] = lambda store: store,
) -> Block:
    """The same statements with every term, and then every store, passed through a function."""

    def mapped(statement: Statement) -> Statement:
        match statement:
            case Store(target, position, value, guard, atomic_add):
                position = tuple(map(change, position))
                return change_store(
                    Store(target, position, change(value), change(guard), atomic_add)
                )
            case Assign(variable, value):
                return Assign(change(variable), change(value))
            case For(counter, start, stop, body, step):
                inner = tuple(map(mapped, body))
                return For(change(counter), change(start), change(stop), inner, step)
            case If(condition, body):
                return If(change(condition), tuple(map(mapped, body)))
        return statement

    return tuple(map(mapped, block))


def varying_variables(block: Block, lane: Index) -> set[Term]:
    """The lane, and the locals that may differ between lanes."""
    assignments = [s for s in statements_in(block) if isinstance(s, Assign)]
    # A reduction across the lanes gives them all one value.
    assignments = [
        s for s in assignments if s.value.op != "reduce" or s.value.attr.over[0] is not lane
    ]
    varying: set[Term] = {lane}
    while True:
        more = {s.local for s in assignments if not varying.isdisjoint(s.value.variables)}
        if more <= varying:
            return varying
        varying |= more
