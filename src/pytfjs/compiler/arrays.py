"""Arrays of the kernel language: a shape, a dtype and the recipe that produces the elements."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pytfjs.compiler.index import Index, IndexLike, as_index, clamp
from pytfjs.compiler.scalar import FALSE, TRUE, Scalar, ScalarLike, cast, checked, load, select
from pytfjs.compiler.terms import Term, walk
from pytfjs.core.dtypes import DType
from pytfjs.core.shapes import Shape, Spec, check_size


class Recipe(Protocol):
    def sources(self) -> Sequence[Array]:
        """The arrays that must exist first."""


class Array:
    """Reading one is always safe: see `__getitem__` and `get` for what lies past its edges."""

    __slots__ = ("dtype", "is_constant", "kernels", "loops", "recipe", "shape")

    def __init__(self, shape: Iterable[int], dtype: DType, recipe: Recipe | None = None) -> None:
        self.shape: Shape = tuple(shape)
        check_size(self.shape)
        self.dtype = dtype
        self.recipe = recipe  # None for the arguments of a graph
        # The names of the kernels whose work it holds, for profiles.
        self.kernels: tuple[str, ...] = ()
        sources = recipe.sources() if recipe else ()
        # Whether it depends on parameters alone.
        self.is_constant: bool = recipe is not None and all(s.is_constant for s in sources)
        # The repetitions in which it has a new value at each step.
        self.loops: frozenset[Repetition] = frozenset().union(*(s.loops for s in sources))

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def spec(self) -> Spec:
        return Spec(self.shape, self.dtype)

    def sources(self) -> Sequence[Array]:
        return self.recipe.sources() if self.recipe else ()

    @property
    def fill_value(self) -> Scalar | None:
        """The constant that every element is, if the recipe says so."""
        body = self.recipe.body if isinstance(self.recipe, Formula) else None
        return body if body is not None and body.op == "const" else None

    def __getitem__(self, index: IndexLike | Sequence[IndexLike]) -> Scalar:
        """An element. A position past an edge reads that edge."""
        positions = self.full_index(index if isinstance(index, Sequence) else (index,))
        clamped = [clamp(i, 0, size - 1) for i, size in zip(positions, self.shape, strict=True)]
        return _with_checks(load(self, tuple(clamped), TRUE if self.size else FALSE), positions)

    def get(self, *index: IndexLike, outside: ScalarLike = 0, where: Scalar = TRUE) -> Scalar:
        """An element, or `outside` if the position is past an edge or `where` is false."""
        positions = self.full_index(index)
        guard = where & self.contains(positions)
        return select(guard, load(self, positions, guard), cast(outside, self.dtype))

    def contains(self, index: Sequence[Index]) -> Scalar:
        inside = TRUE if self.size else FALSE
        for position, size in zip(index, self.shape, strict=True):
            if position.low < 0 or position.high >= size:
                inside = inside & (position >= 0) & (position < size)
        return inside

    def full_index(self, index: Sequence[IndexLike]) -> tuple[Index, ...]:
        if len(index) != self.rank:
            raise ValueError(
                f"expected a tensor of rank {len(index)}, got shape {list(self.shape)}"
            )
        return tuple([as_index(position) for position in index])

    def __repr__(self) -> str:
        return f"Array({self.spec})"


def _with_checks(value: Scalar, positions: Sequence[Index]) -> Scalar:
    """A check on an index must outlive the index, which a fused producer may never use."""
    for position in positions:
        for atom, _ in position.multiples:
            if atom.op == "dynamic" and (check := atom.args[0]).op == "checked":
                value = checked(check.args[0], value, check.attr)
    return value


def arrays_read(terms: Iterable[Term]) -> list[Array]:
    return list(dict.fromkeys(term.attr for term in walk(terms) if term.op == "load"))


@dataclass(eq=False)
class Formula:
    """Each element as a function of its index. An axis of size 1 has a constant for a variable."""

    axes: tuple[Index, ...]
    body: Scalar
    _sources: list[Array] = field(init=False)

    def __post_init__(self) -> None:
        self._sources = arrays_read([self.body])

    def sources(self) -> Sequence[Array]:
        return self._sources


@dataclass(eq=False)
class Alias:
    """The elements of another array, in the same row-major order."""

    source: Array

    def sources(self) -> Sequence[Array]:
        return (self.source,)


@dataclass(eq=False)
class Joined:
    """Arrays side by side along an axis. Where it can, each is computed right in its place."""

    pieces: Sequence[Array]
    axis: int

    def sources(self) -> Sequence[Array]:
        return self.pieces


@dataclass(eq=False)
class Repetition:
    """A loop over whole arrays. `states[0]` counts the steps."""

    count: int
    depth: int
    states: list[Array] = field(default_factory=list)
    initial: list[Array] = field(default_factory=list)
    updates: list[Array] = field(default_factory=list)
    # What each step gives, to be stacked.
    results: list[Array] = field(default_factory=list)

    def sources(self) -> Sequence[Array]:
        return [*self.states, *self.initial, *self.updates, *self.results]


@dataclass(eq=False)
class LoopResult:
    """A state after the last step, or what each step gave, stacked along a new first axis."""

    repetition: Repetition
    array: Array
    # Where in the stack a step's array goes; None for a final state.
    row: Index | None

    def sources(self) -> Sequence[Array]:
        return self.repetition.sources()


def in_order(outputs: Iterable[Array]) -> list[Array]:
    """The outputs and all that they need, each after its sources."""
    ordered: list[Array] = []
    seen: set[Array] = set()
    stack = [(array, False) for array in reversed(list(outputs))]
    while stack:
        array, ready = stack.pop()
        if ready:
            ordered.append(array)
        elif array not in seen:
            seen.add(array)
            stack.append((array, True))
            stack.extend((source, False) for source in reversed(array.sources()))
    return ordered
