"""Runs a schedule: each compiled phase as one `jit`, and the others op by op."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pytfjs.core.errors import ModelError
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.jit import jit
from pytfjs.engine.state import per_thread
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.interpreter import Interpreter, Values, is_small
from pytfjs.graph_model.registry import DEAD, Role
from pytfjs.graph_model.schedule import CONTROL, Schedule, Step, with_constants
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

    def __init__(self, phase: _Phase, steps: list[Step], is_compiled: bool) -> None:
        self.takes, self.gives, self._call = phase.takes, phase.gives, phase.call
        self.compiled = jit(phase.call) if is_compiled else None
        self._by_value = phase.read_as_values() if is_compiled else []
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


class Plan:
    """A function of a graph, ready to call."""

    def __init__(self, schedule: Schedule, arguments: Sequence[Ref]) -> None:
        self.schedule, self.arguments = schedule, arguments
        self._interpreter = Interpreter(schedule)
        returned = set(schedule.results)

        def phase_of(step: Step) -> int:
            return step.phase | step.is_constant

        own = [s for s in schedule.steps if not (s.is_constant and returned.isdisjoint(s.outputs))]
        groups = itertools.groupby(sorted(own, key=phase_of), phase_of)
        phases = [(phase, list(steps)) for phase, steps in groups]
        self._stages: list[_Stage] = []
        later = set(returned)
        for number, steps in reversed(phases):
            phase = _Phase(self._interpreter, steps, later)
            self._stages.append(_Stage(phase, steps, is_compiled=number % 2 == 1))
            later.update(phase.takes)
        self._stages.reverse()
        # Most models are one compiled stage, which gets the caller's arrays without a copy.
        self._whole = None
        if len(self._stages) == 1 and returned == set(self._stages[0].gives):
            stage, sources = self._stages[0], map(schedule.source, returned)
            is_slower = stage.is_brief and schedule.is_nested
            if stage.compiled and not is_slower and not any(s.may_be_dead for s in sources):
                positions = {ref: position for position, ref in enumerate(arguments)}
                takes = [positions[ref] for ref in stage.takes]
                self._whole = stage.compiled, takes, list(map(stage.gives.index, schedule.results))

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
