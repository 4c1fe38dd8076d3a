"""Group kernel calls into tasks for one thread each, and tasks into phases between barriers."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from pytfjs.backends.cpu.chains import Banded, ChainPlanner
from pytfjs.backends.cpu.launch import Call, Launch
from pytfjs.backends.cpu.recurrence import split_by_rows
from pytfjs.backends.cpu.scheduler import Scheduler
from pytfjs.compiler.layout import Buffer
from pytfjs.compiler.nest import Step
from pytfjs.compiler.plan import Plan, Repeat

# Handing a task to another core costs about a thousand cycles.
MIN_TASK_CYCLES = 6_000
# Short tasks even out the threads' shares, and let Ctrl-C in between.
_MAX_TASK_CYCLES = 20_000_000
_TASKS_PER_THREAD = 4
# A table lists at most so many steps of a loop, and is run again for more.
_LISTED_STEPS = 1024


@dataclass(eq=False)
class Phase:
    tasks: list[list[Call]]
    cycles: float
    names: list[str]
    scratch_bytes: int = 0


class Stretch(NamedTuple):
    """Phases that run in this order, and all of that so many times."""

    phases: list[Phase]
    times: int = 1


class Loop(NamedTuple):
    times: int
    body: list[Launch | Loop]


Launches: TypeAlias = list[Launch | Loop]


def schedule_plan(plan: Plan, scheduler: Scheduler) -> tuple[Launches, Launches]:
    """The launches of the preparation, and those of each call."""
    preparation: Launches = []

    def scheduled(
        steps: Sequence[Step | Repeat], is_call: bool, changing: set[Buffer] | None = None
    ) -> Iterator[Launch | Loop]:
        for step in steps:
            if isinstance(step, Repeat):
                yield from _hoisted(
                    step.times, list(scheduled(step.steps, is_call, step.written()))
                )
                continue
            for launch in scheduler.launches(step, changing):
                if is_call and launch.buffers(written=True)[0].is_constant:
                    preparation.append(launch)
                else:
                    yield launch

    preparation.extend(scheduled(plan.preparation, False))
    return preparation, list(scheduled(plan.steps, True))


def flattened(launches: Launches) -> Iterator[Launch]:
    for launch in launches:
        yield from flattened(launch.body) if isinstance(launch, Loop) else [launch]


def _hoisted(times: int, body: Launches) -> Iterator[Launch | Loop]:
    """A loop, after the packing of operands that are the same at every step."""
    written = {buffer for launch in flattened(body) for buffer in launch.buffers(written=True)}
    kept: Launches = []
    for launch in body:
        if (
            isinstance(launch, Launch)
            and launch.packs
            and written.isdisjoint(launch.buffers(False))
        ):
            yield launch
        else:
            kept.append(launch)
    yield Loop(times, kept)


def make_phases(launches: Launches, threads: int, cache_bytes: int) -> list[Stretch]:
    uses = Counter(bound.buffer for launch in flattened(launches) for bound in launch.bindings)
    planner = ChainPlanner(uses, threads, cache_bytes)
    groups: list[Launch | Loop | Banded] = []
    for _, run in itertools.groupby(launches, type):
        items = list(run)
        straight = [launch for launch in items if isinstance(launch, Launch)]
        groups += planner.group(straight) if straight else items
    stretches, start = [], 0
    for position, group in enumerate(groups):
        if isinstance(group, Loop) and group.times > _LISTED_STEPS:
            stretches.append(Stretch(_phases(groups[start:position], threads, cache_bytes)))
            step = _step_phases(group.body, threads, cache_bytes)
            turns, rest = divmod(group.times, _LISTED_STEPS)
            stretches += [Stretch(step * _LISTED_STEPS, turns), Stretch(step * rest)]
            start = position + 1
    return [*stretches, Stretch(_phases(groups[start:], threads, cache_bytes))]


def _phases(
    groups: Sequence[Launch | Loop | Banded], threads: int, cache_bytes: int
) -> list[Phase]:
    """In the order that they run. One in a loop is listed for each time."""
    phases: list[Phase] = []
    may_extend = False
    for group in groups:
        if isinstance(group, Loop):
            phases += _step_phases(group.body, threads, cache_bytes) * group.times
        elif isinstance(group, Banded):
            tasks, scratch_bytes = group.chain.tasks(group.parts, group.bands)
            names = [link.launch.name for link in group.chain.links]
            phases.append(Phase(tasks, group.cycles * threads, names, scratch_bytes))
        elif len((phase := _phase_of(group, threads)).tasks) > 1:
            phases.append(phase)
        else:
            # Work too small to share needs no barrier before more of its kind.
            if may_extend and phases[-1].cycles < _MAX_TASK_CYCLES:
                phases[-1].tasks[0] += phase.tasks[0]
                phases[-1].cycles += phase.cycles
                phases[-1].names += phase.names
            else:
                phases.append(phase)
            may_extend = True
            continue
        may_extend = False
    return phases


def _step_phases(body: Launches, threads: int, cache_bytes: int) -> list[Phase]:
    launches = [launch for launch in body if isinstance(launch, Launch)]
    cycles = sum(launch.routine.cycles for launch in launches)
    is_moderate = 2 * MIN_TASK_CYCLES < cycles < threads * _MAX_TASK_CYCLES
    split = split_by_rows(launches, threads, cache_bytes) if len(launches) == len(body) else None
    if split is None or not is_moderate:
        return _phases(body, threads, cache_bytes)
    tasks, after = split
    names = [launch.name for launch in launches]
    return [Phase(tasks, cycles, names), *_phases(after, threads, cache_bytes)]


def task_count(cycles: float, threads: int) -> int:
    worthwhile = int(cycles // MIN_TASK_CYCLES)
    if threads == 1 or worthwhile < 2:
        return int(cycles // _MAX_TASK_CYCLES) + 1
    rounds = max(min(worthwhile // (4 * threads), _TASKS_PER_THREAD), 1)
    rounds = max(rounds, int(cycles // (_MAX_TASK_CYCLES * threads)))
    return min(worthwhile, rounds * threads)


def _phase_of(launch: Launch, threads: int) -> Phase:
    routine = launch.routine
    parts = task_count(routine.cycles, threads)
    boxes = routine.divide(parts) if parts > 1 else [routine.whole]
    # Consecutive boxes join up again where the axes gave more than was asked for.
    parts = min(parts, len(boxes))
    shares = [boxes[len(boxes) * i // parts : len(boxes) * (i + 1) // parts] for i in range(parts)]
    tasks = [
        [Call(routine, launch.bindings, b) for box in share for b in routine.blocks(box)]
        for share in shares
    ]
    return Phase(tasks, routine.cycles, [launch.name])
