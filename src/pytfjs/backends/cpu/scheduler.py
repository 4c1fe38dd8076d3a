"""Give each step its machine code, which it shares with all steps of the same form."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Set
from typing import NamedTuple

from pytfjs.backends.cpu.emitter import emit
from pytfjs.backends.cpu.launch import Launch, Routine
from pytfjs.backends.cpu.packing import pack
from pytfjs.backends.cpu.schedules import choose
from pytfjs.backends.cpu.target import Target
from pytfjs.backends.cpu.tiling import tile
from pytfjs.compiler.layout import Buffer
from pytfjs.compiler.nest import Binding, Nest, Step, with_used_slots
from pytfjs.compiler.nest_forms import fingerprint, has_free_outer_axis, with_outer_extent
from pytfjs.compiler.reductions import outermost_reductions
from pytfjs.compiler.statements import Store, statements_in, terms_in
from pytfjs.core.cache import BoundedCache
from pytfjs.core.dtypes import item_size
from pytfjs.core.shapes import MAX_ELEMENTS

# Fewer rows than this would not pay for bringing a panel in.
_MIN_BLOCK_ROWS = 96
# An outer axis this long is scheduled as if it had the typical extent, whatever its own is.
_LONG_AXIS, _TYPICAL_EXTENT = 512, 5040
# With this much work in each of its steps, the outer axis plays no part in a tile.
_LARGE_IMAGE = 4096


class _Packing(NamedTuple):
    copy: Nest  # fills the panels
    slots: list[int]
    size: int

    @property
    def bytes(self) -> int:
        return self.size * item_size(self.copy.slots[-1].dtype)


class _Code(NamedTuple):
    """All of a schedule that holds for any extent of the outer axis. Axes are given by number."""

    source: str
    constants: list[int | str]
    tile: tuple[int, ...]
    cycles_per_element: float
    vector_axis: int | None
    outermost: frozenset[int]
    # The slots that the code uses. The one after the nest's last holds the panels, if any.
    slots: list[int]
    packing: _Packing | None


_codes: BoundedCache[Hashable, _Code] = BoundedCache(384)


class Scheduler:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._done: dict[tuple[Nest, frozenset[int]], tuple[_Code, Routine]] = {}

    def launches(self, step: Step, changing: Set[Buffer] | None = None) -> Iterator[Launch]:
        """In a loop, `changing` is what it writes. Packing anything else is paid for only once."""
        nest, bindings, rows, name = step
        steady = frozenset(
            slot
            for slot, (buffer, _) in enumerate(bindings)
            if buffer.is_constant or (changing is not None and buffer not in changing)
        )
        if (nest, steady) not in self._done:
            code = self._code(nest, steady)
            self._done[nest, steady] = code, self._routine(nest, code)
        code, routine = self._done[nest, steady]
        if code.packing is not None:
            copy, copy_slots, size = code.packing
            is_constant = all(bindings[slot].buffer.is_constant for slot in copy_slots[:-1])
            panels = Buffer(size, copy.slots[-1].dtype, "prepared" if is_constant else "temporary")
            bindings += (Binding(panels, 0),)
            for launch in self.launches(Step(copy, tuple(bindings[slot] for slot in copy_slots))):
                yield launch._replace(name=f"packing for {name}", packs=True)
            if rows is not None:
                rows = rows._replace(spans=tuple((*rows.spans, None)[slot] for slot in code.slots))
        yield Launch(routine, tuple(bindings[slot] for slot in code.slots), rows, name)

    def _code(self, nest: Nest, steady: frozenset[int]) -> _Code:
        for typical in (_typical_extent(nest), None):
            key = (self._target, steady, typical, fingerprint(nest, typical is not None))
            if code := _codes.get(key) or _generate(nest, steady, self._target, typical):
                return _codes.remember(key, code)
        raise AssertionError("a nest's own extents always have a schedule")

    def _routine(self, nest: Nest, code: _Code) -> Routine:
        extents = [axis.extent for axis in nest.axes]
        block = list(extents)
        splits = sorted(range(len(extents)), key=lambda axis: axis == code.vector_axis)
        if any(isinstance(s, Store) and s.atomic_add for s in statements_in(nest.body)):
            splits = []
        if code.packing is not None:
            *others, columns = splits
            batches = [axis for axis in others if axis in code.outermost]
            rows = [axis for axis in others if axis not in code.outermost]
            if columns in code.outermost:
                self._limit_rows(nest, code, rows, block)
            # Where the panels are the larger operand, each thread should read only some.
            is_wide = math.prod(extents[axis] for axis in rows) < extents[columns]
            splits = [*batches, columns, *rows] if is_wide else [*batches, *rows, columns]
        # Beyond the first-level cache, moving the elements takes longer than simple arithmetic.
        cycles = nest.size * max(code.cycles_per_element, len(code.slots) / 8)
        written = {slot.number for slot in nest.slots if slot.is_written}
        return Routine(
            nest,
            writes=tuple(slot in written for slot in code.slots),
            source=code.source,
            constants=code.constants,
            tile=code.tile,
            cycles=cycles,
            block=tuple(block),
            splits=tuple(splits),
            panel_axis=code.vector_axis if code.packing else None,
            panel_bytes=code.packing.bytes if code.packing else 0,
        )

    def _limit_rows(self, nest: Nest, code: _Code, rows: list[int], block: list[int]) -> None:
        """Every panel reads the rows again, so a call takes no more of them than stay in cache."""
        (reduction,) = outermost_reductions(terms_in(nest.body))
        depth = reduction.attr.over[-1].extent
        room = max(self._target.cache_bytes // 2 // (4 * depth), _MIN_BLOCK_ROWS)
        for axis in reversed(rows):
            block[axis] = min(block[axis], max(room // code.tile[axis], 1) * code.tile[axis])
            room //= block[axis]


def _typical_extent(nest: Nest) -> int | None:
    """The outer extent to choose a schedule for, if that may differ from the true one."""
    if not nest.axes or not nest.is_pure or not has_free_outer_axis(nest):
        return None
    extent = nest.axes[0].extent
    if len(nest.axes) > 2 and nest.size >= _LARGE_IMAGE * extent:
        return 1
    return _TYPICAL_EXTENT if extent >= _LONG_AXIS else None


def _generate(
    nest: Nest, steady: frozenset[int], target: Target, typical: int | None
) -> _Code | None:
    """None if the best schedule packs along the outer axis, and so needs its true extent."""
    model = nest if typical is None else with_outer_extent(nest, typical)
    cycles, tiling, operand = choose(model, steady, target)
    slots, packing = list(range(len(nest.slots))), None
    if operand is not None:
        if typical is not None and model.axes[0] in operand.variables:
            return None
        packed = pack(model, operand, tiling)
        packing = _Packing(*with_used_slots(packed.copy.axes, packed.copy.body), packed.size)
        tiling = packed.tiling
        model, slots = with_used_slots(model.axes, packed.body)
    numbers = {axis: number for number, axis in enumerate(model.axes)}
    return _Code(
        *emit(tile(model, tiling, None if typical is None else MAX_ELEMENTS), target),
        tuple(tiling.size(axis) for axis in model.axes),
        cycles / model.size,
        None if tiling.vector_axis is None else numbers.get(tiling.vector_axis),
        frozenset(numbers[axis] for axis in tiling.outermost),
        slots,
        packing,
    )
