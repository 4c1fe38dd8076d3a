"""Copy a contraction's operand into panels, in the order in which its tiles will read it."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

from pytfjs.backends.cpu.tiling import Tiling
from pytfjs.compiler.index import axes_of, least, ravel, variable
from pytfjs.compiler.nest import Nest, canonical
from pytfjs.compiler.reductions import outermost_reductions
from pytfjs.compiler.scalar import Scalar, load
from pytfjs.compiler.statements import Block, Slot, Store, map_terms, terms_in
from pytfjs.compiler.terms import Rewriter, Substitution
from pytfjs.core.shapes import ceil_div


class Packed(NamedTuple):
    """Both nests have one more slot than the original, for the panels."""

    copy: Nest
    body: Block
    tiling: Tiling
    size: int
    panel_bytes: int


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

    start, within = variable(axis.extent), variable(width)
    address = ravel(batches, batch_shape) * (panels * depth * width) + start * depth
    address += ravel(counters, depth_shape) * width + within
    body = map_terms(nest.body, Rewriter(lambda term: term, {operand: load(slot, (address,))}))
    return Packed(
        copy,
        body,
        replace(tiling, panel=(start, within), outermost=tuple(batches)),
        math.prod(shape),
        depth * width * 4,
    )
