"""Phases as the table of numbers that runtime.ll runs."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from pytfjs.backends.cpu.access import ZERO_REACH
from pytfjs.backends.cpu.allocator import ALIGNMENT, arena
from pytfjs.backends.cpu.phases import Call, Phase
from pytfjs.backends.cpu.threads import ABSOLUTE_BASE, ARENA_BASE, thread_count, thread_pool
from pytfjs.compiler.layout import Buffer
from pytfjs.compiler.memory import plan_arena
from pytfjs.core.dtypes import HostArray, item_size

# The native code returns to Python about this often on each thread, which lets Ctrl-C in.
_SLICE_CYCLES = 200_000_000

# Never written, so the system backs all of it with one page.
_zeros = np.zeros(2 * ZERO_REACH, np.float32)

NativeCall: TypeAlias = Callable[[Sequence[HostArray]], None]


def buffers_by_moment(phases: Sequence[Phase]) -> list[list[Buffer]]:
    """What is in use together: all of a phase, or one call of a phase that has a single task."""
    moments: list[list[Buffer]] = []
    first_seen: dict[Phase, int] = {}
    counts = defaultdict[Phase, int](int)
    for phase in phases:
        counts[phase] += 1
    looped: list[Buffer] = []
    for phase in phases:
        if phase in first_seen:
            continue
        first_seen[phase] = len(moments)
        launches = dict.fromkeys(call.launch for task in phase.tasks for call in task)
        groups = [[binding.buffer for binding in launch.bindings] for launch in launches]
        together = [buffer for group in groups for buffer in group]
        if counts[phase] > 1:
            # The next step of a loop may read whatever this one has touched.
            looped += together
            continue
        if looped:
            moments.append(looped)
            looped = []
        moments += groups if len(phase.tasks) == 1 else [together]
    return [*moments, looped]


class Table:
    """`given` maps each buffer that arrives with a call to its position among the call's arrays."""

    def __init__(self, phases: Sequence[Phase], given: Callable[[Buffer], int | None]) -> None:
        self._given = given
        moments = buffers_by_moment(phases)
        temporaries = [[b for b in moment if b.role == "temporary"] for moment in moments]
        self._offsets, self._arena_bytes = plan_arena(temporaries, ALIGNMENT)
        self._libraries = {
            routine: routine.library()
            for routine in dict.fromkeys(
                call.launch.routine
                for phase in set(phases)
                for task in phase.tasks
                for call in task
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
        rounds = [part for phase in phases for part in _rounds(phase, first_task[phase])]
        self._phases = np.array([part[:2] for part in rounds], np.int64)
        self._slices = _slices([cycles for *_, cycles in rounds])
        del self._words

    @property
    def constant_buffers(self) -> list[Buffer]:
        return list(self._unresolved)

    def _add(self, call: Call) -> None:
        routine, bindings, _ = call.launch
        words, start = self._words, len(self._words)
        words += (0, self._libraries[routine].addresses[0], len(bindings))
        for buffer, offset in bindings:
            distance = offset * item_size(buffer.dtype)
            if buffer.is_constant:
                self._unresolved[buffer].append(len(words) + 1)
                words += (ABSOLUTE_BASE, distance)
            elif (position := self._given(buffer)) is not None:
                words += (ARENA_BASE + 1 + position, distance)
            else:
                words += (ARENA_BASE, self._offsets[buffer] + distance)
        words += itertools.chain.from_iterable(call.box)
        words += [self._error_code(c) if isinstance(c, str) else c for c in routine.constants]
        words[start] = len(words) - start

    def _error_code(self, message: str) -> int:
        if message not in self._messages:
            self._messages.append(message)
        return self._messages.index(message) + 1

    def bind(self, constants: Mapping[Buffer, HostArray]) -> NativeCall:
        words = self._template.copy()
        for buffer, positions in self._unresolved.items():
            words[positions] += constants[buffer].ctypes.data
        phase_addresses = self._phases.ctypes.data + 16 * np.array(self._slices, np.int64)
        fields = np.zeros((len(self._slices), 6), np.int64)
        fields[:] = (
            words.ctypes.data,
            self._bounds.ctypes.data,
            0,
            0,
            0,
            _zeros[ZERO_REACH:].ctypes.data,
        )
        fields[:, 2:4] = phase_addresses.reshape(-1, 2)
        slices = [row.ctypes.data for row in fields]
        pool = thread_pool()
        run, pool_address, arena_bytes = pool.run, pool.address, self._arena_bytes
        # The table holds bare addresses, so what they point to must live as long as the call.
        alive = (self, words, fields, [constants[buffer] for buffer in self._unresolved])

        def call(arrays: Sequence[HostArray], _alive: object = alive) -> None:
            everything = (arena(arena_bytes), *arrays)
            for address in slices:
                if error := run(pool_address, address, everything):
                    raise IndexError(self._messages[error - 1])

        return call


def _rounds(phase: Phase, first: int) -> Iterator[tuple[int, int, float]]:
    """A phase as ranges of tasks, with their cycles, that are each short enough for a slice."""
    tasks, threads = len(phase.tasks), thread_count()
    each = phase.cycles / tasks
    step = max(int(_SLICE_CYCLES // max(each, 1)), 1) * threads
    for start in range(0, tasks, step):
        stop = min(start + step, tasks)
        yield first + start, first + stop, each * max((stop - start) / threads, 1)


def _slices(cycles: Sequence[float]) -> list[tuple[int, int]]:
    edges, total = [0], 0.0
    for position, amount in enumerate(cycles, 1):
        total += amount
        if total >= _SLICE_CYCLES or position == len(cycles):
            edges.append(position)
            total = 0
    return list(itertools.pairwise(edges))
