"""Tracing: kernels are recorded as a graph instead of being run."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from pytfjs.core.dtypes import HOST_DTYPES, HostArray
from pytfjs.core.graph import Graph, Node, Value, live_nodes
from pytfjs.core.registry import Attrs, Kernel, attrs_key
from pytfjs.core.shapes import Spec
from pytfjs.engine.dispatch import dispatch, execute, infer
from pytfjs.engine.state import per_thread
from pytfjs.engine.tensor import Tensor, data_of, from_host

if TYPE_CHECKING:
    from pytfjs.engine.variable import Variable

Supplier: TypeAlias = Callable[[], HostArray]

# Work on constants up to this size is done at once, so shape arithmetic never reaches a graph.
# Larger work is recorded, and a backend prepares it or fuses it into what reads it.
MAX_FOLDED_ELEMENTS = 2048


@dataclass(eq=False)
class Trace:
    """What a function does for one kind of arguments."""

    arguments: list[Value]
    nodes: list[Node]
    results: list[Value]
    constants: dict[Value, Tensor]
    # The value that each variable has when a call starts, and those that it has afterwards.
    variables: dict[Value, Variable]
    updates: dict[Variable, Value]
    # Inputs that are drawn anew for each call, such as random keys.
    supplied: dict[Value, Supplier]
    # Nodes whose results' shapes were observed. The trace holds only while they come out the same.
    observed: set[Node]
    # The ids of the existing tensors that it used, folded or not.
    touched: set[int]
    has_custom_gradient: bool
    has_new_variable: bool


class Tracer:
    def __init__(self) -> None:
        self.has_custom_gradient = False
        self.has_new_variable = False
        self._arguments: list[Value] = []
        self._nodes: list[Node] = []
        self._values: set[Value] = set()
        self._applied: dict[Hashable, tuple[Value, ...]] = {}
        self._constants: dict[Value, Tensor] = {}
        self._constant_values: dict[Hashable, Value] = {}
        self._variables: dict[Value, Variable] = {}
        self._current: dict[Variable, Tensor] = {}
        self._updates: dict[Variable, Value] = {}
        self._supplied: dict[Value, Supplier] = {}
        self._observed: set[Node] = set()
        self.touched: set[int] = set()
        # The values in the call that is being traced, as far as they were given or needed.
        self.actual: dict[Value, Tensor] = {}

    def new_value(self, spec: Spec) -> Value:
        value = Value(spec, len(self._values))
        self._values.add(value)
        return value

    def _input(self, actual: Tensor) -> Tensor:
        value = self.new_value(actual.spec)
        self.actual[value] = actual
        return Tensor(actual.spec, value)

    def argument(self, actual: Tensor) -> Tensor:
        traced = self._input(actual)
        self._arguments.append(traced.storage)
        return traced

    def supply(self, supplier: Supplier) -> Tensor:
        traced = self._input(from_host(supplier()))
        self._supplied[traced.storage] = supplier
        return traced

    def read(self, variable: Variable) -> Tensor:
        if variable not in self._current:
            traced = self._current[variable] = self._input(variable.value)
            self._variables[traced.storage] = variable
        return self._current[variable]

    def write(self, variable: Variable, tensor: Tensor) -> None:
        value = self._updates[variable] = self.value_of(tensor)
        self._current[variable] = Tensor(tensor.spec, value)

    def create(self, variable: Variable, first: Tensor) -> None:
        """As in Python, a variable that the function makes starts afresh at each call."""
        self.has_new_variable = True
        self.write(variable, first)

    def value_of(self, tensor: Tensor) -> Value:
        if tensor.is_traced and tensor.storage in self._values:
            value: Value = tensor.storage
            return value
        self.touched.add(tensor.id)
        key = constant_key(tensor)
        if key not in self._constant_values:
            value = self._constant_values[key] = self.new_value(tensor.spec)
            # A tensor of its own is safe from the caller's `dispose`.
            self._constants[value] = self.actual[value] = Tensor(tensor.spec, tensor.storage)
        return self._constant_values[key]

    def is_known(self, tensor: Tensor) -> bool:
        """Whether its values may be used now, since they are the same in every call."""
        return not tensor.is_traced

    def apply(self, kernel: Kernel, inputs: Sequence[Tensor], attrs: Attrs) -> list[Tensor]:
        given = tuple([tensor.spec for tensor in inputs])
        specs = infer(kernel, given, attrs)
        if all(map(self.is_known, inputs)) and is_folded(kernel, [*given, *(specs or ())]):
            self.touched.update(tensor.id for tensor in inputs)
            return execute(kernel, inputs, attrs)
        values = tuple([self.value_of(tensor) for tensor in inputs])
        key = (kernel, values, attrs_key(attrs))
        outputs = values if kernel.name == "Identity" else self._applied.get(key)
        if outputs is None:
            results = execute(kernel, [*map(self.concrete, inputs)], attrs) if specs is None else []
            specs = tuple(result.spec for result in results) if specs is None else specs
            outputs = self._applied[key] = tuple(map(self.new_value, specs))
            self._nodes.append(Node(kernel, values, attrs, outputs))
            if results:
                self.actual.update(zip(outputs, results, strict=True))
                self._observed.add(self._nodes[-1])
        return [Tensor(value.spec, value) for value in outputs]

    def concrete(self, tensor: Tensor) -> Tensor:
        """A tensor's values in the call that is being traced. Later calls may have others."""
        if not tensor.is_traced:
            return tensor
        wanted = self.value_of(tensor)
        pending = [node for node in self._nodes if node.outputs[0] not in self.actual]
        for node in live_nodes(pending, [wanted]):
            results = execute(node.kernel, [self.actual[v] for v in node.inputs], node.attrs)
            self.actual.update(zip(node.outputs, results, strict=True))
        return self.actual[wanted]

    def finish(self, results: Sequence[Tensor]) -> Trace:
        values = [self.value_of(tensor) for tensor in results]
        # Python may have used an observed shape, so that node runs even if nothing reads it.
        shaped = [node.outputs[0] for node in self._observed]
        return Trace(
            self._arguments,
            live_nodes(self._nodes, [*values, *self._updates.values(), *shaped]),
            values,
            self._constants,
            self._variables,
            self._updates,
            self._supplied,
            self._observed,
            self.touched,
            self.has_custom_gradient,
            self.has_new_variable,
        )


def is_folded(kernel: Kernel, specs: Sequence[Spec]) -> bool:
    """Whether a call on constants, with these inputs and results, is made while tracing."""
    return kernel.needs_host(specs) or all(spec.size <= MAX_FOLDED_ELEMENTS for spec in specs)


def constant_key(tensor: Tensor) -> Hashable:
    """Equal for constants that are known to be equal. It holds only while the data is alive."""
    data = data_of(tensor)
    if tensor.size <= 16 and tensor.dtype not in HOST_DTYPES:
        return tensor.spec, np.asarray(tensor).tobytes()
    return tensor.spec, id(data)


def is_literal(constant: Tensor) -> bool:
    return constant.size == 1 and constant.dtype not in HOST_DTYPES


def supplied(supplier: Supplier) -> Tensor:
    """A tensor of what `supplier` gives. A compiled function asks it again at each call."""
    tracer = per_thread.state.tracer
    return from_host(supplier()) if tracer is None else tracer.supply(supplier)


def replay(nodes: Sequence[Node], tensors: dict[Value, Tensor]) -> Mapping[Value, Tensor]:
    """Call the nodes' kernels as ops would, so that tapes and tracers see them."""
    for node in nodes:
        results = dispatch(node.kernel, [tensors[value] for value in node.inputs], node.attrs)
        tensors.update(zip(node.outputs, results, strict=True))
    return tensors


def replay_graph(graph: Graph, arguments: Sequence[Tensor]) -> list[Tensor]:
    tensors = dict(zip([*graph.inputs, *graph.parameters], arguments, strict=True))
    tensors.update({value: from_host(literal) for value, literal in graph.literals.items()})
    computed = replay(graph.nodes, tensors)
    return [computed[value] for value in graph.outputs]
