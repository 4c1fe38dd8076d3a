"""Group kernel calls into tasks for one thread each, and tasks into phases between barriers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from pytfjs.backends.cpu.launch import Box, Launch, Scheduler
from pytfjs.compiler.nest import Step
from pytfjs.compiler.plan import Plan, Repeat

# Handing a task to another core costs about a thousand cycles.
MIN_TASK_CYCLES = 6_000
# Short tasks even out the threads' shares, and let Ctrl-C in between.
_MAX_TASK_CYCLES = 20_000_000
_TASKS_PER_THREAD = 4


class Call(NamedTuple):
    launch: Launch
    box: Box


@dataclass(eq=False)
class Phase:
    tasks: list[list[Call]]
    cycles: float


class Loop(NamedTuple):
    times: int
    body: list[Launch | Loop]


Launches: TypeAlias = list[Launch | Loop]


def schedule_plan(plan: Plan, scheduler: Scheduler) -> tuple[Launches, Launches]:
    """The launches of the preparation, and those of each call."""
    preparation: Launches = []

    def scheduled(steps: Sequence[Step | Repeat], is_call: bool) -> Iterator[Launch | Loop]:
        for step in steps:
            if isinstance(step, Repeat):
                yield from _hoisted(step.times, list(scheduled(step.steps, is_call)))
                continue
            for launch in scheduler.launches(step):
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


def make_phases(launches: Launches, threads: int) -> list[Phase]:
    """The phases in the order that they run. One in a loop is listed for each time."""
    phases: list[Phase] = []
    may_extend = False
    for launch in launches:
        if isinstance(launch, Loop):
            phases += make_phases(launch.body, threads) * launch.times
            may_extend = False
            continue
        phase = _phase_of(launch, threads)
        if may_extend and len(phase.tasks) == 1 and phases[-1].cycles < _MAX_TASK_CYCLES:
            phases[-1].tasks[0] += phase.tasks[0]
            phases[-1].cycles += phase.cycles
        else:
            phases.append(phase)
        may_extend = len(phase.tasks) == 1
    return phases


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
    tasks = [[Call(launch, b) for box in share for b in routine.blocks(box)] for share in shares]
    return Phase(tasks, routine.cycles)
