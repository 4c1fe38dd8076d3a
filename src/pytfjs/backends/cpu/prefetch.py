"""Hints that bring memory in while a contraction's tile is busy with arithmetic."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from pytfjs.compiler.index import Index, as_index
from pytfjs.compiler.reductions import outermost_reductions
from pytfjs.compiler.scalar import TRUE, Scalar, load
from pytfjs.compiler.statements import Assign, Slot, Statement, Store, local, terms_in
from pytfjs.compiler.terms import Substitution, intern

LINE_ELEMENTS = 16
# The processor follows a longer row by itself.
_MAX_ROW_LINES = 8


class _Prefetching(Scalar):
    __slots__ = ()

    def with_args(self, args: tuple[Any, ...]) -> _Prefetching:
        return intern(_Prefetching, "prefetching", args, None, self.dtype)


def prefetching(value: Scalar, slot: Slot, address: Index) -> Scalar:
    """`value`, with a hint that an address will be used soon. It may be out of bounds."""
    return intern(_Prefetching, "prefetching", (value, load(slot, (address,))), None, value.dtype)


def tile_hints(
    copies: Sequence[Statement], lane: Index, vectors: int, rows: int
) -> Iterator[Statement]:
    """Ask for this tile's results and the next tile's rows, where those are far apart."""
    stores = [store for store in copies if isinstance(store, Store)]
    first_lane = Substitution({lane: as_index(0)})
    wanted: list[tuple[Slot, Index]] = []
    is_by_rows = stores[0].position[0].stride(lane) == 1
    for row in range(0, len(stores) * is_by_rows, vectors):
        first, last = (first_lane(stores[row + i].position[0]) for i in (0, vectors - 1))
        starts = range(0, (last - first).high + 1, LINE_ELEMENTS)
        wanted += [(stores[row].target, at) for at in (*(first + s for s in starts), last)]
    wanted += _next_rows(outermost_reductions(terms_in(stores[::vectors])), lane, rows)
    ignored = local("bool")
    return (Assign(ignored, prefetching(TRUE, slot, address)) for slot, address in wanted)


def _next_rows(sums: Sequence[Scalar], lane: Index, rows: int) -> list[tuple[Slot, Index]]:
    (counter, *others), reads = sums[0].attr.over, [total.args[0] for total in sums]
    # Rows that are broadcast from one share its sum, so there may be fewer sums than rows.
    are_plain = all(read.op == "load" and lane not in read.variables for read in reads)
    if len(reads) < 2 or others or not are_plain:
        return []
    starts = [Substitution({counter: as_index(0)})(read.args[1]) for read in reads]
    stride = (starts[1] - starts[0]).high
    if not counter.extent <= _MAX_ROW_LINES * LINE_ELEMENTS or stride <= counter.extent:
        return []
    offsets = range(rows * stride, rows * stride + counter.extent, LINE_ELEMENTS)
    return [(reads[0].attr, start + offset) for start in starts for offset in offsets]
