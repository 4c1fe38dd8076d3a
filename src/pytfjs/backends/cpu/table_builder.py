"""Write phases out as a table, with a place in memory for every buffer."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pytfjs.backends.cpu.allocator import ALIGNMENT
from pytfjs.backends.cpu.machine_code import cached_object_code
from pytfjs.backends.cpu.phases import Phase, Stretch
from pytfjs.backends.cpu.table import Table
from pytfjs.backends.cpu.threads import ABSOLUTE_BASE, ARENA_BASE, SCRATCH_BASE
from pytfjs.compiler.layout import Buffer
from pytfjs.compiler.memory import plan_arena
from pytfjs.core.dtypes import item_size

# The native code returns to Python about this often, which lets Ctrl-C in.
_SLICE_CYCLES = 200_000_000


class _Round(NamedTuple):
    """The tasks between two barriers."""

    phase: Phase
    tasks: tuple[int, int]
    cycles: float


def build_table(
    stretches: Sequence[Stretch], inputs: int, prepared: Mapping[Buffer, int], threads: int
) -> Table:
    """`prepared` has each such buffer's offset in their block."""
    phases = [phase for stretch in stretches for phase in stretch.phases]
    moments = [[b for b in used if b.role == "temporary"] for used in _buffers_by_moment(phases)]
    offsets, shared_bytes = plan_arena(moments, ALIGNMENT)
    words: list[int] = []
    bounds = [0]
    functions: dict[str, list[int]] = defaultdict(list)
    constants: dict[int, list[int]] = defaultdict(list)
    error_codes: dict[str, int] = {}

    def locate(buffer: Buffer) -> tuple[int, int]:
        match buffer.role:
            case "temporary":
                return ARENA_BASE, offsets[buffer]
            case "scratch":
                return SCRATCH_BASE, shared_bytes + buffer.position
            case "input" | "output":
                return ARENA_BASE + 1 + inputs * (buffer.role == "output") + buffer.position, 0
        constants[-1 if buffer in prepared else buffer.position].append(len(words) + 1)
        return ABSOLUTE_BASE, prepared.get(buffer, 0)

    def argument(value: int | str) -> int:
        return (
            error_codes.setdefault(value, len(error_codes) + 1) if isinstance(value, str) else value
        )

    numbers = {phase: number for number, phase in enumerate(dict.fromkeys(phases))}
    rounds = {}
    for phase in numbers:
        rounds[phase] = list(_rounds(phase, len(bounds) - 1, threads))
        for task in phase.tasks:
            for routine, bindings, box in task:
                start = len(words)
                functions[routine.source].append(start + 1)
                words += (0, 0, len(bindings))
                for buffer, offset in bindings:
                    base, distance = locate(buffer)
                    words += (base, distance + offset * item_size(buffer.dtype))
                words += itertools.chain(*box, map(argument, routine.constants))
                words[start] = len(words) - start
            bounds.append(len(words))
    listed: list[_Round] = []
    slices: list[tuple[int, int]] = []
    for stretch in stretches:
        own = [part for phase in stretch.phases for part in rounds[phase]]
        slices += [*_slices(own, len(listed))] * stretch.times
        listed += own
    return Table(
        words=np.array(words, np.int64),
        bounds=np.array(bounds, np.int64),
        rounds=np.array([part.tasks for part in listed], np.int64),
        slices=slices,
        phases=[numbers[part.phase] for part in listed],
        phase_names=[", ".join(phase.names) for phase in numbers],
        functions=[(cached_object_code(source), at) for source, at in functions.items()],
        constants=dict(constants),
        shared_bytes=shared_bytes,
        scratch_bytes=max((phase.scratch_bytes for phase in numbers), default=0),
        messages=list(error_codes),
    )


def _buffers_by_moment(phases: Sequence[Phase]) -> list[list[Buffer]]:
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


def _rounds(phase: Phase, first: int, threads: int) -> Iterator[_Round]:
    """A phase as ranges of tasks that are each short enough for a slice."""
    tasks = len(phase.tasks)
    each = phase.cycles / tasks
    step = max(int(_SLICE_CYCLES // max(each, 1)), 1) * threads
    for start in range(0, tasks, step):
        stop = min(start + step, tasks)
        yield _Round(phase, (first + start, first + stop), each * max((stop - start) / threads, 1))


def _slices(rounds: Sequence[_Round], first: int) -> Iterator[tuple[int, int]]:
    start, cycles = first, 0.0
    for stop, part in enumerate(rounds, first + 1):
        cycles += part.cycles
        if cycles >= _SLICE_CYCLES or stop == first + len(rounds):
            yield start, stop
            start, cycles = stop, 0
