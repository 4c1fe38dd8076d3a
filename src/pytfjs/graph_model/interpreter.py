"""Runs a schedule's steps one by one: eagerly, or into the trace of a compiled phase."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from pytfjs.core.cache import BoundedCache
from pytfjs.core.errors import BackendError, ModelError, TracingError
from pytfjs.engine.state import per_thread
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.tracer import MAX_FOLDED_ELEMENTS
from pytfjs.graph_model.registry import DEAD, Role
from pytfjs.graph_model.schedule import CONTROL, Schedule, Step
from pytfjs.graph_model.topology import Ref

# Tensors, lists and tables; DEAD on a branch not taken; None along a control edge.
Values: TypeAlias = dict[Ref, Any]

_MAX_REMEMBERED = 1024


def is_small(value: Any) -> bool:
    return not isinstance(value, Tensor) or value.size <= MAX_FOLDED_ELEMENTS


class Interpreter:
    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule
        self._remembered: BoundedCache[Any, Sequence[Any]] = BoundedCache(_MAX_REMEMBERED)

    def run(self, steps: Sequence[Step], values: Values) -> None:
        """Add the steps' results to `values`."""
        is_eager = per_thread.state.is_plain
        for step in steps:
            inputs = [values[ref] for ref in step.inputs]
            if step.may_be_dead and _is_dead(step, inputs, values):
                values.update(dict.fromkeys(step.outputs, DEAD))
                continue
            may_recall = is_eager and step.is_known and inputs and not step.may_be_dead
            results = self._recall(step, inputs) if may_recall else self._apply(step, inputs)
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
            results = self._apply(step, inputs)
            if all(map(is_small, results)):
                self._remembered.remember(key, results)
        return results

    def _apply(self, step: Step, inputs: list[Any]) -> Sequence[Any]:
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
