"""The table of numbers that runtime.ll runs. It holds no address, so it can be kept on disk."""

from __future__ import annotations

import ctypes
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from pytfjs.backends.cpu.allocator import MAX_THREAD_ARENA, ZERO_REACH, LargeArena, arena
from pytfjs.backends.cpu.machine_code import loaded_kernel
from pytfjs.backends.cpu.threads import thread_pool
from pytfjs.core.backend import KernelTime
from pytfjs.core.dtypes import HostArray
from pytfjs.core.processors import thread_count

_TIMED_CALLS = 15
# A Winograd tile mixes its inputs, so one infinity would spoil outputs whose windows lack it.
# Such a call fails with this message instead, and is then made again with direct convolutions.
NOT_FINITE = "a value is not finite"

# Never written, so the system backs all of it with one page.
_zeros = np.zeros(2 * ZERO_REACH, np.float32)

# Takes the graph's inputs and then its outputs.
NativeCall: TypeAlias = Callable[[Sequence[HostArray]], None]


class Table(NamedTuple):
    words: HostArray
    # Where each task starts among the words.
    bounds: HostArray
    # The range of tasks of each round between two barriers.
    rounds: HostArray
    # The range of rounds of each native call in turn. Those of a long loop come many times.
    slices: list[tuple[int, int]]
    # For each round, its phase's number.
    phases: list[int]
    phase_names: list[str]
    # The words that an address must be added to: by object code, and by constant. A constant is a
    # parameter's position, or -1 for the block of all that is prepared.
    functions: list[tuple[bytes, list[int]]]
    constants: dict[int, list[int]]
    shared_bytes: int
    scratch_bytes: int
    messages: list[str]

    def bind(self, constants: Sequence[HostArray]) -> NativeCall:
        return self._bind(constants, self.slices)

    def run_once(self, constants: Sequence[HostArray]) -> None:
        """Run a table that takes no arrays, and keep none of its working memory."""
        self._bind(constants, self.slices, has_own_arena=True)(())

    def time_phases(
        self, constants: Sequence[HostArray], arrays: Sequence[HostArray]
    ) -> list[KernelTime]:
        clock: list[float] = []
        rounds = [number for start, stop in self.slices for number in range(start, stop)]
        singly = [(number, number + 1) for number in rounds]
        call = self._bind(constants, singly, lambda: clock.append(time.perf_counter()))
        for _ in range(_TIMED_CALLS):
            clock.append(time.perf_counter())
            call(arrays)
        medians = np.median(np.diff(np.reshape(clock, (_TIMED_CALLS, -1))), axis=0)
        totals: dict[int, float] = defaultdict(float)
        for number, seconds in zip(rounds, medians.tolist(), strict=True):
            totals[self.phases[number]] += seconds
        return [KernelTime(self.phase_names[phase], seconds) for phase, seconds in totals.items()]

    def _bind(
        self,
        constants: Sequence[HostArray],
        ranges: Sequence[tuple[int, int]],
        after_slice: Callable[[], None] | None = None,
        has_own_arena: bool = False,
    ) -> NativeCall:
        words = self.words.copy()
        libraries = [loaded_kernel(code) for code, _ in self.functions]
        for library, (_, positions) in zip(libraries, self.functions, strict=True):
            words[positions] = library.addresses[0]
        for constant, positions in self.constants.items():
            words[positions] += constants[constant].ctypes.data
        tables = (words.ctypes.data, self.bounds.ctypes.data)
        rest = (self.scratch_bytes, _zeros[ZERO_REACH:].ctypes.data)
        ends = self.rounds.ctypes.data + 2 * self.rounds.itemsize * np.array(ranges, np.int64)
        slices = np.array([(*tables, *pair, *rest) for pair in ends.tolist()], np.int64)
        addresses = [ctypes.c_void_p(row.ctypes.data) for row in slices]
        pool = thread_pool()
        run, pool_address = pool.run, ctypes.c_void_p(pool.address)
        arena_bytes = self.shared_bytes + self.scratch_bytes * thread_count()
        # The words hold bare addresses, so what they point to must live as long as the call.
        alive = (words, slices, libraries, [constants[constant] for constant in self.constants])

        def call_in(everything: tuple[HostArray, ...], _alive: object = alive) -> None:
            for address in addresses:
                if error := run(pool_address, address, everything):
                    raise IndexError(self.messages[error - 1])
                if after_slice:
                    after_slice()

        # Between slices a signal handler may make another call, with the thread's arena.
        if len(addresses) <= 1 and arena_bytes <= MAX_THREAD_ARENA and not has_own_arena:
            return lambda arrays: call_in((arena(arena_bytes), *arrays))
        large = LargeArena(arena_bytes)

        def call(arrays: Sequence[HostArray]) -> None:
            with large.borrowed() as block:
                call_in((block, *arrays))

        return call


class Compiled(NamedTuple):
    preparation: Table
    call: Table
    prepared_bytes: int
