"""What a schedule makes of a nest: the statements of one thread of one workgroup."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from pytfjs.compiler.index import Index, as_index, unravel, variable
from pytfjs.compiler.scalar import Scalar, apply, is_const
from pytfjs.compiler.statements import Block, For, If, Statement, Store
from pytfjs.compiler.terms import walk

# The elements that one instruction loads or stores: 16 bytes.
QUAD = 4
# The threads that run in step, on most GPUs.
WARP = 32
# Every device allows workgroups of this size.
MAX_THREADS = 256


class Target(NamedTuple):
    """What the schedules need to know of a device."""

    # How many workgroups run side by side without sharing arithmetic units.
    processors: int
    shared_bytes: int
    # A buffer is bound from a multiple of so many elements.
    alignment: int = QUAD
    # If not zero, the device silently ends a thread's loops after so many turns.
    max_iterations: int = 0
    # The largest workgroup that runs whatever its code is.
    max_threads: int = MAX_THREADS


class Grid(NamedTuple):
    """The variables that tell a thread which one it is."""

    group: Index
    thread: Index

    @classmethod
    def of(cls, groups: int, threads: int) -> Grid:
        return cls(variable(groups, "group"), variable(threads, "thread"))


class Shader(NamedTuple):
    grid: Grid
    body: Block


def in_run(run: Index, length: int, step: int, extents: Sequence[int]) -> tuple[Index, ...]:
    """The index of element `run * length + step`, in a form that shows a run to be contiguous."""
    if extents and extents[-1] % length == 0:
        *outer, last = unravel(run, (*extents[:-1], extents[-1] // length))
        return (*outer, last * length + step)
    return unravel(run * length + step, tuple(extents))


def power_of_two_up_to(limit: int) -> int:
    return 1 << (limit.bit_length() - 1)


def counter_to(count: int) -> Index:
    return variable(count) if count > 1 else as_index(0)


def loop(counter: Index, body: Sequence[Statement]) -> Block:
    """The body for each value of a counter from `counter_to`."""
    if counter.is_constant:
        return tuple(body)
    return (For(counter, as_index(0), as_index(counter.extent), tuple(body)),)


def body_for_every_turn(statement: For) -> Block | None:
    """A loop's body, guarded so that it may run for every value of its variable.

    None if the data decide how long the loop is.
    """
    counter, start, stop, body, step = statement
    if step != 1 or any(term.op == "dynamic" for term in walk([start, stop])):
        return None
    return when((counter >= start) & (counter < stop), body)


def atomic_max(value: Scalar) -> Scalar:
    """An atomic store of this int32 keeps the larger of it and the element, in place of the sum."""
    return apply("atomic_max", value)


def atomic_function(store: Store) -> str:
    return "atomicMax" if store.value.op == "atomic_max" else "atomicAdd"


def when(condition: Scalar, body: Sequence[Statement]) -> Block:
    if condition.op == "const":
        return tuple(body) if is_const(condition, True) else ()
    return (If(condition, tuple(body)),)
