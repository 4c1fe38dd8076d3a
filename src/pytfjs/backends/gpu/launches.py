"""From a plan's steps to launches of generated code."""

from __future__ import annotations

import inspect
import itertools
import pickle
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from pytfjs.backends.gpu.accesses import accesses_in, relocated
from pytfjs.backends.gpu.chains import LONGEST_CHAIN, chain, count_uses
from pytfjs.backends.gpu.emitter import Code, Emitter
from pytfjs.backends.gpu.scans import scan_shader
from pytfjs.backends.gpu.scatters import parallel_scatter
from pytfjs.backends.gpu.schedules import choose, plan_for_gpu
from pytfjs.backends.gpu.shader import Shader, Target
from pytfjs.backends.gpu.unrolling import with_unrolled_loops
from pytfjs.compiler.disk_cache import cached_bytes, graph_identity
from pytfjs.compiler.layout import Buffer
from pytfjs.compiler.nest import Binding, Nest, Step
from pytfjs.compiler.plan import Repeat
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

    @property
    def launches_per_turn(self) -> int:
        return sum(p.times * p.launches_per_turn if isinstance(p, Loop) else 1 for p in self.body)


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
        return list(map(Scheduler(target, emitter).launches, plan_for_gpu(graph)))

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
        steps = list(_with_parallel_scatters(steps))
        return list(self._launches(steps, count_uses(list(_steps_in(steps)))))

    def _launches(
        self, steps: Sequence[Step | Repeat], uses: Counter[Buffer]
    ) -> Iterator[Launch | Loop]:
        done = 0
        while done < len(steps):
            # Quads are found by the identity of terms, which lasts until their table fills up.
            forget_terms()
            if isinstance(step := steps[done], Repeat):
                count = 1
                yield Loop(step.times, list(self._launches(step.steps, uses)))
            else:
                ahead = steps[done : done + LONGEST_CHAIN]
                before_loops = itertools.takewhile(lambda step: isinstance(step, Step), ahead)
                launch, count = self._first_launch(list(_steps_in(before_loops)), uses)
                yield launch
            done += count

    def _first_launch(self, steps: list[Step], uses: Counter[Buffer]) -> tuple[Launch, int]:
        """One launch for as many of the first steps as can be chained, and their number."""
        for count in range(len(steps), 1, -1):
            if chained := chain(steps[:count], uses, self._target):
                code = self._emit(chained.shader, frozenset())
                bindings = [Binding(buffer, 0) for buffer in chained.buffers]
                return _launch_of(code, bindings, _name_of(steps[:count])), count
        return self._launch(steps[0]), 1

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
            self._codes[key] = self._emit(self._shader(nest._replace(body=body)), aliased)
        bindings = [
            b._replace(offset=start) for b, start in zip(step.bindings, starts, strict=True)
        ]
        return _launch_of(self._codes[key], bindings, step.name)

    def _shader(self, nest: Nest) -> Shader:
        if shader := scan_shader(nest, self._target):
            return shader
        nest = with_unrolled_loops(nest)
        return choose(nest, self._target).schedule(nest)

    def _emit(self, shader: Shader, aliased: frozenset[int]) -> Code:
        limit = self._target.max_iterations
        if limit and _iterations(shader.body) > limit:
            raise BackendError(f"this device cannot run a kernel that loops over {limit} times")
        return self._emitter(shader, aliased).code()


def _launch_of(code: Code, bindings: Sequence[Binding], name: str) -> Launch:
    return Launch(code, tuple(bindings[number] for number, _ in code.slots), name)


def _with_parallel_scatters(steps: Sequence[Step | Repeat]) -> Iterator[Step | Repeat]:
    for step in steps:
        if isinstance(step, Repeat):
            yield Repeat(step.times, list(_with_parallel_scatters(step.steps)))
        else:
            yield from parallel_scatter(step)


def _steps_in(steps: Iterable[Step | Repeat]) -> Iterator[Step]:
    for step in steps:
        yield from _steps_in(step.steps) if isinstance(step, Repeat) else [step]


def _name_of(steps: Sequence[Step]) -> str:
    """A step's name is its kernels and then its shape. A chain has the shape of its last step."""
    kernels = (kernel for step in steps for kernel in step.name.partition(" ")[0].split("+"))
    return f"{'+'.join(dict.fromkeys(kernels))} {steps[-1].name.partition(' ')[2]}"


def _iterations(block: Block) -> int:
    """The most turns that one thread's loops can take, all together."""
    inner = sum(_iterations(s.body) for s in block if isinstance(s, If))
    loops = (s for s in block if isinstance(s, For))
    return inner + sum(loop.variable.extent * (1 + _iterations(loop.body)) for loop in loops)
