"""A step with its machine code, and how its work is cut into boxes for threads and caches."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from pytfjs.compiler.layout import Buffer
from pytfjs.compiler.nest import Binding, Nest
from pytfjs.compiler.rows import Rows
from pytfjs.core.shapes import ceil_div

# A start and a stop for each axis of a nest.
Box: TypeAlias = tuple[tuple[int, int], ...]


@dataclass(eq=False)
class Routine:
    """The code for a nest, with what is needed to divide its work."""

    nest: Nest
    # For each buffer that the code takes, which with packing are not the nest's slots.
    writes: tuple[bool, ...]
    source: str
    constants: list[int | str]
    tile: tuple[int, ...]
    cycles: float
    # The most that one call may cover along each axis, if its operands are to stay in cache.
    block: tuple[int, ...]
    # The axes to share out between threads, the best first. Empty if it must run on one.
    splits: tuple[int, ...]
    # The axis along which an operand is packed. A box must start at the start of a panel.
    panel_axis: int | None = None
    panel_bytes: int = 0

    @property
    def shares_panels(self) -> bool:
        """Whether threads divide the packed operand between them, and not the other one."""
        return self.splits[:1] == (self.panel_axis,)

    def can_cut(self, axis: int) -> bool:
        """Whether a box may start anywhere along an axis, and boxes may overlap."""
        has_loop = self.tile[axis] < self.nest.axes[axis].extent
        return has_loop and axis != self.panel_axis and self.nest.is_pure

    @property
    def whole(self) -> Box:
        return tuple((0, axis.extent) for axis in self.nest.axes)

    def divide(self, parts: int) -> list[Box]:
        """About so many boxes of equal work."""
        counts = [1] * len(self.tile)
        for axis in self.splits:
            tiles = ceil_div(self.nest.axes[axis].extent, self.tile[axis])
            wanted = ceil_div(parts, math.prod(counts))
            # Few tiles divide unevenly unless each is a part, so the next axis evens them out.
            counts[axis] = wanted if tiles >= 4 * wanted or tiles % wanted == 0 else tiles
        return self._boxes(self.whole, counts)

    def blocks(self, box: Box) -> list[Box]:
        counts = [
            ceil_div(stop - start, most)
            for (start, stop), most in zip(box, self.block, strict=True)
        ]
        return [box] if max(counts, default=1) == 1 else self._boxes(box, counts)

    def _boxes(self, box: Box, counts: Sequence[int]) -> list[Box]:
        order = [*self.splits, *(a for a in range(len(box)) if a not in self.splits)]
        cuts = [_cut(*box[axis], self.tile[axis], counts[axis]) for axis in order]
        return [
            tuple(ranges[order.index(axis)] for axis in range(len(box)))
            for ranges in itertools.product(*cuts)
        ]


def _cut(start: int, stop: int, tile: int, parts: int) -> list[tuple[int, int]]:
    tiles = ceil_div(stop - start, tile)
    parts = min(parts, tiles)
    edges = [min(start + tiles * part // parts * tile, stop) for part in range(parts + 1)]
    return list(itertools.pairwise(edges))


_MOVE_SOURCE = """\
define void @kernel(ptr %buffers, ptr %box, ptr %zeros, ptr %error) {
  %ends = load [2 x ptr], ptr %buffers
  %to = extractvalue [2 x ptr] %ends, 0
  %from = extractvalue [2 x ptr] %ends, 1
  %bytes_at = getelementptr i64, ptr %box, i64 1
  %bytes = load i64, ptr %bytes_at
  call void @llvm.memmove(ptr %to, ptr %from, i64 %bytes, i1 false)
  ret void
}
"""
# Copies as many bytes as its box is long, to its first buffer from its second. They may overlap.
MOVE = Routine(Nest((), (), ()), (True, False), _MOVE_SOURCE, [], (), 0, (), ())


class Call(NamedTuple):
    routine: Routine
    bindings: tuple[Binding, ...]
    box: Box


class Launch(NamedTuple):
    routine: Routine
    bindings: tuple[Binding, ...]
    rows: Rows | None
    name: str
    # Whether it copies an operand of the next launch into panels.
    packs: bool = False

    def buffers(self, written: bool) -> list[Buffer]:
        pairs = zip(self.bindings, self.routine.writes, strict=True)
        return [binding.buffer for binding, is_written in pairs if is_written == written]
