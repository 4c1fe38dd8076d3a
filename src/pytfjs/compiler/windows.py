"""Sliding windows, as they show in a contraction's operand."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from pytfjs.compiler.arrays import Array, Formula
from pytfjs.compiler.index import Index, as_index, unravel
from pytfjs.compiler.language import compute
from pytfjs.compiler.reductions import outermost_reductions, steps_of
from pytfjs.compiler.scalar import Scalar, is_const
from pytfjs.compiler.terms import Substitution, replaced, walk

# Below this many steps, an innermost loop is too short to hide the guards around it.
_SHORT_LOOP = 16
# A copy must be read this often for each of its elements, to be worth making.
_MIN_READS = 30


class Slide(NamedTuple):
    """The operand depends on the axis and the counter only through `stride * axis + counter`."""

    axis: Index
    counter: Index
    stride: int


def slide_along(axis: Index, operand: Scalar, counters: Sequence[Index]) -> Slide | None:
    users = (term for term in walk([operand]) if term.op != "sum")
    sums = [dict(i.multiples) for term in users for i in term.args if isinstance(i, Index)]
    first = next((multiples for multiples in sums if axis in multiples), {})
    for counter in counters:
        stride = first[axis] // first[counter] if counter in first else 0
        if stride > 0 and all(s.get(axis, 0) == stride * s.get(counter, 0) for s in sums):
            return Slide(axis, counter, stride)
    return None


def pad_before_sliding(array: Array) -> None:
    """Store a convolution's input with its padding, where guards would slow the inner loops.

    That is so with few channels and a wide window. Without guards, the two are one long loop.
    """
    recipe = array.recipe
    found = outermost_reductions([recipe.body]) if isinstance(recipe, Formula) else []
    if not isinstance(recipe, Formula) or len(found) != 1 or found[0].attr.kind != "dot":
        return
    operand: Scalar = found[0].args[0]
    over = found[0].attr.over
    slides = [slide for axis in recipe.axes if (slide := slide_along(axis, operand, over))]
    counters = {slide.counter: slide for slide in slides}
    if operand.op != "load" or not slides or len(counters) < len(slides):
        return
    if over[-1] in counters:
        is_slow = over[-1].extent >= _SHORT_LOOP and over[-1] in operand.args[0].variables
    else:
        is_wide = slides[-1].counter.extent > 3 and not is_const(operand.args[0], True)
        is_strided = operand.args[-1].stride(over[-1]) != 1
        is_slow = is_strided or (is_wide and over[-1].extent < _SHORT_LOOP)
    places = {slide.axis: slide.axis * slide.stride + slide.counter for slide in slides}
    # Keeping axes of size 1 keeps the rows where `rows.py` looks for them.
    kept = [axis for axis in recipe.axes[:-1] if axis.is_constant or axis in operand.variables]
    kept += [i for i in (recipe.axes[-1], *over) if i in operand.variables and i not in counters]
    position = [places.get(axis, axis) for axis in kept]

    def element(*index: Index) -> Scalar:
        moved = {slide.axis: slide.counter for slide in slides}
        values = {moved.get(a, a): i for a, i in zip(kept, index, strict=True) if a.op == "var"}
        return Substitution(values | dict.fromkeys(moved, as_index(0)))(operand)

    shape = [place.extent for place in position]
    if not is_slow or array.size * steps_of(found[0]) < _MIN_READS * math.prod(shape):
        return
    if over[-1] in counters or len(shape) < 4 or operand.args[-1].stride(over[-1]) != 1:
        read = compute(shape, element)[position]
    else:
        # Whole rows copy in long vectors, where single pixels would not fill one.
        *outer, width, depth = shape
        rows = compute(
            [*outer, width * depth], lambda *i: element(*i[:-1], *unravel(i[-1], (width, depth)))
        )
        read = rows[(*position[:-2], position[-2] * depth + position[-1])]
    array.recipe = Formula(recipe.axes, replaced({operand: read})(recipe.body))
