"""Runs a schedule: each compiled phase as one `jit`, and the others op by op."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from pytfjs.core.cache import BoundedCache
from pytfjs.core.errors import BackendError, ModelError, TracingError
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.jit import jit
from pytfjs.engine.state import per_thread
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.tracer import MAX_FOLDED_ELEMENTS
from pytfjs.graph_model.registry import DEAD, Role
from pytfjs.graph_model.schedule import CONTROL, Schedule, Step, with_constants
from pytfjs.graph_model.topology import Ref

# Tensors, lists and tables; DEAD on a branch not taken; None along a control edge.
Values: TypeAlias = dict[Ref, Any]

# So few ops on small tensors, such as a loop's counter, take less time than a compiled call.
_FEW_STEPS = 6
# Results of arithmetic on shapes that a plan keeps, for the steps that run op by op.
_MAX_REMEMBERED = 1024


@dataclass(frozen=True)
class _ByValue:
    """A tensor that `jit` takes as a constant, and traces again for if its values change."""

    key: tuple[Any, ...]
    tensor: Tensor = field(compare=False)


def _by_value(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value
    return _ByValue((value.spec, *np.asarray(value).reshape(-1).tolist()), value)


class _Stage:
    """The steps of one phase, as a function from `takes` to `gives`."""

    def __init__(self, plan: Plan, steps: list[Step], later: set[Ref], is_compiled: bool) -> None:
        self._plan, self._steps = plan, with_constants(plan.schedule, steps)
        made = {ref for step in self._steps for ref in step.outputs}
        read = dict.fromkeys(ref for step in self._steps for ref in step.inputs + step.after)
        self.takes = [ref for ref in read if ref not in made]
        self.gives = [ref for step in steps for ref in step.outputs if ref in later]
        self._weights: Values = {}
        self._steps = [step for step in self._steps if not self._preload(step)]
        self.compiled = jit(self._call) if is_compiled else None
        self._by_value = self._read_as_values() if is_compiled else []
        work = [step.operation.role for step in steps if not step.is_constant]
        self.is_brief = len(work) <= _FEW_STEPS and Role.HEAVY not in work

    def _preload(self, step: Step) -> bool:
        """Most nodes of a graph are weights, which need not be fetched at each call."""
        is_weight = step.is_known and not (step.inputs or step.after)
        if is_weight:
            self._plan.run_steps([step], self._weights)
        return is_weight

    def _read_as_values(self) -> list[int]:
        """The positions of the arguments that sizes and predicates are worked out from."""
        wanted: set[Ref] = set()
        for step in reversed(self._steps):
            if step.operation.role is not Role.MEASURE and not wanted.isdisjoint(step.outputs):
                wanted.update(step.inputs)
            wanted.update(step.inputs[position] for position in step.operation.readers)
        return [position for position, ref in enumerate(self.takes) if ref in wanted]

    def _call(self, *arguments: Any) -> list[Any]:
        given = (value.tensor if type(value) is _ByValue else value for value in arguments)
        values = self._weights.copy()
        values.update(zip(self.takes, given, strict=True))
        self._plan.run_steps(self._steps, values)
        return [values[ref] for ref in self.gives]

    def run(self, values: Values) -> None:
        arguments = [values[ref] for ref in self.takes]
        if self.compiled is None or (self.is_brief and all(map(_is_small, arguments))):
            results = self._call(*arguments)
        else:
            for position in self._by_value:
                arguments[position] = _by_value(arguments[position])
            results = self.compiled(*arguments)
        values.update(zip(self.gives, results, strict=True))


def _is_small(value: Any) -> bool:
    return not isinstance(value, Tensor) or value.size <= MAX_FOLDED_ELEMENTS


class Plan:
    """A function of a graph, ready to call."""

    def __init__(self, schedule: Schedule, arguments: Sequence[Ref]) -> None:
        self.schedule, self.arguments = schedule, arguments
        self._remembered: BoundedCache[tuple[Any, ...], Sequence[Any]]
        self._remembered = BoundedCache(_MAX_REMEMBERED)
        returned = set(schedule.results)

        def phase_of(step: Step) -> int:
            return step.phase | step.is_constant

        own = [s for s in schedule.steps if not (s.is_constant and returned.isdisjoint(s.outputs))]
        groups = itertools.groupby(sorted(own, key=phase_of), phase_of)
        phases = [(phase, list(steps)) for phase, steps in groups]
        self._stages: list[_Stage] = []
        later = set(returned)
        for phase, steps in reversed(phases):
            self._stages.append(_Stage(self, steps, later, is_compiled=phase % 2 == 1))
            later.update(self._stages[-1].takes)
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
            self.run_steps(self.schedule.steps, values)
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

    def run_steps(self, steps: Sequence[Step], values: Values) -> None:
        is_eager = per_thread.state.is_plain
        for step in steps:
            inputs = [values[ref] for ref in step.inputs]
            if step.may_be_dead and _is_dead(step, inputs, values):
                values.update(dict.fromkeys(step.outputs, DEAD))
                continue
            may_recall = is_eager and step.is_known and inputs and not step.may_be_dead
            results = self._recall(step, inputs) if may_recall else self._run(step, inputs)
            for ref in step.outputs:
                if ref.output >= len(results):
                    raise ModelError(f"{step.node} has no output {ref.output}")
                values[ref] = None if ref.output == CONTROL else results[ref.output]

    def _recall(self, step: Step, inputs: list[Any]) -> Sequence[Any]:
        """Arithmetic on shapes is half of the ops after a detector's network, and it repeats."""
        is_measure = step.operation.role is Role.MEASURE
        key = (step, *[getattr(x, "spec" if is_measure else "id", None) for x in inputs])
        results = self._remembered.get(key)
        if results is None:
            results = self._run(step, inputs)
            if all(map(_is_small, results)):
                self._remembered.remember(key, results)
        return results

    def _run(self, step: Step, inputs: list[Any]) -> Sequence[Any]:
        try:
            arguments = self._read(step, inputs) if step.operation.readers else inputs
            results = step.operation.function(*arguments)
        except (ModelError, BackendError, MemoryError):
            raise
        except Exception as error:
            raise _failure(step, inputs, error) from error
        return results if isinstance(results, (list, tuple)) else (results,)

    def _read(self, step: Step, inputs: list[Any]) -> list[Any]:
        arguments = inputs.copy()
        for position, read in step.operation.readers.items():
            if position in step.literals:
                arguments[position] = step.literals[position]
                continue
            tensor, source = inputs[position], self.schedule.source(step.inputs[position])
            tracer = per_thread.state.tracer
            if tracer is not None and source.is_known:
                tensor = tracer.concrete(tensor)  # it may come from too many values to fold
            arguments[position] = read(tensor)
            if source.is_known and source.is_constant and not source.may_be_dead:
                step.literals[position] = arguments[position]
        return arguments


def _is_dead(step: Step, inputs: list[Any], values: Values) -> bool:
    if step.node.op == "Merge":
        return all(value is DEAD for value in inputs)
    return any(value is DEAD for value in [*inputs, *(values[ref] for ref in step.after)])


def _failure(step: Step, inputs: list[Any], error: Exception) -> Exception:
    if isinstance(error, TracingError):
        return TracingError(
            f"{step.node} needs values that are computed from the model's inputs, so this model "
            "cannot run within `jit`; called directly, it compiles all that can be"
        )
    given = ", ".join(str(getattr(value, "spec", type(value).__name__)) for value in inputs)
    return ModelError(f"{step.node} cannot run on ({given}): {error}")
