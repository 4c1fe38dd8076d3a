"""The whole way from a graph to steps that a backend can schedule."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pytfjs.compiler.arrays import Array, Formula, Joined, LoopResult, Repetition, in_order
from pytfjs.compiler.fusion import fuse
from pytfjs.compiler.index import Index, axes_of
from pytfjs.compiler.layout import Buffer, View, lay_out, piece_views, separate_outputs
from pytfjs.compiler.lowering import lower
from pytfjs.compiler.nest import Step, make_step
from pytfjs.compiler.program import Program
from pytfjs.compiler.statements import Store
from pytfjs.compiler.terms import forget_terms
from pytfjs.compiler.transposes import follow_memory_order
from pytfjs.core.graph import Graph


class Repeat(NamedTuple):
    times: int
    steps: list[Step | Repeat]

    def written(self) -> set[Buffer]:
        parts = (s.written() if isinstance(s, Repeat) else s.buffers(True) for s in self.steps)
        return set().union(*parts)


class Plan(NamedTuple):
    # Runs when the parameters change, and fills the `prepared` buffers.
    preparation: list[Step | Repeat]
    steps: list[Step | Repeat]


def make_plan(graph: Graph, refine: Callable[[Array], None], cheap_operations: int = 4) -> Plan:
    """`refine` may give each stored array, after fusion, a recipe that suits the backend better.

    Repeating `cheap_operations` of arithmetic costs the backend less than storing their result.
    """
    forget_terms()
    lowered = lower(graph)
    lowered = lowered._replace(outputs=separate_outputs(lowered.outputs))
    follow_memory_order(lowered.outputs)
    fuse(lowered.outputs, cheap_operations)
    for array in in_order(lowered.outputs):
        refine(array)
    arrays = in_order(lowered.outputs)
    for array in reversed(arrays):
        for source in array.sources():
            source.kernels = source.kernels or array.kernels  # a stage belongs to its kernel
    return _Sequencer(lay_out(lowered, arrays)).plan(arrays)


class _Sequencer:
    """Puts each array's steps in the outermost place where its sources exist."""

    def __init__(self, views: dict[Array, View]) -> None:
        self._views = views
        self._plan = Plan([], [])
        self._bodies: dict[Repetition, list[Step | Repeat]] = defaultdict(list)
        self._results: dict[Repetition, list[Array]] = defaultdict(list)
        self._done: set[Program] = set()

    def plan(self, arrays: Sequence[Array]) -> Plan:
        for array in arrays:
            if isinstance(array.recipe, LoopResult):
                self._results[array.recipe.repetition].append(array)
        for array in arrays:
            if array.loops:
                steps = self._bodies[max(array.loops, key=lambda loop: loop.depth)]
            else:
                is_prepared = self._views[array].buffer.is_constant
                steps = self._plan.preparation if is_prepared else self._plan.steps
            name = f"{'+'.join(array.kernels)} {list(array.shape)}"
            steps.extend(
                s._replace(name=name) if isinstance(s, Step) else s for s in self._steps(array)
            )
        return self._plan

    def _steps(self, array: Array) -> Iterator[Step | Repeat]:
        recipe = array.recipe
        if isinstance(recipe, Formula) and array.size:
            yield make_step(recipe.axes, (Store(array, recipe.axes, recipe.body),), self._views)
        elif isinstance(recipe, Joined):
            for piece, place in piece_views(recipe, self._views[array]):
                if self._views[piece] != place:
                    yield from self._copy(piece, place)
        elif isinstance(recipe, Program) and recipe not in self._done:
            self._done.add(recipe)
            for output, initial in recipe.initial.items():
                yield from self._copy(initial, self._views[output])
            if all(recipe.grid):
                yield make_step(recipe.index, tuple(recipe.body), self._views)
        elif isinstance(recipe, LoopResult) and recipe.repetition in self._results:
            yield from self._loop(recipe.repetition)

    def _loop(self, loop: Repetition) -> Iterator[Step | Repeat]:
        body = self._bodies[loop]
        for result in self._results.pop(loop):
            assert isinstance(result.recipe, LoopResult)
            if result.recipe.row is not None:
                body.extend(self._copy(result.recipe.array, self._views[result], result.recipe.row))
        for state, initial, update in zip(loop.states, loop.initial, loop.updates, strict=True):
            yield from self._copy(initial, self._views[state])
            body.extend(self._copy(update, self._views[state]))
        yield Repeat(loop.count, body)

    def _copy(self, source: Array, place: View, *row: Index) -> Iterator[Step]:
        if source.size:
            target = Array((*(i.extent for i in row), *source.shape), source.dtype)
            axes = axes_of(source.shape)
            value = source[axes] if source.fill_value is None else source.fill_value
            store = Store(target, (*row, *axes), value)
            yield make_step(axes, (store,), ChainMap({target: place}, self._views))
