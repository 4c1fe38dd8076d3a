"""The list of tensors behind the TensorList and TensorArray ops."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field

from pytfjs.core.dtypes import DType
from pytfjs.core.shapes import Shape
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.attributes import PartialShape, fits
from pytfjs.graph_model.ops.plumbing import integers
from pytfjs.io.bounds import limits


@dataclass(eq=False, slots=True)
class TensorList:
    """Never changes: writing gives a new list, which shares what it can with this one."""

    dtype: DType
    shape: PartialShape
    size: int = 0
    # The elements that were not written are the rows of this, or else zeros.
    rows: Tensor | None = None
    # By index, the order of writing and the element. Later lists add to the same dict, so that a
    # loop takes linear time; this list sees only the first `writes` of them.
    written: dict[int, tuple[int, Tensor]] = field(default_factory=dict)
    writes: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.size <= limits.loop_iterations:
            limits.check("loop_iterations", self.size, "the length of a tensor list")
            raise ValueError(f"a list cannot have {self.size} elements")

    @staticmethod
    def of_rows(rows: Tensor) -> TensorList:
        return TensorList(rows.dtype, rows.shape[1:], len(rows), rows)

    def _visible(self, size: int) -> dict[int, tuple[int, Tensor]]:
        kept = [
            (i, x) for i, (order, x) in self.written.items() if order < self.writes and i < size
        ]
        return {index: (order, x) for order, (index, x) in enumerate(kept)}

    def with_item(self, index: int, item: Tensor) -> TensorList:
        """The list grows if the index is past its end."""
        if index < 0:
            raise IndexError(f"a list has no index {index}")
        if item.dtype != self.dtype or not (self.shape is None or fits(item.shape, self.shape)):
            raise ValueError(
                f"a list of {self.dtype} of shape {self.shape} cannot hold {item.spec}"
            )
        written = self.written
        if self.writes < len(written) or index in written:
            written = self._visible(self.size)
        written[index] = (written[index][0] if index in written else len(written), item)
        size = max(self.size, index + 1)
        return TensorList(self.dtype, self.shape, size, self.rows, written, len(written))

    def with_items(self, indices: Sequence[int], items: Sequence[Tensor] | Tensor) -> TensorList:
        if len(indices) != len(items):
            raise ValueError(f"{len(indices)} indices cannot place {len(items)} elements")
        if isinstance(items, Tensor):
            source = TensorList.of_rows(items)
            if not self.writes and self.rows is None and tuple(indices) == tuple(range(len(items))):
                return dataclasses.replace(source, size=max(self.size, source.size))
            items = [source.item(row) for row in range(source.size)]
        result = self
        for index, item in zip(indices, items, strict=True):
            result = result.with_item(index, item)
        return result

    def resized(self, size: int) -> TensorList:
        rows, written = self.rows, self._visible(size)
        if rows is not None and 0 <= size < len(rows):
            rows = run("Slice", rows, begin=0, size=size)
        return TensorList(self.dtype, self.shape, size, rows, written, len(written))

    def item(self, index: int, hint: PartialShape = None) -> Tensor:
        if not 0 <= index < self.size:
            raise IndexError(f"a list of {self.size} has no index {index}")
        order, item = self.written.get(index, (self.writes, None))
        if item is not None and order < self.writes:
            return item
        if self.rows is None or index >= len(self.rows):
            return self._zeros(self._element_shape(hint))
        if len(self.rows) == 1:
            return run("Reshape", self.rows, shape=self.rows.shape[1:])  # which copies nothing
        # With the index as a tensor, all rows share one kernel.
        return run("GatherV2", self.rows, integers(index))

    def only_rows(self) -> Tensor | None:
        """All the elements, if they are one tensor's rows."""
        is_whole = self.rows is not None and len(self.rows) == self.size and not self.writes
        return self.rows if is_whole else None

    def stacked(self, indices: Sequence[int], hint: PartialShape = None) -> Tensor:
        rows = self.only_rows()
        if rows is not None and tuple(indices) == tuple(range(self.size)):
            return rows
        items = [self.item(index, hint) for index in indices]
        if len(items) == 1:
            return run("ExpandDims", items[0], dim=0)
        return run("Pack", *items) if items else self._zeros((0, *self._element_shape(hint)))

    def joined(self, hint: PartialShape = None) -> list[Tensor]:
        """The elements joined along their first axis, and their sizes along it."""
        items = [self.item(index) for index in range(self.size)]
        if items:
            return [run("Concat", *items), integers([len(item) for item in items])]
        return [self._zeros((0, *self._element_shape(hint, first=1))), integers([])]

    def _element_shape(self, hint: PartialShape, first: int = 0) -> Shape:
        sources = [self.shape, hint, *[item.shape for _, item in self.written.values()][:1]]
        shapes = [shape[first:] for shape in sources if shape is not None]
        sizes = [next((n for n in ns if n is not None), -1) for ns in zip(*shapes, strict=True)]
        if not shapes or -1 in sizes:
            raise ValueError("nothing was written there, and the shape of an element is not known")
        return tuple(sizes)

    def _zeros(self, shape: Shape) -> Tensor:
        return run(
            "Fill", shape=shape, value=b"" if self.dtype == "string" else 0, dtype=self.dtype
        )


@dataclass(eq=False)
class TensorArray:
    """Each op that changes one gives a `flow`, which later ops take only to come after it."""

    items: TensorList
    can_grow: bool

    def become(self, items: TensorList) -> Tensor:
        if items.size > self.items.size and not self.can_grow:
            raise IndexError(f"an array of {self.items.size} has no index {items.size - 1}")
        self.items = items
        return as_tensor(0)
