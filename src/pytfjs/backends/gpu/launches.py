"""From a plan's steps to launches of generated code."""

from __future__ import annotations

import inspect
import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from pytfjs.backends.gpu.accesses import accesses_in, relocated
from pytfjs.backends.gpu.chains import chain
from pytfjs.backends.gpu.emitter import Code, Emitter
from pytfjs.backends.gpu.programs import with_parallel_scatter, with_unrolled_scans
from pytfjs.backends.gpu.schedules import choose, refine
from pytfjs.backends.gpu.shader import Shader, Target
from pytfjs.compiler.disk_cache import cached_bytes, graph_identity
from pytfjs.compiler.layout import Buffer
from pytfjs.compiler.nest import Binding, Nest, Step
from pytfjs.compiler.plan import Repeat, make_plan
from pytfjs.compiler.statements import Block, For, If
from pytfjs.compiler.terms import forget_terms
from pytfjs.core.errors import BackendError
from pytfjs.core.graph import Graph


class Launch(NamedTuple):
    code: Code
    bindings: tuple[Binding, ...]  # one for each of the code's slots
    name: str


class Loop(NamedTuple):
    times: int
    body: list[Launch | Loop]


Launches: TypeAlias = list[Launch | Loop]


def flattened(launches: Sequence[Launch | Loop], most_times: int | None = None) -> Iterator[Launch]:
    """The launches in the order in which they run, going round each loop at most so often."""
    for launch in launches:
        if isinstance(launch, Launch):
            yield launch
        else:
            times = min(launch.times, most_times or launch.times)
            yield from list(flattened(launch.body, most_times)) * times


def schedule_graph(graph: Graph, target: Target, emitter: type[Emitter]) -> list[Launches]:
    """The launches of the preparation, and those of each call. They are cached on disk."""

    def build() -> list[Launches]:
        return list(map(Scheduler(target, emitter).launches, make_plan(graph, refine)))

    identity = graph_identity(graph, Path(__file__).parent)
    if identity is None:
        return build()
    key = f"{target} {emitter.__name__} {Path(inspect.getfile(emitter)).read_text()} {identity}"
    launches: list[Launches] = pickle.loads(cached_bytes(key, lambda: pickle.dumps(build())))
    return launches


class Scheduler:
    def __init__(self, target: Target, emitter: type[Emitter]) -> None:
        self._target, self._emitter = target, emitter
        self._lowest: dict[Nest, dict[int, int]] = {}
        self._codes: dict[tuple[Nest, tuple[int, ...], frozenset[int]], Code] = {}

    def launches(self, steps: Sequence[Step | Repeat]) -> Launches:
        uses = Counter(buffer for step in _steps_in(steps) for buffer in _buffers_of(step))
        return list(self._launches(steps, uses))

    def _launches(
        self, steps: Sequence[Step | Repeat], uses: Counter[Buffer]
    ) -> Iterator[Launch | Loop]:
        pending = list(reversed(steps))
        while pending:
            step = pending.pop()
            # Quads are found by the identity of terms, which lasts until their table fills up.
            forget_terms()
            if isinstance(step, Repeat):
                yield Loop(step.times, list(self._launches(step.steps, uses)))
            elif pending and (chained := self._chained(step, pending[-1], uses)):
                pending.pop()
                yield chained
            else:
                yield self._launch(step)

    def _chained(self, first: Step, second: Step | Repeat, uses: Counter[Buffer]) -> Launch | None:
        if isinstance(second, Repeat):
            return None
        private = [
            b for b in second.buffers(written=False) if b.role == "temporary" and uses[b] == 2
        ]
        chained = chain(first, second, private)
        if chained is None:
            return None
        code = self._emit(chained.shader, frozenset())
        return _launch_of(code, [Binding(buffer, 0) for buffer in chained.buffers], second.name)

    def _launch(self, step: Step) -> Launch:
        """A buffer is bound from an aligned place below all of its accesses. Code adds the rest."""
        nest, alignment = step.nest, self._target.alignment
        if nest not in self._lowest:
            accesses = sorted(accesses_in(nest.body), key=lambda access: -access.address.low)
            self._lowest[nest] = {slot.number: address.low for slot, address, _ in accesses}
        starts = [
            max(offset + min(self._lowest[nest].get(number, 0), 0), 0) // alignment * alignment
            for number, (_, offset) in enumerate(step.bindings)
        ]
        shifts = tuple(b.offset - start for b, start in zip(step.bindings, starts, strict=True))
        written = step.buffers(written=True)
        aliased = frozenset(
            n for n, binding in enumerate(step.bindings) if binding.buffer in written
        )
        key = (nest, shifts, aliased)
        if key not in self._codes:
            body = relocated(nest.body, lambda slot, address: (slot, address + shifts[slot.number]))
            nest = with_unrolled_scans(with_parallel_scatter(nest._replace(body=body)))
            self._codes[key] = self._emit(choose(nest, self._target).schedule(nest), aliased)
        bindings = [
            b._replace(offset=start) for b, start in zip(step.bindings, starts, strict=True)
        ]
        return _launch_of(self._codes[key], bindings, step.name)

    def _emit(self, shader: Shader, aliased: frozenset[int]) -> Code:
        limit = self._target.max_iterations
        if limit and _iterations(shader.body) > limit:
            raise BackendError(f"this device cannot run a kernel that loops over {limit} times")
        return self._emitter(shader, aliased).code()


def _launch_of(code: Code, bindings: Sequence[Binding], name: str) -> Launch:
    return Launch(code, tuple(bindings[number] for number, _ in code.slots), name)


def _steps_in(steps: Sequence[Step | Repeat]) -> Iterator[Step]:
    for step in steps:
        yield from _steps_in(step.steps) if isinstance(step, Repeat) else [step]


def _buffers_of(step: Step) -> set[Buffer]:
    return {binding.buffer for binding in step.bindings}


def _iterations(block: Block) -> int:
    """The most turns that one thread's loops can take, all together."""
    inner = sum(_iterations(s.body) for s in block if isinstance(s, If))
    loops = (s for s in block if isinstance(s, For))
    return inner + sum(loop.variable.extent * (1 + _iterations(loop.body)) for loop in loops)
