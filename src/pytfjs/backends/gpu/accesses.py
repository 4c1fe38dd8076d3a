"""The loads and stores of a block, and how four of them become one."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pytfjs.backends.gpu.shader import QUAD
from pytfjs.compiler.index import Index, linear, recombined
from pytfjs.compiler.scalar import Scalar, load, not_negative
from pytfjs.compiler.statements import (
    Assign,
    Block,
    For,
    If,
    Slot,
    Statement,
    Store,
    local,
    map_terms,
    statements_in,
    terms_in,
)
from pytfjs.compiler.terms import Rewriter, intern, walk


class Access(NamedTuple):
    slot: Slot
    address: Index
    guard: Scalar


def loads_in(block: Block) -> list[Access]:
    loads = (term for term in walk(terms_in(block)) if term.op == "load")
    return [Access(term.attr, term.args[1], term.args[0]) for term in loads]


def addresses_in(value: Scalar) -> list[Index]:
    return [term.args[1] for term in walk([value]) if term.op == "load"]


def stores_in(block: Block) -> list[Store]:
    return [statement for statement in statements_in(block) if isinstance(statement, Store)]


def accesses_in(block: Block) -> list[Access]:
    return [*loads_in(block), *(Access(s.target, s.position[0], s.guard) for s in stores_in(block))]


def is_fixed(value: Scalar | Index) -> bool:
    """Whether it is the same at every statement, and working it out early can raise no error."""
    return not any(
        term.op in ("local", "checked") or (term.op == "load" and term.attr.is_written)
        for term in walk([value])
    )


def relocated(
    block: Block,
    move: Callable[[Slot, Index], tuple[Slot, Index]],
    change_other: Callable[[Any], Any] = lambda term: term,
) -> Block:
    """The block with the slot and address of every access passed through `move`."""

    def change(term: Any) -> Any:
        if term.op != "load":
            return change_other(term)
        slot, address = move(term.attr, term.args[1])
        return load(slot, (address,), term.args[0])

    def change_store(store: Store) -> Store:
        slot, address = move(store.target, store.position[0])
        return store._replace(target=slot, position=(address,))

    return map_terms(block, Rewriter(change), change_store)


def in_quads(block: Block) -> tuple[Block, set[Slot]]:
    """Access four elements at once in the slots that allow it, and tell which those are.

    Their addresses then count quads. A load gives a whole quad, of which `part` takes an element,
    and a store takes a `quad` of four values. Buffers are padded to whole quads.
    """
    block = relocated(block, lambda slot, address: (slot, recombined(address)), _in_lowest_terms)
    wide = _wide_slots(block)

    def change(term: Any) -> Any:
        if term.op != "load" or term.attr not in wide:
            return term
        quad = load(term.attr, (_quad_of(term.args[1]),), term.args[0])
        return intern(Scalar, "part", (quad,), term.args[1].offset % QUAD, term.dtype)

    return tuple(_merged_stores(map_terms(block, Rewriter(change)), wide)), wide


def _in_lowest_terms(term: Any) -> Any:
    """`4 * i + 1 >= 0` is `i >= 0`, which shows that the elements of a quad have one guard."""
    if term.op != "not_negative":
        return term
    factor = math.gcd(*(coefficient for _, coefficient in term.args[0].multiples))
    return not_negative(_divided(term.args[0], factor)) if factor > 1 else term


def _divided(index: Index, factor: int) -> Index:
    return linear(((atom, c // factor) for atom, c in index.multiples), index.offset // factor)


def _quad_of(address: Index) -> Index:
    return _divided(address, QUAD)


def _is_aligned(address: Index) -> bool:
    return all(coefficient % QUAD == 0 for _, coefficient in address.multiples)


def _quad_key(address: Index, guard: Scalar) -> tuple[Any, ...]:
    """Equal for the accesses of one quad."""
    return guard, address.offset // QUAD, *address.multiples


def _wide_slots(block: Block) -> set[Slot]:
    loads: dict[Slot, list[Access]] = defaultdict(list)
    for access in loads_in(block):
        loads[access.slot].append(access)
    stored = {store.target for store in stores_in(block)}
    narrow = set(_slots_with_partial_stores(block))
    for slot, reads in loads.items():
        quads = {_quad_key(address, guard) for _, address, guard in reads}
        is_wasteful = len(reads) < 2 * len(quads)
        # A merged store comes later than its first part did. Only a barrier hides that from loads.
        is_read_back = slot in stored and not slot.shared_size
        if is_wasteful or is_read_back or not all(_is_aligned(read.address) for read in reads):
            narrow.add(slot)
    return {slot for slot in {*loads, *stored} - narrow if slot.dtype != "bool"}


def _slots_with_partial_stores(block: Block) -> Iterator[Slot]:
    """Those with a quad that is not stored whole, and at one place, between two branches."""
    parts: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    branches = 0
    for statement in block:
        if isinstance(statement, For | If):
            branches += 1
            yield from _slots_with_partial_stores(statement.body)
        elif isinstance(statement, Store):
            slot, (address,), _, guard, is_atomic = statement
            may_move = any(term.op == "local" for term in address.variables | guard.variables)
            if is_atomic or may_move or not _is_aligned(address):
                yield slot
            parts[slot, branches, *_quad_key(address, guard)].append(address.offset % QUAD)
    yield from (key[0] for key, found in parts.items() if sorted(found) != list(range(QUAD)))


def _merged_stores(block: Block, wide: set[Slot]) -> Iterator[Statement]:
    pending: dict[tuple[Any, ...], dict[int, Scalar]] = defaultdict(dict)
    for statement in block:
        if isinstance(statement, For | If):
            yield statement._replace(body=tuple(_merged_stores(statement.body, wide)))
        elif isinstance(statement, Store) and statement.target in wide:
            slot, (address,), value, guard, _ = statement
            key = (slot, *_quad_key(address, guard))
            # What the value is made of may have changed by the time that the quad is whole.
            held = pending[key][address.offset % QUAD] = local(value.dtype)
            yield Assign(held, value)
            if len(pending[key]) == QUAD:
                parts = pending.pop(key)
                quad = Scalar("quad", tuple(parts[i] for i in range(QUAD)), None, slot.dtype)
                yield Store(slot, (_quad_of(address),), quad, guard)
        else:
            yield statement
