"""Reductions as loops over accumulators: in one thread, or spread over a workgroup's lanes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pytfjs.backends.gpu.shader import QUAD, counter_to, in_run, loop, when
from pytfjs.compiler.index import Index, as_index
from pytfjs.compiler.reductions import outermost_reductions, steps_of
from pytfjs.compiler.scalar import ReduceKind, Scalar, accumulate, identity_of, load
from pytfjs.compiler.statements import (
    Assign,
    Barrier,
    Block,
    For,
    If,
    Slot,
    Statement,
    Store,
    local,
    map_terms,
    terms_in,
)
from pytfjs.compiler.terms import Substitution, Term, replaced

# Windows up to these sizes are written out, so that neighbouring elements share their loads.
_LONGEST_WINDOW, _LONGEST_WINDOW_ROW = 27, 15
# How many lanes' results one thread combines between two barriers.
_FAN_IN = 8


class Lanes(NamedTuple):
    """`threads` work on each of a workgroup's `items` tiles. This one is `lane` of `item`."""

    threads: int
    items: int
    lane: Index
    item: Index
    are_adjacent: bool = False

    @classmethod
    def of(cls, thread: Index, count: int, are_adjacent: bool = False) -> Lanes:
        items = thread.extent // count
        if are_adjacent:
            return cls(count, items, thread % count, thread // count, True)
        return cls(count, items, thread // items, thread % items)

    def thread_of(self, lane: Index) -> Index:
        return (
            self.item * self.threads + lane if self.are_adjacent else lane * self.items + self.item
        )


class Total(NamedTuple):
    kind: ReduceKind
    local: Scalar

    @classmethod
    def of(cls, reduction: Scalar) -> Total:
        return cls(reduction.attr.of_parts, local(reduction.dtype))

    def start(self) -> Assign:
        return Assign(self.local, identity_of(self.kind, self.local.dtype))


def run_length(over: Sequence[Index], lanes: int = 1) -> int:
    """How many steps of a reduction one turn of its loop takes."""
    steps, last = math.prod(counter.extent for counter in over), over[-1].extent
    if steps <= _LONGEST_WINDOW and lanes == 1:
        return steps
    if last % QUAD == 0:
        return QUAD
    return last if last <= _LONGEST_WINDOW_ROW and steps >= last * lanes else 1


def longest_reduction(block: Block) -> Scalar | None:
    return max(outermost_reductions(terms_in(block)), key=steps_of, default=None)


def with_loops(statements: Sequence[Statement]) -> Block:
    """Statements that do not affect each other, after loops that work out their reductions."""
    groups: dict[tuple[Index, ...], dict[Scalar, Total]] = defaultdict(dict)
    for reduction in outermost_reductions(terms_in(statements)):
        groups[reduction.attr.over][reduction] = Total.of(reduction)
    if not groups:
        return tuple(statements)
    block: list[Statement] = []
    results: dict[Term, Term] = {}
    for totals in groups.values():
        block += [total.start() for total in totals.values()]
        block += _accumulation(totals)
        results |= {reduction: total.local for reduction, total in totals.items()}
    return (*block, *map_terms(statements, replaced(results)))


def with_loops_in_turn(block: Sequence[Statement]) -> Block:
    """Reduce right before each statement, since those before it may change what it reads."""
    result: list[Statement] = []
    for statement in block:
        if isinstance(statement, For | If):
            *loops, header = with_loops([statement._replace(body=())])
            assert isinstance(header, For | If)
            result += [*loops, header._replace(body=with_loops_in_turn(statement.body))]
        else:
            result += with_loops([statement])
    return tuple(result)


def with_lanes(statements: Block, exists: Scalar, lanes: Lanes, numbers: Iterator[int]) -> Block:
    """The statements in the first lane, after all have shared their longest reduction's steps."""
    reductions = outermost_reductions(terms_in(statements))
    over = max(reductions, key=steps_of).attr.over
    totals = {r: Total.of(r) for r in reductions if r.attr.over[0] is over[0]}
    results = replaced({reduction: total.local for reduction, total in totals.items()})
    return (
        *(total.start() for total in totals.values()),
        *when(exists, _accumulation(totals, lanes)),
        *combination(list(totals.values()), lanes, numbers),
        *when(exists & (lanes.lane < 1), with_loops(map_terms(statements, results))),
    )


def _accumulation(totals: Mapping[Scalar, Total], lanes: Lanes | None = None) -> Block:
    """One loop that adds this lane's steps to the totals of reductions over the same counters."""
    over = next(iter(totals)).attr.over
    extents = [counter.extent for counter in over]
    count, lane = (lanes.threads, lanes.lane) if lanes else (1, as_index(0))
    length = run_length(over, count)
    runs = math.prod(extents) // length

    def updates(run: Index) -> Block:
        block: list[Statement] = []
        for step in range(length):
            place = Substitution(dict(zip(over, in_run(run, length, step, extents), strict=True)))
            steps = [
                Assign(total, accumulate(reduction.attr.kind, total, *map(place, reduction.args)))
                for reduction, (_, total) in totals.items()
            ]
            block += with_loops(steps)
        return tuple(block)

    # Whole turns have no branch in them, so the loads of several can be under way at once.
    turns, rest = divmod(runs, count)
    turn = counter_to(turns)
    whole = loop(turn, updates(turn * count + lane)) if turns else ()
    return whole + (when(lane < rest, updates(turns * count + lane)) if rest else ())


def combination(totals: Sequence[Total], lanes: Lanes, numbers: Iterator[int]) -> Block:
    """Leave all lanes' totals in the first lane's, by way of shared slots with these numbers."""
    threads = lanes.threads * lanes.items
    dtypes = list(dict.fromkeys(total.local.dtype for total in totals))
    places: list[tuple[Total, Slot, int, int]] = []
    for dtype in dtypes:
        alike = [total for total in totals if total.local.dtype == dtype]
        slot = Slot(next(numbers), dtype, True, shared_size=threads * len(alike))
        width = QUAD if len(alike) % QUAD == 0 else 1
        places += [
            (total, slot, width, position // width * threads * width + position % width)
            for position, total in enumerate(alike)
        ]

    def publish() -> list[Statement]:
        own = lanes.thread_of(lanes.lane)
        return [Store(slot, (own * width + at,), total.local) for total, slot, width, at in places]

    def gather(lane: Index) -> list[Statement]:
        other = lanes.thread_of(lane)
        return [
            Assign(total, accumulate(kind, total, load(slot, (other * width + at,))))
            for (kind, total), slot, width, at in places
        ]

    block: list[Statement] = []
    active = lanes.threads
    while active > 1:
        fan_in = min(active, _FAN_IN)
        left, other = active // fan_in, counter_to(fan_in - 1)
        block += [*when((lanes.lane >= left) & (lanes.lane < active), publish()), Barrier()]
        block += when(lanes.lane < left, loop(other, gather(lanes.lane + (other + 1) * left)))
        active = left
    return tuple(block)
