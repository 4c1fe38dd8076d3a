"""Turn a nest into loops over tiles: vectors along one axis, and copies that share their loads.

Every loop runs over a range that the caller sets, so one function serves any part of the work.
A last, partial tile steps back and overlaps its neighbour, which needs no code of its own.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import NamedTuple

from pytfjs.backends.cpu.accumulators import Accumulators
from pytfjs.backends.cpu.prefetch import tile_hints
from pytfjs.backends.cpu.tiles import Tiling
from pytfjs.compiler.edges import interior_of
from pytfjs.compiler.fusion import with_guarded_reads
from pytfjs.compiler.index import Index, as_index, clamp, greatest, least, variable
from pytfjs.compiler.nest import Nest
from pytfjs.compiler.statements import (
    Block,
    For,
    If,
    Statement,
    map_terms,
    varying_variables,
)
from pytfjs.compiler.terms import Substitution
from pytfjs.core.shapes import ceil_div


class Tiled(NamedTuple):
    block: Block
    settings: list[Index]  # the start and stop of each axis
    lane: Index
    # Whether it fills the output from front to back, in vectors that can be aligned.
    is_sequential: bool


def tile(nest: Nest, tiling: Tiling, outer_limit: int | None) -> Tiled:
    """With `outer_limit`, the code serves any extent of the first axis up to that."""
    lane = variable(tiling.lanes, "lane")
    bounds: dict[Index, tuple[Index, Index]] = {}
    counters: dict[Index, Index] = {}
    starts: dict[Index, Index] = {}
    turn, is_pure = as_index(0), nest.is_pure
    for number, axis in enumerate(nest.axes):
        size, extent = tiling.size(axis), (number == 0 and outer_limit) or axis.extent
        begin = variable(extent, ("setting", number, "begin"))
        end = variable(extent - size + 1, ("setting", number, "end"), start=size)
        bounds[axis] = begin, end
        is_whole = size == extent and size > 1
        counters[axis] = as_index(0) if is_whole else variable(extent, ("tile", number))
        starts[axis] = least(counters[axis], end - size) if size > 1 and is_pure else counters[axis]
        if axis not in set(tiling.outermost) and not is_whole:
            turn = turn * ceil_div(axis.extent, size) + greatest(counters[axis] - begin, 0) // size
    if tiling.panel and tiling.vector_axis is not None:
        starts |= {tiling.panel.start: counters[tiling.vector_axis], tiling.panel.turn: turn}
    block = _Tile(nest, tiling, lane).with_fast_interior(starts)
    inner_first = sorted(nest.axes, key=lambda axis: axis is tiling.vector_axis)[::-1]
    inner_first = [axis for axis in inner_first if axis not in set(tiling.outermost)]
    for axis in (*inner_first, *tiling.outermost[::-1]):
        if not counters[axis].is_constant:
            begin, end = bounds[axis]
            block = (For(counters[axis], begin, end, block, tiling.size(axis)),)
    last = nest.axes[-1] if nest.axes else None
    is_aligned = last is not None and (len(nest.axes) == 1 or last.extent % tiling.lanes == 0)
    is_one_row = all(size == 1 or axis is last for axis, size in tiling.sizes.items())
    is_plain = is_pure and tiling.panel is None and tiling.vector_axis is last
    settings = [bound for pair in bounds.values() for bound in pair]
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
        if (low, high) == (0, axis.extent - 1) or last - low < self._tiling.size(axis):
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
        accumulators, along = Accumulators(tiling, self._lane), tiling.vector_axis
        if not self._nest.is_pure:
            return accumulators.in_turn(copies)
        if along is None or along not in set(tiling.outermost):
            return accumulators.together(copies)
        vectors = len(tiling.offsets(along))
        hints = tile_hints(copies, self._lane, vectors, len(copies) // vectors)
        return (*hints, *accumulators.together(copies))
