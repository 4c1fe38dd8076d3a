"""Loop programs, for kernels that are not one formula per element: scatter, scan and sort."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pytfjs.compiler.arrays import Array, arrays_read
from pytfjs.compiler.index import Index, IndexLike, as_index, axes_of, variable
from pytfjs.compiler.scalar import Scalar, ScalarLike, as_scalar, cast
from pytfjs.compiler.statements import Assign, For, If, Statement, Store, local, terms_in
from pytfjs.core.dtypes import DType
from pytfjs.core.shapes import Shape


class Program:
    """Statements that run once for each index of a grid, in any order and in parallel.

    Two indices of the grid must not touch the same element of an output, except by `atomic_add`.
    A scalar is a formula, not a snapshot: one that reads a local or an output sees its value at
    the statement that uses it. `local` takes a snapshot.

    >>> x = Array((2, 5), "float32")
    >>> program = Program(grid=(2,))
    >>> (row,) = program.index
    >>> running_sum = program.output(x.shape, x.dtype)
    >>> total = program.local(0.0)
    >>> with program.loop(5) as column:
    ...     program.assign(total, total + x[row, column])
    ...     program.store(running_sum, (row, column), total)
    >>> program.finish()
    [Array(float32[2, 5])]
    """

    def __init__(self, grid: Shape) -> None:
        self.grid = grid
        self.index = axes_of(grid)
        self.body: list[Statement] = []
        self.outputs: list[Array] = []
        self.initial: dict[Array, Array] = {}

    def output(self, shape: Shape, dtype: DType, initial: Array | None = None) -> Array:
        """An array to store to and read back. Without `initial`, store every element first."""
        array = Array(shape, dtype)
        self.outputs.append(array)
        if initial is not None:
            if initial.spec != array.spec:
                raise ValueError(f"an output of {array.spec} cannot start as {initial.spec}")
            self.initial[array] = initial
        return array

    def local(self, value: ScalarLike) -> Scalar:
        """A variable that starts with the value that `value` has now."""
        start = as_scalar(value)
        created = local(start.dtype)
        self.body.append(Assign(created, start))
        return created

    def assign(self, target: Scalar, value: ScalarLike) -> None:
        self.body.append(Assign(target, cast(value, target.dtype)))

    def store(
        self, target: Array, index: Sequence[IndexLike], value: ScalarLike, atomic_add: bool = False
    ) -> None:
        """Write an element of an output. A position past an edge writes nothing."""
        if target not in self.outputs:
            raise ValueError("a program can only store to its own outputs")
        position = target.full_index(index)
        stored = cast(value, target.dtype)
        self.body.append(Store(target, position, stored, target.contains(position), atomic_add))

    @contextmanager
    def loop(self, count: IndexLike) -> Iterator[Index]:
        """Repeat the statements within, for 0 up to `count`, which may be a run-time index."""
        stop = as_index(count)
        counter = variable(max(stop.high, 1))
        with self._nested() as body:
            yield counter
        self.body.append(For(counter, as_index(0), stop, tuple(body)))

    @contextmanager
    def when(self, condition: Scalar) -> Iterator[None]:
        with self._nested() as body:
            yield
        self.body.append(If(condition, tuple(body)))

    @contextmanager
    def _nested(self) -> Iterator[list[Statement]]:
        outer, self.body = self.body, []
        yield self.body
        self.body = outer

    def finish(self) -> list[Array]:
        """The outputs, ready to be used like any other array."""
        template = Array((), "bool", self)
        for array in self.outputs:
            array.recipe, array.loops = self, template.loops
            array.is_constant = template.is_constant
        return self.outputs

    def sources(self) -> Sequence[Array]:
        read = [array for array in arrays_read(terms_in(self.body)) if array not in self.outputs]
        return [*(array for array in self.initial.values() if array.fill_value is None), *read]
