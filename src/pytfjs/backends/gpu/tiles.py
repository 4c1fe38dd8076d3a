"""The schedule of maps, reductions, windows and loop programs: a tile in each thread's registers.

A tile's elements are copies of the body, so the loads that they have in common happen once.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from pytfjs.backends.gpu.reducing import Lanes, with_lanes, with_loops, with_loops_in_turn
from pytfjs.backends.gpu.shader import Grid, Shader, when
from pytfjs.compiler.index import Index, least, unravel
from pytfjs.compiler.nest import Nest
from pytfjs.compiler.scalar import TRUE, Scalar
from pytfjs.compiler.statements import Block, Statement, Store, map_terms
from pytfjs.compiler.terms import Substitution, Term
from pytfjs.core.shapes import ceil_div


class Tiling(NamedTuple):
    # A tile's elements along each axis of the nest. All are 1 unless the nest is pure.
    sizes: tuple[int, ...]
    threads: int
    # The threads, a power of two, that share the steps of a tile's longest reduction.
    lanes: int = 1
    # Whether those are neighbours, which suits steps that are neighbours in memory.
    lanes_are_adjacent: bool = False

    def counts(self, nest: Nest) -> tuple[int, ...]:
        """The number of tiles along each axis."""
        return tuple(map(ceil_div, (axis.extent for axis in nest.axes), self.sizes))

    def schedule(self, nest: Nest) -> Shader:
        counts = self.counts(nest)
        grid = Grid.of(ceil_div(math.prod(counts), self.threads // self.lanes), self.threads)
        lanes = Lanes.of(grid.thread, self.lanes, self.lanes_are_adjacent)
        number = grid.group * lanes.items + lanes.item
        exists = number < math.prod(counts)
        copies = tile_at(nest, self.sizes, unravel(number, counts))
        if not nest.is_pure:
            return Shader(grid, when(exists, with_loops_in_turn(copies)))
        if self.lanes == 1:
            return Shader(grid, when(exists, with_loops(copies)))
        return Shader(grid, with_lanes(copies, exists, lanes, itertools.count(len(nest.slots))))


def tile_at(nest: Nest, sizes: tuple[int, ...], tile: tuple[Index, ...]) -> Block:
    """The body for each element of a tile. A last, partial one steps back to stay in bounds."""
    along = []
    for axis, size, number in zip(nest.axes, sizes, tile, strict=True):
        start = number * size
        moved = least(start, axis.extent - size) if axis.extent % size else start
        overlap = -axis.extent % size
        along.append(
            [(moved + i, moved + i >= start if i < overlap else TRUE) for i in range(size)]
        )
    copies: list[Statement] = []
    for element in itertools.product(*along):
        is_new = TRUE
        for _, is_new_along in element:
            is_new &= is_new_along
        index = dict(zip(nest.axes, (position for position, _ in element), strict=True))
        copies += body_at(nest.body, index, is_new)
    return tuple(copies)


def body_at(body: Block, index: Mapping[Any, Term], guard: Scalar) -> Block:
    """The body for one index, storing only where the guard holds."""

    def guarded(store: Store) -> Store:
        return store._replace(guard=store.guard & guard)

    return map_terms(body, Substitution(index), guarded)
