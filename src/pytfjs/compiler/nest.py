"""Loop nests over flat memory, in a form that is the same wherever the computation is."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pytfjs.compiler.arrays import Array
from pytfjs.compiler.index import Index, as_index, variable
from pytfjs.compiler.layout import Buffer, View
from pytfjs.compiler.rows import Place, Rows, rows_of
from pytfjs.compiler.scalar import Scalar, is_const, load, reduction
from pytfjs.compiler.statements import (
    Block,
    For,
    Slot,
    Store,
    local,
    map_terms,
    statements_in,
    terms_in,
)
from pytfjs.compiler.terms import Rewriter, Term, walk

# An output of this many elements is larger than the caches.
_STREAMED_SIZE = 2**21


class Nest(NamedTuple):
    """`body` for every index of `axes`, in any order. Equal nests can share a schedule and code."""

    axes: tuple[Index, ...]
    body: Block
    slots: tuple[Slot, ...]

    @property
    def size(self) -> int:
        return math.prod(axis.extent for axis in self.axes)

    @property
    def is_pure(self) -> bool:
        """Whether running an index twice does no harm."""
        plain = all(isinstance(s, Store) and not s.atomic_add for s in self.body)
        loads = (term for term in walk(terms_in(self.body)) if term.op == "load")
        return plain and not any(term.attr.is_written for term in loads)


class Binding(NamedTuple):
    buffer: Buffer
    offset: int  # in elements


class Step(NamedTuple):
    nest: Nest
    bindings: tuple[Binding, ...]  # one for each slot
    rows: Rows | None = None
    name: str = "copy"

    def buffers(self, written: bool) -> list[Buffer]:
        pairs = zip(self.nest.slots, self.bindings, strict=True)
        return [binding.buffer for slot, binding in pairs if slot.is_written == written]


def make_step(axes: Sequence[Index], body: Block, views: Mapping[Array, View]) -> Step:
    """Turn statements on arrays into a nest on slots, with the buffers to run it on."""
    stores = [statement for statement in statements_in(body) if isinstance(statement, Store)]
    written = {store.target for store in stores}
    slots: dict[Array, tuple[Slot, int]] = {}
    bindings: list[Binding] = []
    touched: dict[Array, list[Sequence[Index]]] = {}
    loops = [axis for axis in axes if axis.op == "var"]
    # A batch of one keeps its loop, so that other batch sizes run the same machine code.
    batch = variable(1) if len(axes) > 2 and axes[0].is_constant else None

    def locate(array: Array, position: Sequence[Index], guard: Scalar) -> tuple[Slot, Index]:
        view = views[array]
        touched.setdefault(array, []).append(position)
        address = view.address(position)
        if batch is not None and array.rank == len(axes) and not array.is_constant:
            address += batch * view.strides[0] if array.shape[0] == 1 else 0
        if array not in slots:
            # Likewise, where a slice starts is no part of the code.
            start = address.offset if is_const(guard, True) else 0
            is_written = array in written
            is_streamed = (
                is_written and view.buffer.role == "output" and array.size >= _STREAMED_SIZE
            )
            is_image = array.rank > 2 and not array.is_constant and len(position[1].variables) > 0
            row_size = view.strides[1] if is_image else 0
            slot = Slot(len(slots), array.dtype, is_written, is_streamed, row_size=row_size)
            slots[array] = slot, start
            bindings.append(Binding(view.buffer, view.offset + start))
        slot, start = slots[array]
        return slot, address - start

    def flatten(term: Any) -> Any:
        if term.op != "load":
            return term
        slot, address = locate(term.attr, term.args[1:], term.args[0])
        return load(slot, (address,), term.args[0])

    def flatten_store(store: Store) -> Store:
        slot, address = locate(store.target, store.position, store.guard)
        return store._replace(target=slot, position=(address,))

    flat = map_terms(body, Rewriter(flatten), flatten_store)
    outer = loops if batch is None else [batch, *loops]
    nest, places = canonical(outer, flat, [slot for slot, _ in slots.values()])
    return Step(nest, tuple(bindings), rows_of(axes, places, touched, views))


def canonical(
    axes: Sequence[Index], body: Block, slots: Sequence[Slot]
) -> tuple[Nest, dict[Index, Place]]:
    """Merge loops that walk memory as one, and name variables by where they appear."""
    terms = list(walk(terms_in(body)))
    users = [term.args for term in terms if term.op != "sum"]
    indices = {i for group in (*users, terms_in(body)) for i in group if isinstance(i, Index)}
    coefficients = [dict(index.multiples) for index in indices]
    names: dict[Term, Term] = {}
    numbers = itertools.count()
    places: dict[Index, Place] = {}

    def merged(counters: Iterable[Index]) -> tuple[Index, ...]:
        runs: list[list[Index]] = []
        for counter in counters:
            if runs and all(
                c.get(runs[-1][-1], 0) == c.get(counter, 0) * counter.extent for c in coefficients
            ):
                runs[-1].append(counter)
            else:
                runs.append([counter])
        results: list[Index] = []
        for *outer, inner in runs:
            extent = 1
            for counter in (inner, *reversed(outer)):
                places[counter] = (len(results), extent)
                extent *= counter.extent
            results.append(variable(extent, ("loop", next(numbers))))
            names.update({inner: results[-1]} | dict.fromkeys(outer, as_index(0)))
        return tuple(results)

    loops = merged(axes)
    counters = dict.fromkeys(term.attr.over for term in terms if term.op == "reduce")
    renamed = {over: merged(over) for over in counters}
    for statement in statements_in(body):
        if isinstance(statement, For):
            merged([statement.variable])
    for term in terms:
        if term.op == "local":
            names[term] = local(term.dtype, next(numbers))

    def rename_counters(term: Any) -> Any:
        if term.op != "reduce":
            return term
        return reduction(term.attr.kind, renamed[term.attr.over], *term.args)

    return Nest(loops, map_terms(body, Rewriter(rename_counters, names)), tuple(slots)), places


def with_used_slots(axes: tuple[Index, ...], body: Block) -> tuple[Nest, list[int]]:
    """A nest on only the slots that the body uses, and the numbers that those had."""
    slots: dict[Slot, Slot] = {}

    def renumbered(slot: Slot) -> Slot:
        return slots.setdefault(slot, slot._replace(number=len(slots)))

    def change(term: Any) -> Any:
        is_load = term.op == "load"
        return load(renumbered(term.attr), term.args[1:], term.args[0]) if is_load else term

    body = map_terms(body, Rewriter(change), lambda s: s._replace(target=renumbered(s.target)))
    return Nest(axes, body, tuple(slots.values())), [slot.number for slot in slots]
