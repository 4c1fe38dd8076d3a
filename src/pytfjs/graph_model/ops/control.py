"""Branches, loops and calls. `frames` has made While nodes of TensorFlow 1's loops."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from pytfjs.core.errors import ModelError
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.counted_loops import CountedLoop
from pytfjs.graph_model.ops.plumbing import integers
from pytfjs.graph_model.registry import DEAD, Operation, Role, binder, check_inputs, graph_op
from pytfjs.graph_model.topology import Function, Node, origin_of
from pytfjs.io.bounds import limits

if TYPE_CHECKING:
    from pytfjs.graph_model.plan import Plan
    from pytfjs.graph_model.program import Program


@graph_op("Switch", role=Role.BRANCH, results=2)
def switch(data: Any, pred: bool) -> list[Any]:
    return [DEAD, data] if pred else [data, DEAD]


@graph_op("Merge", role=Role.BRANCH, results=2)
def merge(*values: Any) -> list[Any]:
    position = next(i for i, value in enumerate(values) if value is not DEAD)
    return [values[position], integers(position)]


class _Rounds(threading.local):
    """Loops and calls within others share one count, or nesting would multiply the limit."""

    def __init__(self) -> None:
        self.depth = self.count = 0

    @contextmanager
    def within(self, node: Node) -> Iterator[None]:
        if self.depth:
            self.add(node)
        else:
            self.count = 0
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1

    def add(self, node: Node, count: int = 1) -> None:
        self.count += count
        if self.count > limits.loop_iterations:
            limits.check("loop_iterations", self.count, f"the rounds of {node}")


_rounds = _Rounds()


class _Callee:
    """A function as one node calls it. Arguments that are weights are compiled in as such."""

    def __init__(
        self, node: Node, function: Function, weights: dict[int, Node], program: Program
    ) -> None:
        self._general = program.plan_call(node, function, {})
        named = {function.arguments[position].node: const for position, const in weights.items()}
        self.usual = program.plan_call(node, function, named)
        self._weights = {i: program.operation_of(const).function for i, const in weights.items()}
        self.steps = self.usual.schedule.steps

    def plan_for(self, arguments: Sequence[Any]) -> Plan:
        # `execute` may have been given other values for those Const nodes.
        is_usual = all(arguments[i] is read() for i, read in self._weights.items())
        return self.usual if is_usual else self._general


def _function(node: Node, attribute: str, arguments: int, program: Program) -> Function:
    function = program.function_of(node, attribute)
    if len(function.arguments) != arguments:
        taken = len(function.arguments)
        raise ModelError(f"{node} has {arguments} arguments for a {attribute} that takes {taken}")
    return function


def _operation(function: Any, results: int, *callees: _Callee) -> Operation:
    steps = [step for callee in callees for step in callee.steps]
    role = Role.DYNAMIC if any(step.is_varying for step in steps) else Role.HOST
    return Operation(function, role, results, has_effect=any(step.has_effect for step in steps))


def _holds(condition: Tensor) -> bool:
    """As in TensorFlow, a tensor of several values holds whatever they are."""
    return bool(condition) if condition.size == 1 else condition.size > 0


def _never_changes(test: Plan, body: Plan) -> bool:
    """Whether a loop's condition follows from values that each round passes on as they are."""
    steps = test.schedule.steps
    read = {*test.schedule.results, *(ref for step in steps for ref in step.inputs)}
    rounds = zip(test.arguments, body.arguments, body.schedule.results, strict=True)
    # Other ops may draw random numbers, or read what has changed in place.
    is_pure = all(step.operation.role is Role.LIGHT for step in steps)
    return is_pure and all(before == after for ref, before, after in rounds if ref in read)


@binder("While", "StatelessWhile")
def while_loop(node: Node, program: Program) -> Operation:
    count = len(node.inputs)
    cond, body = (_function(node, name, count, program) for name in ("cond", "body"))
    if (len(cond.results), len(body.results)) != (1, count):
        raise ModelError(f"{node} needs one result from its cond, and {count} from its body")
    unchanged = {
        position: const
        for position, const in program.constant_inputs(node).items()
        if origin_of(body.results[position], body.nodes) == body.arguments[position]
    }
    test, step = (_Callee(node, function, unchanged, program) for function in (cond, body))

    is_endless = _never_changes(test.usual, step.usual)
    counted = CountedLoop.recognize(test.usual, step.usual)

    def loop(*inputs: Any) -> Sequence[Any]:
        values: Sequence[Any] = inputs
        run_test, run_step = test.plan_for(values), step.plan_for(values)
        with _rounds.within(node):
            if counted and run_step is step.usual and (rounds := counted.rounds(values)):
                _rounds.add(node, rounds)
                if (results := counted.run(rounds, values)) is not None:
                    return results
                _rounds.add(node, -rounds)
            while _holds(run_test(values)[0]):
                if is_endless and run_step is step.usual:
                    raise ModelError(f"{node} never ends, since no round changes its condition")
                _rounds.add(node)
                values = run_step(values)
        return values

    return _operation(loop, count, step)


@binder("If", "StatelessIf")
def conditional(node: Node, program: Program) -> Operation:
    check_inputs(node, 1, None)
    names, count = ("else_branch", "then_branch"), len(node.inputs) - 1
    functions = [_function(node, name, count, program) for name in names]
    if len(functions[0].results) != len(functions[1].results):
        raise ModelError(f"{node} needs as many results from one branch as from the other")
    weights = {i - 1: const for i, const in program.constant_inputs(node).items() if i}
    branches = [_Callee(node, function, weights, program) for function in functions]

    def choose(condition: Tensor, *values: Any) -> Any:
        with _rounds.within(node):
            return branches[_holds(condition)].plan_for(values)(values)

    return _operation(choose, len(functions[0].results), *branches)


@binder("PartitionedCall", "StatefulPartitionedCall")
def call(node: Node, program: Program) -> Operation:
    function = _function(node, "f", len(node.inputs), program)
    callee = _Callee(node, function, program.constant_inputs(node), program)

    def run(*values: Any) -> Any:
        with _rounds.within(node):
            return callee.plan_for(values)(values)

    return _operation(run, len(function.results), callee)
