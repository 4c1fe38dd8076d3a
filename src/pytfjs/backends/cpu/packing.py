"""Copy a contraction's operand into panels, in the order in which its tiles will read it."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

from pytfjs.backends.cpu.prefetch import LINE_ELEMENTS, prefetching
from pytfjs.backends.cpu.tiles import Panel, Tiling
from pytfjs.compiler.index import Index, axes_of, least, ravel, variable
from pytfjs.compiler.nest import Nest, canonical
from pytfjs.compiler.reductions import outermost_reductions
from pytfjs.compiler.scalar import Scalar, load
from pytfjs.compiler.statements import Block, Slot, Store, map_terms, terms_in
from pytfjs.compiler.terms import Substitution, replaced
from pytfjs.core.shapes import ceil_div

# Panels that together are no larger than this stay in the first-level cache.
RESIDENT_ELEMENTS = 5_000


class Packed(NamedTuple):
    """Both nests have one more slot than the original, for the panels."""

    copy: Nest
    body: Block
    tiling: Tiling
    size: int


def pack(nest: Nest, operand: Scalar, tiling: Tiling) -> Packed:
    axis = tiling.vector_axis
    assert axis is not None
    (reduction,) = outermost_reductions(terms_in(nest.body))
    batches = [other for other in nest.axes if other in operand.variables and other is not axis]
    counters = [counter for counter in reduction.attr.over if counter in operand.variables]
    size, lanes, vectors = tiling.size(axis), tiling.lanes, len(tiling.offsets(axis))
    batch_shape = tuple(batch.extent for batch in batches)
    depth_shape = tuple(counter.extent for counter in counters)
    depth, panels, width = math.prod(depth_shape), ceil_div(axis.extent, size), vectors * lanes

    shape = (*batch_shape, panels, *depth_shape, vectors, lanes)
    *outer, vector, lane = index = axes_of(shape)
    panel = outer.pop(len(batches))
    column = least(panel * size, axis.extent - size) + least(vector * lanes, size - lanes) + lane
    place = Substitution(dict(zip([*batches, *counters, axis], [*outer, column], strict=True)))
    slot = Slot(len(nest.slots), operand.dtype)
    store = Store(slot._replace(is_written=True), (ravel(index, shape),), place(operand))
    copy, _ = canonical([i for i in index if not i.is_constant], (store,), ())

    rows = [other for other in nest.axes if other not in operand.variables]
    turns = math.prod(ceil_div(row.extent, tiling.size(row)) for row in rows)
    stand_ins = Panel(variable(axis.extent), variable(width), variable(turns))
    start = ravel(batches, batch_shape) * (panels * depth * width) + stand_ins.start * depth
    step = ravel(counters, depth_shape)
    packed = load(slot, (start + step * width + stand_ins.column,))
    outermost = tuple(batches)
    if math.prod(shape) > RESIDENT_ELEMENTS and turns > 1:
        # One panel serves all rows, and meanwhile the next one comes in from memory.
        outermost += (axis,)
        ahead = start + depth * width + _paced(stand_ins.turn, step, depth, width)
        packed = prefetching(packed, slot, ahead)
    body = map_terms(nest.body, replaced({operand: packed}))
    return Packed(
        copy, body, replace(tiling, panel=stand_ins, outermost=outermost), math.prod(shape)
    )


def _paced(turn: Index, step: Index, depth: int, width: int) -> Index:
    """A position that crosses a panel during the first tiles that use the one before."""
    wanted = ceil_div(4 * width, turn.extent)
    pace = min(max(2 ** (wanted - 1).bit_length(), 4), LINE_ELEMENTS)
    return (least(turn, ceil_div(width, pace) - 1) * depth + step) * pace
