"""What a schedule decides: the shape of a nest's tiles and the order of their loops."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from pytfjs.compiler.index import Index


class Panel(NamedTuple):
    """The variables that stand for a tile's place in the address of a packed operand."""

    start: Index  # along the vector axis, if the tile never stepped back
    column: Index  # within the tile's vectors
    turn: Index  # about how many tiles of this call have used the panel before


@dataclass
class Tiling:
    # An axis of the nest, or the innermost counter of a reduction. None for scalar code.
    vector_axis: Index | None = None
    lanes: int = 1
    # Elements in a tile along each axis, 1 if not given. For a counter: those of one iteration.
    sizes: dict[Index, int] = field(default_factory=dict)
    # Axes whose loops go around all others. Unless it is one, the vector axis's is the innermost.
    outermost: tuple[Index, ...] = ()
    # Counters of reductions that are written out instead of looped over.
    unrolled: frozenset[Index] = frozenset()
    # If neighbouring rows' windows overlap: by how many steps of the innermost counter they differ.
    slide: int = 0
    panel: Panel | None = None

    def size(self, axis: Index) -> int:
        return self.sizes.get(axis, 1)

    def offsets(self, axis: Index) -> list[int]:
        """Where each vector, or each scalar copy, starts within a tile."""
        size, width = self.size(axis), self.lanes if axis is self.vector_axis else 1
        return [min(start, size - width) for start in range(0, size, width)]
