"""Where each stored array lives: in a buffer of its own, or as a view of another's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from pytfjs.compiler.arrays import Alias, Array, Formula, Joined, LoopResult
from pytfjs.compiler.index import Index, linear, recombined
from pytfjs.compiler.language import elementwise
from pytfjs.compiler.lowering import Lowered
from pytfjs.compiler.program import Program
from pytfjs.core.dtypes import DType, item_size
from pytfjs.core.shapes import row_major_strides

# A `prepared` buffer is computed from parameters alone, once. A `temporary` one lasts a call.
# A `scratch` one is a backend's own, with a copy for each thread.
Role: TypeAlias = Literal["input", "parameter", "output", "prepared", "temporary", "scratch"]


@dataclass(eq=False)
class Buffer:
    size: int
    dtype: DType
    role: Role
    # Which input, parameter or output of the graph it is; or its byte offset in scratch memory.
    position: int = 0

    @property
    def bytes(self) -> int:
        return self.size * item_size(self.dtype)

    @property
    def is_constant(self) -> bool:
        return self.role in ("parameter", "prepared")


class View(NamedTuple):
    """Offset and strides count elements."""

    buffer: Buffer
    offset: int
    strides: tuple[int, ...]

    def address(self, position: Sequence[Index]) -> Index:
        """Where an element is, from the view's offset."""
        return recombined(linear(zip(position, self.strides, strict=True)))


def _owner(array: Array) -> Array:
    """The array whose memory holds this one's elements."""
    while True:
        if isinstance(array.recipe, Alias):
            array = array.recipe.source
        elif isinstance(array.recipe, LoopResult) and array.recipe.row is None:
            array = array.recipe.array
        else:
            return array


def separate_outputs(outputs: Sequence[Array]) -> list[Array]:
    """The outputs, copied where needed so that each call writes each to memory of its own."""
    taken: set[Array] = set()
    separate = []
    for output in outputs:
        owner = _owner(output)
        if owner.recipe is None or owner.is_constant or owner in taken:
            owner = output = elementwise(lambda value: value, output)
            output.is_constant = False
        taken.add(owner)
        separate.append(output)
    return separate


def lay_out(lowered: Lowered, arrays: Sequence[Array]) -> dict[Array, View]:
    """A view for each of the arrays, which are in the order of their computation."""
    views: dict[Array, View] = {}

    def own_buffer(array: Array, role: Role, position: int = 0) -> None:
        buffer = Buffer(array.size, array.dtype, role, position)
        views[array] = View(buffer, 0, row_major_strides(array.shape))

    given: dict[Role, list[Array]] = {
        "input": lowered.inputs,
        "parameter": lowered.parameters,
        "output": lowered.outputs,
    }
    for role, group in given.items():
        for position, array in enumerate(group):
            own_buffer(_owner(array), role, position)

    # A program writes all of its outputs, read or not.
    programs = [array.recipe for array in arrays if isinstance(array.recipe, Program)]
    arrays = [*(output for program in programs for output in program.outputs), *arrays]
    contiguous = {_owner(array) for array in arrays if _owner(array).shape != array.shape}
    for array in reversed(arrays):
        if array not in views and _owner(array) is array:
            own_buffer(array, "prepared" if array.is_constant else "temporary")
        if isinstance(array.recipe, Joined):
            for piece, place in piece_views(array.recipe, views[array]):
                owner = _owner(piece)
                if owner not in views and owner not in contiguous and _can_move(owner, array):
                    views[owner] = place
    for array in arrays:
        owner = _owner(array)
        same_shape = owner.shape == array.shape
        strides = views[owner].strides if same_shape else row_major_strides(array.shape)
        views[array] = views[owner]._replace(strides=strides)
    return views


def _can_move(piece: Array, whole: Array) -> bool:
    same_lifetime = piece.is_constant == whole.is_constant and piece.loops == whole.loops
    return same_lifetime and isinstance(piece.recipe, Formula | Joined | Program)


def piece_views(joined: Joined, whole: View) -> list[tuple[Array, View]]:
    """Each piece with its place in the whole."""
    places, offset = [], whole.offset
    for piece in joined.pieces:
        places.append((piece, whole._replace(offset=offset)))
        offset += piece.shape[joined.axis] * whole.strides[joined.axis]
    return places
