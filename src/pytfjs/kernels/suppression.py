"""The arithmetic of non-max suppression. `ops.nn.image.suppression_kernels` drives it."""

from __future__ import annotations

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from pytfjs.compiler import language
from pytfjs.compiler.language import FALSE, Array, IndexLike, Program, Scalar, clamped_index

# Candidates are judged so many at a time, so that work stops soon after enough are kept.
BATCH = 128


def edges_of(corners: Any, lib: ModuleType) -> list[Any]:
    """Top, left, bottom and right. `lib` is NumPy for arrays, or the kernel language."""
    sides = (lib.minimum, lib.maximum)
    return [side(corners[axis], corners[axis + 2]) for side in sides for axis in (0, 1)]


def overlap_of(a: Sequence[Any], b: Sequence[Any], lib: ModuleType) -> Any:
    """Intersection over union, from edges. For two empty boxes it is NaN."""
    height, width = (
        lib.maximum(lib.minimum(a[axis + 2], b[axis + 2]) - lib.maximum(a[axis], b[axis]), 0)
        for axis in (0, 1)
    )
    areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1])
    return height * width / (areas - height * width)


def survivors(batch: Array, kept: Array, counts: Array, threshold: Array) -> list[Array]:
    """The rows of a batch that clash with no kept box nor an earlier survivor, and their number.

    `counts` tells how many rows of `batch` and of `kept` are in use.
    """

    def edges(boxes: Array, row: IndexLike) -> list[Scalar]:
        return edges_of([boxes[row, side] for side in range(4)], language)

    def clashes(a: list[Scalar], b: list[Scalar]) -> Scalar:
        overlap: Scalar = overlap_of(a, b, language)
        return overlap >= threshold[()]

    # Against the kept boxes, where most of the work is, the rows are independent: a vector's lanes.
    program = Program((BATCH,))
    own, is_hit = [*map(program.local, edges(batch, *program.index))], program.local(FALSE)
    with program.loop(clamped_index(counts[1], 0, kept.shape[0])) as rival:
        program.assign(is_hit, is_hit | clashes(own, edges(kept, rival)))
    program.store(program.output(program.grid, "bool"), program.index, is_hit)
    (is_dropped,) = program.finish()

    program = Program(())
    rows = program.output((BATCH,), "int32", language.filled((BATCH,), 0, "int32"))
    count = program.local(0)
    with program.loop(clamped_index(counts[0], 0, BATCH)) as row, program.when(~is_dropped[row]):
        own, is_hit = [*map(program.local, edges(batch, row))], program.local(FALSE)
        with program.loop(clamped_index(count, 0, BATCH)) as earlier:
            rival = clamped_index(rows[earlier], 0, BATCH - 1)
            program.assign(is_hit, is_hit | clashes(own, edges(batch, rival)))
        with program.when(~is_hit):
            program.store(rows, [clamped_index(count, 0, BATCH - 1)], row)
            program.assign(count, count + 1)
    program.store(program.output((), "int32"), (), count)
    return program.finish()
