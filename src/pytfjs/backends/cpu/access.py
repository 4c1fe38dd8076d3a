"""Loads and stores in LLVM IR: contiguous, strided or gathered, and guarded without branches."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING

from pytfjs.backends.cpu.allocator import ZERO_REACH
from pytfjs.backends.cpu.function import FLEETING, Operand, number, type_of
from pytfjs.backends.cpu.instructions import ELEMENT_TYPES, MEMORY_TYPES, TEMPLATES
from pytfjs.compiler.index import Index, linear
from pytfjs.compiler.scalar import Scalar, conjuncts
from pytfjs.compiler.statements import Slot, Store

if TYPE_CHECKING:
    from pytfjs.backends.cpu.emitter import Emitter

# Up to this stride, one wide load and a shuffle beat a load for each lane.
MAX_SHUFFLED_STRIDE = 4
_MIN_ROW_SIZE = 128


class MemoryAccess:
    def __init__(self, emitter: Emitter) -> None:
        self._emitter = emitter
        self._function = emitter.function
        self.has_streamed = False

    def load(self, term: Scalar) -> Operand:
        emitter, slot = self._emitter, term.attr
        guard, address = term.args
        uniform, mask = self._guards(guard)
        stride = self._lane_stride(address)
        # A branch may be what keeps the address in bounds, so the load stays within it.
        depth = FLEETING if slot.is_written else self._function.conditional_depth
        element, lanes = MEMORY_TYPES[slot.dtype], emitter.lanes
        if stride == 0 and mask is None:
            value = self._read(self._pointer(slot, address, uniform), element, 0, depth)
        elif stride is not None and abs(stride) <= MAX_SHUFFLED_STRIDE and mask is None:
            first = min(0, stride * (lanes - 1))
            pointer = self._pointer(slot, address - emitter.lane * stride + first, uniform)
            value = self._read(pointer, element, abs(stride) * (lanes - 1) + 1, depth)
            if stride != 1:
                picks = emitter.sequence([stride * lane - first for lane in range(lanes)])
                shuffle = f"shufflevector {value}, {value.type} poison, {picks}"
                value = self._function.value(shuffle, element, lanes, value)
        elif stride == 1:
            pointer = self._pointer(slot, address - emitter.lane, uniform)
            value = self._masked_read("load", pointer, element, mask, depth)
        else:
            whole = self._guard(conjuncts(guard))
            value = self._masked_read(
                "gather", self._pointers(slot, address), element, whole, depth
            )
        if slot.dtype == "bool":
            return emitter.apply("icmp ne {t} {0}, zeroinitializer", "i1", value)
        return value

    def prefetch(self, term: Scalar) -> None:
        if ("prefetched", term) not in self._function.known:
            pointer = self._pointer(term.attr, term.args[1], None)
            kind = "i32 1, i32 3" if term.attr.is_written else "i32 0, i32 2"
            self._function.effect(f"call void @llvm.prefetch({pointer}, {kind}, i32 1)")
            self._function.remember(("prefetched", term), pointer)

    def store(self, store: Store) -> None:
        emitter, slot = self._emitter, store.target
        (address,) = store.position
        uniform, mask = self._guards(store.guard)
        stride = self._lane_stride(address)
        value = emitter.widen(emitter.scalar(store.value), 0 if stride == 0 else emitter.lanes)
        assert stride != 0 or not value.lanes, "a vector cannot be stored to one element"
        if slot.dtype == "bool":
            value = emitter.apply("zext {t} {0} to {r}", "i8", value)
        if stride in (0, 1):
            pointer = self._pointer(slot, address - emitter.lane * stride, None)
        else:
            pointer = self._pointers(slot, address)
        with self._function.branch(uniform) if uniform else nullcontext():
            if store.atomic_add:
                # Nests with these run on one thread, which also keeps their sums repeatable.
                old = self._read(pointer, value.element, 0, FLEETING)
                value = emitter.apply(
                    TEMPLATES[slot.dtype]["add"], ELEMENT_TYPES[slot.dtype], old, value
                )
            if not pointer.lanes and mask is None and self._can_stream(slot, value):
                self._stream(value, pointer)
            elif not pointer.lanes and mask is None:
                self._function.effect(f"store {value}, {pointer}, align 1")
            else:
                kind = "scatter" if pointer.lanes else "store"
                operands = f"{value}, {pointer.type} align 1 {pointer.text}, {self._mask(mask)}"
                self._function.effect(f"call void @llvm.masked.{kind}({operands})")

    def _can_stream(self, slot: Slot, value: Operand) -> bool:
        target = self._emitter.target
        is_whole = (
            value.lanes in (target.lanes, 2 * target.lanes, 4 * target.lanes)
            and slot.dtype != "bool"
        )
        return slot.is_streamed and self._emitter.streams and is_whole and target.is_x86

    def _stream(self, value: Operand, pointer: Operand) -> None:
        """Write past the caches, which saves reading the line first. That needs alignment."""
        emitter, function, size = self._emitter, self._function, 4 * self._emitter.target.lanes
        address = function.value(f"ptrtoint {pointer} to i64", "i64", 0, pointer)
        excess = emitter.apply("and {t} {0}, {1}", "i64", address, number(size - 1))
        for test, hint in (("eq", f"align {size}, !nontemporal !{{i32 1}}"), ("ne", "align 1")):
            with function.branch(emitter.apply(f"icmp {test} {{t}} {{0}}, 0", "i1", excess)):
                function.effect(f"store {value}, {pointer}, {hint}")
        self.has_streamed = True

    def _read(self, pointer: Operand, element: str, lanes: int, depth: int) -> Operand:
        instruction = f"load {type_of(element, lanes)}, {pointer}, align 1"
        return self._function.value(instruction, element, lanes, pointer, depth=depth)

    def _masked_read(
        self, kind: str, pointer: Operand, element: str, guard: Operand | None, depth: int
    ) -> Operand:
        lanes, mask = self._emitter.lanes, self._mask(guard)
        vector = type_of(element, lanes)
        operands = f"{pointer.type} align 1 {pointer.text}, {mask}, {vector} zeroinitializer"
        instruction = f"call {vector} @llvm.masked.{kind}({operands})"
        return self._function.value(instruction, element, lanes, pointer, mask, depth=depth)

    def _mask(self, guard: Operand | None) -> Operand:
        return self._emitter.widen(guard or number("true", "i1"), self._emitter.lanes)

    def _guards(self, guard: Scalar) -> tuple[Operand | None, Operand | None]:
        """The part of a guard that is the same in all lanes, and the rest."""
        parts = conjuncts(guard)
        varies = self._emitter.is_varying
        uniform = self._guard([part for part in parts if not varies(part)])
        return uniform, self._guard([part for part in parts if varies(part)])

    def _guard(self, parts: Sequence[Scalar]) -> Operand | None:
        outermost_first = sorted(parts, key=lambda part: self._emitter.scalar(part).depth)
        return self._emitter.scalar(reduce(and_, outermost_first)) if parts else None

    def _lane_stride(self, address: Index) -> int | None:
        emitter = self._emitter
        others = (atom for atom, _ in address.multiples if atom is not emitter.lane)
        return None if any(map(emitter.is_varying, others)) else address.stride(emitter.lane)

    def _pointer(self, slot: Slot, address: Index, guard: Operand | None) -> Operand:
        """Add the address up from the outermost loop inwards, so that loops share the sums."""
        emitter, value = self._emitter, self._function.value
        at = value(f"getelementptr ptr, ptr %buffers, i64 {slot.number}", "ptr", 0)
        pointer = value(f"load ptr, {at}", "ptr", 0)
        multiples = sorted(address.multiples, key=lambda pair: emitter.index(pair[0]).depth)
        offset = address.offset
        if slot.row_size >= _MIN_ROW_SIZE and (rows := round(offset / slot.row_size)):
            # With whole rows as an argument, the code serves images of any width.
            distance = emitter.constant(rows * slot.row_size, slot)
            pointer, offset = self._advance(slot, pointer, distance), offset - rows * slot.row_size
        if guard is not None:
            later = [pair for pair in multiples if emitter.index(pair[0]).depth > guard.depth]
            reach = linear(later, offset)
            if max(-reach.low, reach.high) > ZERO_REACH - MAX_SHUFFLED_STRIDE * emitter.lanes:
                later, pointer, offset = [], self._advance(slot, pointer, number(offset)), 0
            for atom, coefficient in multiples[: len(multiples) - len(later)]:
                pointer = self._advance(slot, pointer, emitter.multiple(atom, coefficient))
            pointer = value(f"select {guard}, {pointer}, ptr %zeros", "ptr", 0, guard, pointer)
            multiples = later
        for atom, coefficient in multiples:
            pointer = self._advance(slot, pointer, emitter.multiple(atom, coefficient))
        return self._advance(slot, pointer, number(offset)) if offset else pointer

    def _pointers(self, slot: Slot, address: Index) -> Operand:
        """A pointer for each lane."""
        emitter = self._emitter
        varying = linear(pair for pair in address.multiples if emitter.is_varying(pair[0]))
        offsets = emitter.widen(emitter.narrow(emitter.index(varying)), emitter.lanes)
        return self._advance(slot, self._pointer(slot, address - varying, None), offsets)

    def _advance(self, slot: Slot, pointer: Operand, offset: Operand) -> Operand:
        instruction = f"getelementptr {MEMORY_TYPES[slot.dtype]}, {pointer}, {offset}"
        return self._function.value(instruction, "ptr", offset.lanes, pointer, offset)
