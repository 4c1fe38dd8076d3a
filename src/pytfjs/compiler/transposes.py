"""Compute each array in the order in which its source lies in memory, whatever its axes say.

A model from a channels-first framework wraps every convolution in two transposes. Once the work
between them runs channels-last, the transposes are views that cancel.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from pytfjs.compiler.arrays import Array, Formula, Joined, in_order
from pytfjs.compiler.fusion import is_view
from pytfjs.compiler.index import Index, axes_of
from pytfjs.compiler.language import compute
from pytfjs.compiler.scalar import Scalar
from pytfjs.compiler.terms import Substitution, walk

# An array's axes, from the outermost in memory to the innermost.
Order: TypeAlias = tuple[int, ...]


def follow_memory_order(outputs: Sequence[Array]) -> None:
    """Make arrays views of twins that are stored in another order."""
    orders: dict[Array, Order] = {}
    twins: dict[Array, Array] = {}

    def permuted(array: Array, order: Order) -> Array:
        if array in twins and orders[array] == order:
            return twins[array]
        return compute([array.shape[a] for a in order], lambda *index: array[_undone(index, order)])

    for array in in_order(outputs):
        recipe, order = array.recipe, _inherited_order(array, orders)
        if order is None:
            continue
        orders[array] = order
        shape = [array.shape[axis] for axis in order]
        if isinstance(recipe, Joined):
            pieces = [permuted(piece, order) for piece in recipe.pieces]
            twin = Array(shape, array.dtype, Joined(pieces, order.index(recipe.axis)))
        elif isinstance(recipe, Formula) and not is_view(recipe.body):
            index = axes_of(tuple(shape))
            pairs = zip(recipe.axes, _undone(index, order), strict=True)
            body = Substitution({old: new for old, new in pairs if old.op == "var"})(recipe.body)
            twin = Array(shape, array.dtype, Formula(index, body))
        else:
            continue
        twins[array], twin.kernels = twin, array.kernels
        axes = axes_of(array.shape)
        array.recipe = Formula(axes, twin[[axes[axis] for axis in order]])


def _undone(index: Sequence[Index], order: Order) -> list[Index]:
    return [index[order.index(axis)] for axis in range(len(order))]


def _inherited_order(array: Array, orders: dict[Array, Order]) -> Order | None:
    """None for row-major order."""
    recipe = array.recipe
    if array.rank < 3 or array.is_constant or not array.size:
        return None
    if isinstance(recipe, Joined):
        return orders.get(max(recipe.pieces, key=lambda piece: piece.size))
    if not isinstance(recipe, Formula):
        return None
    if not is_view(recipe.body) and orders.keys().isdisjoint(recipe.sources()):
        return None
    terms = list(walk([recipe.body]))
    reads: list[Scalar] = [t for t in terms if t.op == "load" and not t.attr.is_constant]
    # A contraction's order is what its tiles are made for.
    if not reads or any(term.op == "reduce" and term.attr.kind == "dot" for term in terms):
        return None
    main = max(reads, key=lambda read: (read.attr.size, read.attr in orders))
    moving = [number for number, axis in enumerate(recipe.axes) if not axis.is_constant]
    by_source = (
        [number for number in moving if recipe.axes[number] in main.args[1 + axis].variables]
        for axis in orders.get(main.attr, range(main.attr.rank))
    )
    found = [number for numbers in by_source for number in numbers]
    if found == moving or sorted(found) != moving:
        return None
    return tuple(
        found[moving.index(axis)] if axis in moving else axis for axis in range(array.rank)
    )
