"""Chooses the nodes that a call needs, and sorts them into compiled and eager phases.

Phases alternate. An odd one is traced and compiled as a whole, so it holds only nodes whose
results' shapes follow from its inputs' shapes. The rest runs op by op in the even ones: loops,
lists, nodes that take a computed value as a size or a predicate, and the light work that follows
them, whose shapes may differ at each call. That keeps a detector's network in one compiled
function, whatever number of boxes it finds.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytfjs.graph_model.dilation import fold_dilation
from pytfjs.graph_model.registry import Operation, Role
from pytfjs.graph_model.topology import Function, Node, Ref, in_order

# The result that a control edge reads. It tells only whether the node ran.
CONTROL = -1

_FORWARDING = (Role.FORWARD, Role.BRANCH)
_IN_PYTHON = (Role.HOST, Role.DYNAMIC)


def is_compiled(phase: int) -> bool:
    return phase % 2 == 1


def first_compiled(phase: int) -> int:
    """This phase if it is a compiled one, or else the next."""
    return phase if is_compiled(phase) else phase + 1


@dataclass(eq=False, slots=True)
class Step:
    node: Node
    operation: Operation
    inputs: list[Ref]
    after: list[Ref]
    # The results that something reads.
    outputs: dict[Ref, None] = field(default_factory=dict)
    # By position, the inputs that it reads as Python values and that are the same in every call.
    literals: dict[int, Any] = field(default_factory=dict)
    phase: int = 0
    may_be_dead: bool = False
    has_effect: bool = False
    # It depends on weights alone. Each phase that reads it works it out again, for free.
    is_constant: bool = False
    # It depends on weights and shapes alone, so tracing knows its values.
    is_known: bool = False
    # Its values come from a network or a loop. Others are like settings, which seldom change.
    is_found: bool = False
    # Its shapes may depend on such values, and so differ at each call.
    is_varying: bool = False
    # It may give a list or a table, which cannot enter a compiled function.
    is_opaque: bool = False


class Schedule:
    """`steps` leads from a function's arguments to `results`, each step after those it reads.

    `fixed` gives the operations that stand in for some arguments. `is_nested` tells that the
    others may be lists or tables.
    """

    def __init__(
        self,
        function: Function,
        operation_of: Callable[[Node], Operation],
        fixed: Mapping[str, Operation],
        is_nested: bool,
    ) -> None:
        self._nodes, self._fixed = function.nodes, fixed
        self._fed = {ref for ref in function.arguments if ref.node not in fixed}
        self._fed_nodes = {ref.node for ref in function.arguments}
        self.is_nested = is_nested
        self._argument = Step(Node("", ""), Operation(tuple), [], [])
        self._argument.is_opaque = self._argument.is_found = is_nested
        self._steps: dict[str, Step] = {}
        self._aliases: dict[Ref, Ref] = {}
        # The varying values that each compiled phase takes anyway.
        self._taken: set[tuple[int, Ref]] = set()
        roots = [ref.node for ref in function.results if ref not in self._fed]
        names = in_order(roots, lambda name: self._visit(name, operation_of))
        order = [self._steps[name] for name in names]
        for step in order:
            self._simplify(step)
        self.results = [self._aliases.get(ref, ref) for ref in function.results]
        self.steps = self._needed(order)
        for step in self.steps:
            self._classify(step)
            self._place(step)

    def source(self, ref: Ref) -> Step:
        return self._argument if ref in self._fed else self._steps[ref.node]

    def _visit(self, name: str, operation_of: Callable[[Node], Operation]) -> list[str]:
        node = self._nodes[name]
        if name in self._fixed:
            step = Step(node, self._fixed[name], [], [])
        else:
            node, operation = fold_dilation(node, self._nodes, self._fed_nodes, operation_of)
            after = [Ref(other, CONTROL) for other in node.after if other not in self._fed_nodes]
            step = Step(node, operation, list(node.inputs), after)
        self._steps[name] = step
        return [ref.node for ref in step.inputs + step.after if ref not in self._fed]

    def _simplify(self, step: Step) -> None:
        """Drop the control edges that change nothing, and bypass a node that only forwards."""
        if step.after:
            before = ((ref, self.source(ref)) for ref in step.after)
            step.after = [ref for ref, other in before if other.may_be_dead or other.has_effect]
        step.inputs = [self._aliases.get(ref, ref) for ref in step.inputs]
        step.may_be_dead = step.operation.role is Role.BRANCH
        step.has_effect = step.operation.has_effect
        for ref in step.inputs + step.after:
            source = self.source(ref)
            step.may_be_dead |= source.may_be_dead
            step.has_effect |= source.has_effect
        if step.operation.role is Role.FORWARD and not step.after:
            for output, ref in enumerate(step.inputs):
                if Ref(step.node.name, output) not in self._fed:
                    self._aliases[Ref(step.node.name, output)] = ref

    def _needed(self, order: Sequence[Step]) -> list[Step]:
        for ref in self.results:
            self.source(ref).outputs[ref] = None
        for step in reversed(order):
            if step.outputs:
                for ref in step.inputs + step.after:
                    self.source(ref).outputs[ref] = None
        return [step for step in order if step.outputs]

    def _classify(self, step: Step) -> None:
        role = step.operation.role
        sources = [self.source(ref) for ref in step.inputs]
        step.is_opaque = role in _IN_PYTHON or (
            role in _FORWARDING and any(source.is_opaque for source in sources)
        )
        is_pure = not (step.is_opaque or role is Role.RANDOM)
        step.is_constant = is_pure and all(source.is_constant for source in sources)
        step.is_known = (is_pure and role is not Role.VARIABLE) and (
            role is Role.MEASURE or all(source.is_known for source in sources)
        )
        step.is_found = not step.is_known and (
            role not in (Role.LIGHT, *_FORWARDING) or any(source.is_found for source in sources)
        )

    def _place(self, step: Step) -> None:
        role = step.operation.role
        step.phase = max([self.source(ref).phase for ref in step.inputs + step.after], default=0)
        if step.is_constant:
            return
        compiled = first_compiled(step.phase)
        read = [self.source(step.inputs[position]) for position in step.operation.readers]
        varying = [ref for ref in step.inputs if self.source(ref).is_varying]
        # What lists and branches read by value are indices and predicates, which are no sizes.
        starts_varying = role is Role.DYNAMIC or (
            role not in (Role.HOST, Role.BRANCH) and any(source.is_found for source in read)
        )
        step.is_varying = starts_varying or (
            role is not Role.HEAVY and any((compiled, ref) not in self._taken for ref in varying)
        )
        if step.is_varying or step.is_opaque or not all(source.is_known for source in read):
            step.phase += is_compiled(step.phase)
        else:
            step.phase = compiled
            self._taken.update((compiled, ref) for ref in varying)


def with_constants(schedule: Schedule, steps: Collection[Step]) -> list[Step]:
    """The steps of one phase, after the constant steps that they read."""
    chosen = {step.node.name: step for step in steps}

    def sources(name: str) -> list[str]:
        found = []
        for ref in chosen[name].inputs + chosen[name].after:
            source = schedule.source(ref)
            if source.is_constant or chosen.get(ref.node) is source:
                chosen[ref.node] = source
                found.append(ref.node)
        return found

    return [chosen[name] for name in in_order(list(chosen), sources)]
