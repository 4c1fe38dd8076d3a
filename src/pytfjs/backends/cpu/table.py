"""Phases as the table of numbers that runtime.ll runs."""

from __future__ import annotations

import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from pytfjs.backends.cpu.access import ZERO_REACH
from pytfjs.backends.cpu.allocator import ALIGNMENT, arena
from pytfjs.backends.cpu.launch import Call
from pytfjs.backends.cpu.phases import Phase
from pytfjs.backends.cpu.threads import (
    ABSOLUTE_BASE,
    ARENA_BASE,
    SCRATCH_BASE,
    thread_count,
    thread_pool,
)
from pytfjs.compiler.layout import Buffer
from pytfjs.compiler.memory import plan_arena
from pytfjs.core.backend import KernelTime
from pytfjs.core.dtypes import HostArray, item_size

# The native code returns to Python about this often on each thread, which lets Ctrl-C in.
_SLICE_CYCLES = 200_000_000
_TIMED_CALLS = 15

# Never written, so the system backs all of it with one page.
_zeros = np.zeros(2 * ZERO_REACH, np.float32)

NativeCall: TypeAlias = Callable[[Sequence[HostArray]], None]


def buffers_by_moment(phases: Sequence[Phase]) -> list[list[Buffer]]:
    """What is in use together: all of a phase, or one call of a phase that has a single task."""
    moments: list[list[Buffer]] = []
    looped: list[Buffer] = []
    for phase, times in Counter(phases).items():
        calls = dict.fromkeys(call.bindings for task in phase.tasks for call in task)
        groups = [[binding.buffer for binding in bindings] for bindings in calls]
        together = [buffer for group in groups for buffer in group]
        if times > 1:
            # The next step of a loop may read whatever this one has touched.
            looped += together
            continue
        is_in_order = len(phase.tasks) == 1 and not phase.scratch_bytes
        moments += [looped, *groups] if is_in_order else [looped, together]
        looped = []
    return [*moments, looped]


class Table:
    """A call is given the graph's inputs, of which there are so many, and then its outputs."""

    def __init__(self, phases: Sequence[Phase], inputs: int) -> None:
        self._first_bases = {"input": ARENA_BASE + 1, "output": ARENA_BASE + 1 + inputs}
        moments = buffers_by_moment(phases)
        temporaries = [[b for b in moment if b.role == "temporary"] for moment in moments]
        self._offsets, self._scratch_start = plan_arena(temporaries, ALIGNMENT)
        self._scratch_bytes = max((phase.scratch_bytes for phase in phases), default=0)
        self._libraries = {
            routine: routine.library()
            for routine in dict.fromkeys(
                call.routine for phase in set(phases) for task in phase.tasks for call in task
            )
        }
        self._messages: list[str] = []
        self._words: list[int] = []
        # The words that still lack a constant buffer's address.
        self._unresolved: dict[Buffer, list[int]] = defaultdict(list)
        bounds = [0]
        first_task: dict[Phase, int] = {}
        for phase in dict.fromkeys(phases):
            first_task[phase] = len(bounds) - 1
            for task in phase.tasks:
                for call in task:
                    self._add(call)
                bounds.append(len(self._words))
        self._template = np.array(self._words, np.int64)
        self._bounds = np.array(bounds, np.int64)
        self._rounds = [part for phase in phases for part in _rounds(phase, first_task[phase])]
        self._ranges = np.array([part.tasks for part in self._rounds], np.int64)
        del self._words

    @property
    def constant_buffers(self) -> list[Buffer]:
        return list(self._unresolved)

    def _add(self, call: Call) -> None:
        routine, bindings, box = call
        words, start = self._words, len(self._words)
        words += (0, self._libraries[routine].addresses[0], len(bindings))
        for buffer, offset in bindings:
            distance = offset * item_size(buffer.dtype)
            if buffer.is_constant:
                self._unresolved[buffer].append(len(words) + 1)
                words += (ABSOLUTE_BASE, distance)
            elif buffer.role == "scratch":
                words += (SCRATCH_BASE, self._scratch_start + buffer.position + distance)
            elif buffer.role == "temporary":
                words += (ARENA_BASE, self._offsets[buffer] + distance)
            else:
                words += (self._first_bases[buffer.role] + buffer.position, distance)
        words += itertools.chain.from_iterable(box)
        words += [self._error_code(c) if isinstance(c, str) else c for c in routine.constants]
        words[start] = len(words) - start

    def _error_code(self, message: str) -> int:
        if message not in self._messages:
            self._messages.append(message)
        return self._messages.index(message) + 1

    def bind(self, constants: Mapping[Buffer, HostArray]) -> NativeCall:
        return self._bind(constants, _slices([part.cycles for part in self._rounds]))

    def time_phases(
        self, constants: Mapping[Buffer, HostArray], arrays: Sequence[HostArray]
    ) -> list[KernelTime]:
        clock: list[float] = []
        each = [(position, position + 1) for position in range(len(self._rounds))]
        call = self._bind(constants, each, lambda: clock.append(time.perf_counter()))
        for _ in range(_TIMED_CALLS):
            clock.append(time.perf_counter())
            call(arrays)
        medians = np.median(np.diff(np.reshape(clock, (_TIMED_CALLS, -1))), axis=0)
        totals: dict[Phase, float] = defaultdict(float)
        for part, seconds in zip(self._rounds, medians.tolist(), strict=True):
            totals[part.phase] += seconds
        return [KernelTime(", ".join(phase.names), seconds) for phase, seconds in totals.items()]

    def _bind(
        self,
        constants: Mapping[Buffer, HostArray],
        slices: Sequence[tuple[int, int]],
        after_slice: Callable[[], None] | None = None,
    ) -> NativeCall:
        words = self._template.copy()
        for buffer, positions in self._unresolved.items():
            words[positions] += constants[buffer].ctypes.data
        tables = (words.ctypes.data, self._bounds.ctypes.data)
        ranges, size = self._ranges.ctypes.data, 2 * self._ranges.itemsize
        rest = (self._scratch_bytes, _zeros[ZERO_REACH:].ctypes.data)
        fields = np.array(
            [(*tables, ranges + size * a, ranges + size * b, *rest) for a, b in slices]
        )
        addresses = [row.ctypes.data for row in fields]
        pool = thread_pool()
        run, pool_address = pool.run, pool.address
        arena_bytes = self._scratch_start + self._scratch_bytes * thread_count()
        # The table holds bare addresses, so what they point to must live as long as the call.
        alive = (words, fields, [constants[buffer] for buffer in self._unresolved])

        def call(arrays: Sequence[HostArray], _alive: object = alive) -> None:
            everything = (arena(arena_bytes), *arrays)
            for address in addresses:
                if error := run(pool_address, address, everything):
                    raise IndexError(self._messages[error - 1])
                if after_slice:
                    after_slice()

        return call


class _Round(NamedTuple):
    phase: Phase
    tasks: tuple[int, int]
    cycles: float


def _rounds(phase: Phase, first: int) -> Iterator[_Round]:
    """A phase as ranges of tasks that are each short enough for a slice."""
    tasks, threads = len(phase.tasks), thread_count()
    each = phase.cycles / tasks
    step = max(int(_SLICE_CYCLES // max(each, 1)), 1) * threads
    for start in range(0, tasks, step):
        stop = min(start + step, tasks)
        yield _Round(phase, (first + start, first + stop), each * max((stop - start) / threads, 1))


def _slices(cycles: Sequence[float]) -> list[tuple[int, int]]:
    edges, total = [0], 0.0
    for position, amount in enumerate(cycles, 1):
        total += amount
        if total >= _SLICE_CYCLES or position == len(cycles):
            edges.append(position)
            total = 0
    return list(itertools.pairwise(edges))
