"""Runs a schedule: each compiled phase as one `jit`, and the others op by op."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pytfjs.core.errors import ModelError
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.jit import jit
from pytfjs.engine.state import per_thread
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.interpreter import Interpreter, Values, is_small
from pytfjs.graph_model.registry import DEAD, Role
from pytfjs.graph_model.schedule import (
    CONTROL,
    Schedule,
    Step,
    first_compiled,
    is_compiled,
    with_constants,
)
from pytfjs.graph_model.topology import Ref

# So few ops on small tensors, such as a loop's counter, take less time than a compiled call.
_FEW_STEPS = 6


@dataclass(frozen=True)
class _ByValue:
    """A tensor that `jit` takes as a constant, and traces again for if its values change."""

    key: tuple[Any, ...]
    tensor: Tensor = field(compare=False)


def _by_value(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value
    return _ByValue((value.spec, *np.asarray(value).reshape(-1).tolist()), value)


class _Phase:
    """The steps of one phase, as a function from `takes` to `gives`."""

    def __init__(self, interpreter: Interpreter, own: list[Step], later: set[Ref]) -> None:
        self._interpreter = interpreter
        steps = with_constants(interpreter.schedule, own)
        made = {ref for step in steps for ref in step.outputs}
        read = dict.fromkeys(ref for step in steps for ref in step.inputs + step.after)
        self.takes = [ref for ref in read if ref not in made]
        self.gives = [ref for step in own for ref in step.outputs if ref in later]
        # Most nodes of a graph are weights, which need not be fetched at each call.
        self._weights: Values = {}
        interpreter.run([step for step in steps if _is_weight(step)], self._weights)
        self._steps = [step for step in steps if not _is_weight(step)]

    def read_as_values(self) -> list[int]:
        """The positions of the arguments that sizes and predicates are worked out from."""
        wanted: set[Ref] = set()
        for step in reversed(self._steps):
            if step.operation.role is not Role.MEASURE and not wanted.isdisjoint(step.outputs):
                wanted.update(step.inputs)
            wanted.update(step.inputs[position] for position in step.operation.readers)
        return [position for position, ref in enumerate(self.takes) if ref in wanted]

    def call(self, *arguments: Any) -> list[Any]:
        given = (value.tensor if type(value) is _ByValue else value for value in arguments)
        values = self._weights.copy()
        values.update(zip(self.takes, given, strict=True))
        self._interpreter.run(self._steps, values)
        return [values[ref] for ref in self.gives]


def _is_weight(step: Step) -> bool:
    return step.is_known and not (step.inputs or step.after)


class _Stage:
    """A phase with its compiled form. Being two objects, they form no cycle to hold the weights."""

    def __init__(self, phase: _Phase, steps: list[Step], compiles: bool) -> None:
        self.takes, self.gives, self._call = phase.takes, phase.gives, phase.call
        self.compiled = jit(phase.call) if compiles else None
        self._by_value = phase.read_as_values() if compiles else []
        work = [step.operation.role for step in steps if not step.is_constant]
        self.is_brief = len(work) <= _FEW_STEPS and Role.HEAVY not in work

    def run(self, values: Values) -> None:
        arguments = [values[ref] for ref in self.takes]
        if self.compiled is None or (self.is_brief and all(map(is_small, arguments))):
            results = self._call(*arguments)
        else:
            for position in self._by_value:
                arguments[position] = _by_value(arguments[position])
            results = self.compiled(*arguments)
        values.update(zip(self.gives, results, strict=True))


def _stages_of(interpreter: Interpreter) -> list[_Stage]:
    schedule = interpreter.schedule
    # The values that a later phase, or the caller, reads.
    later = set(schedule.results)
    phases: dict[int, list[Step]] = {}
    for step in schedule.steps:
        if not step.is_constant:
            phases.setdefault(step.phase, []).append(step)
        elif not later.isdisjoint(step.outputs):
            phases.setdefault(first_compiled(step.phase), []).append(step)
    stages = []
    for number, steps in sorted(phases.items(), reverse=True):
        phase = _Phase(interpreter, steps, later)
        stages.append(_Stage(phase, steps, is_compiled(number)))
        later.update(phase.takes)
    return stages[::-1]


class _Whole(NamedTuple):
    """Most models are one compiled stage, which gets the caller's arrays without a copy."""

    compiled: Callable[..., list[Any]]
    # Positions among the plan's arguments, and among the stage's results.
    takes: list[int]
    gives: list[int]


def _as_whole(stages: list[_Stage], schedule: Schedule, arguments: Sequence[Ref]) -> _Whole | None:
    if len(stages) != 1 or set(stages[0].gives) != set(schedule.results):
        return None
    stage, may_be_dead = stages[0], any(schedule.source(r).may_be_dead for r in schedule.results)
    if stage.compiled is None or may_be_dead or (stage.is_brief and schedule.is_nested):
        return None
    positions = {ref: position for position, ref in enumerate(arguments)}
    takes = [positions[ref] for ref in stage.takes]
    return _Whole(stage.compiled, takes, [stage.gives.index(ref) for ref in schedule.results])


class Plan:
    """A function of a graph, ready to call."""

    def __init__(self, schedule: Schedule, arguments: Sequence[Ref]) -> None:
        self.schedule, self.arguments = schedule, arguments
        self._interpreter = Interpreter(schedule)
        self._stages = _stages_of(self._interpreter)
        self._whole = _as_whole(self._stages, schedule, arguments)

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        if self._whole is not None:
            compiled, takes, gives = self._whole
            results = compiled(*[arguments[position] for position in takes])
            return [results[position] for position in gives]
        given = (as_tensor(value) if type(value) is np.ndarray else value for value in arguments)
        values = dict(zip(self.arguments, given, strict=True))
        if per_thread.state.tracer is not None:
            self._interpreter.run(self.schedule.steps, values)
        else:
            for stage in self._stages:
                stage.run(values)
        results = [values[ref] for ref in self.schedule.results]
        if self.schedule.is_nested:
            return results
        for ref, result in zip(self.schedule.results, results, strict=True):
            if result is DEAD and ref.output != CONTROL:
                raise ModelError(f"the output {str(ref)!r} is on a branch that was not taken")
        # A result may be a weight or an input, which must survive the caller's `dispose`.
        return [run("Identity", x) if isinstance(x, Tensor) else x for x in results]
