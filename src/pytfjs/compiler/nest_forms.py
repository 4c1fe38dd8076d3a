"""Tell nests that can share a schedule, even across compilations and sizes of the outer axis."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from pytfjs.compiler.index import Index, variable
from pytfjs.compiler.nest import Nest
from pytfjs.compiler.statements import Store, map_terms, terms_in
from pytfjs.compiler.terms import Substitution, Term, walk


def has_free_outer_axis(nest: Nest) -> bool:
    """Whether the first axis of a nest of stores only moves addresses, each by a fixed step."""
    axis = nest.axes[0]
    stores = [store for store in nest.body if isinstance(store, Store)]
    terms = list(walk(terms_in(stores)))
    others = (arg for term in terms if term.op not in ("load", "sum") for arg in term.args)
    return not any(isinstance(arg, Index) and axis in dict(arg.multiples) for arg in others)


def with_outer_extent(nest: Nest, extent: int) -> Nest:
    outer = variable(extent)
    body = map_terms(nest.body, Substitution({nest.axes[0]: outer}))
    return Nest((outer, *nest.axes[1:]), body, nest.slots)


def fingerprint(nest: Nest, ignore_outer_extent: bool) -> Hashable:
    """Plain values that are equal only for nests of one form, whatever terms they are made of."""
    numbers: dict[Term, int] = {}
    entries: list[Hashable] = []

    def number(term: Any) -> int:
        if term not in numbers:
            args = [number(arg) for arg in term.args]
            if term.op == "sum":
                entry: Hashable = (frozenset(zip(args, term.attr[0], strict=True)), term.offset)
            elif term.op in ("var", "dynamic"):
                is_ignored = ignore_outer_extent and term is nest.axes[0]
                entry = (*args, term.low, None if is_ignored else term.high)
            elif term.op == "reduce":
                entry = (*args, term.attr.kind, *map(number, term.attr.over))
            else:
                entry = (*args, None if term.op == "local" else term.attr)
            numbers[term] = len(entries)
            entries.append((term.op, getattr(term, "dtype", None), entry))
        return numbers[term]

    axes = tuple(map(number, nest.axes))
    return axes, map_terms(nest.body, number), tuple(entries), nest.slots
