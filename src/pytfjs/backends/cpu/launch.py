"""Give each step machine code, and cut its work into boxes for threads and caches."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from pytfjs.backends.cpu.emitter import emit
from pytfjs.backends.cpu.packing import pack
from pytfjs.backends.cpu.schedules import choose
from pytfjs.backends.cpu.target import Target
from pytfjs.backends.cpu.tiling import Tiling, tile
from pytfjs.compiler.layout import Buffer
from pytfjs.compiler.nest import Binding, Nest, Step, with_used_slots
from pytfjs.compiler.reductions import outermost_reductions
from pytfjs.compiler.rows import Rows
from pytfjs.compiler.statements import Store, statements_in, terms_in
from pytfjs.core.shapes import ceil_div

# A start and a stop for each axis of a nest.
Box: TypeAlias = tuple[tuple[int, int], ...]

# Fewer rows than this would not pay for bringing a panel in.
_MIN_BLOCK_ROWS = 96


@dataclass(eq=False)
class Routine:
    """The code for a nest, with what is needed to divide its work."""

    nest: Nest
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
MOVE = Routine(Nest((), (), ()), _MOVE_SOURCE, [], (), 0, (), ())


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
        return Step(self.routine.nest, self.bindings).buffers(written)


class _Scheduled(NamedTuple):
    routine: Routine
    slots: list[int]
    # The nest that packs an operand into the slot after the last, its slots, and the panels' size.
    packing: tuple[Nest, list[int], int] | None


class Scheduler:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._done: dict[tuple[Nest, frozenset[int]], _Scheduled] = {}

    def launches(self, step: Step) -> Iterator[Launch]:
        nest, bindings, rows, name = step
        constant = frozenset(i for i, bound in enumerate(bindings) if bound.buffer.is_constant)
        if (nest, constant) not in self._done:
            self._done[nest, constant] = self._schedule(nest, constant)
        routine, slots, packing = self._done[nest, constant]
        if packing is not None:
            copy, copy_slots, size = packing
            is_constant = constant.issuperset(copy_slots[:-1])
            panels = Buffer(size, copy.slots[-1].dtype, "prepared" if is_constant else "temporary")
            bindings += (Binding(panels, 0),)
            for launch in self.launches(Step(copy, tuple(bindings[slot] for slot in copy_slots))):
                yield launch._replace(name=f"packing for {name}", packs=True)
            if rows is not None:
                rows = rows._replace(spans=tuple((*rows.spans, None)[slot] for slot in slots))
        yield Launch(routine, tuple(bindings[slot] for slot in slots), rows, name)

    def _schedule(self, nest: Nest, constant: frozenset[int]) -> _Scheduled:
        cycles, tiling, operand = choose(nest, constant, self._target)
        block = [axis.extent for axis in nest.axes]
        splits = sorted(range(len(block)), key=lambda i: nest.axes[i] is tiling.vector_axis)
        stores = (s for s in statements_in(nest.body) if isinstance(s, Store))
        if any(store.atomic_add for store in stores):
            splits = []
        slots, packing = list(range(len(nest.slots))), None
        if operand is not None:
            packed = pack(nest, operand, tiling)
            packing = (*with_used_slots(packed.copy.axes, packed.copy.body), packed.size)
            tiling = packed.tiling
            nest, slots = with_used_slots(nest.axes, packed.body)
            columns = splits[-1]
            batches = [i for i in splits[:-1] if nest.axes[i] in set(tiling.outermost)]
            rows = [i for i in splits[:-1] if i not in batches]
            if tiling.vector_axis in set(tiling.outermost):
                self._limit_rows(nest, tiling, rows, block)
            # Where the panels are the larger operand, each thread should read only some.
            is_wide = math.prod(nest.axes[i].extent for i in rows) < nest.axes[columns].extent
            splits = [*batches, columns, *rows] if is_wide else [*batches, *rows, columns]
        return _Scheduled(self._routine(nest, tiling, cycles, block, splits), slots, packing)

    def _limit_rows(
        self, nest: Nest, tiling: Tiling, rows: Sequence[int], block: list[int]
    ) -> None:
        """Every panel reads the rows again, so a call takes no more of them than stay in cache."""
        (reduction,) = outermost_reductions(terms_in(nest.body))
        depth = reduction.attr.over[-1].extent
        room = max(self._target.cache_bytes // 2 // (4 * depth), _MIN_BLOCK_ROWS)
        for axis in reversed(rows):
            size = tiling.size(nest.axes[axis])
            block[axis] = min(block[axis], max(room // size, 1) * size)
            room //= block[axis]

    def _routine(
        self, nest: Nest, tiling: Tiling, cycles: float, block: list[int], splits: list[int]
    ) -> Routine:
        source, constants = emit(tile(nest, tiling), self._target)
        sizes = tuple(tiling.size(axis) for axis in nest.axes)
        # Beyond the first-level cache, moving the elements takes longer than simple arithmetic.
        cycles = max(cycles, nest.size * len(nest.slots) / 8)
        vector_axis = next((i for i, a in enumerate(nest.axes) if a is tiling.vector_axis), None)
        panel_axis = vector_axis if tiling.panel else None
        return Routine(
            nest, source, constants, sizes, cycles, tuple(block), tuple(splits), panel_axis
        )
