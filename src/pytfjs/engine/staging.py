"""A trace as stages: regions that a backend compiles, and the host kernels between them."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator, MutableMapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pytfjs.core.backend import Backend, Data, Runner
from pytfjs.core.dtypes import HostArray
from pytfjs.core.graph import Graph, Node, Value, structure_of
from pytfjs.core.locks import Lock
from pytfjs.core.shapes import Spec
from pytfjs.engine.dispatch import adopted, execute
from pytfjs.engine.state import per_thread
from pytfjs.engine.tensor import Tensor, from_host
from pytfjs.engine.tracer import Supplier, Trace, constant_key, is_literal
from pytfjs.engine.variable import Variable, store_together

# The tensors of one call, by their values' numbers.
Frame: TypeAlias = dict[int, Tensor]
# The specs that each node with data-dependent shapes has given so far.
Shapes: TypeAlias = tuple[tuple[Spec, ...], ...]


class _Bound(NamedTuple):
    checked_at: int
    versions: list[int]
    runner: Runner


class Region:
    def __init__(self, graph: Graph, parameters: Sequence[Tensor], backend: Backend) -> None:
        self.inputs = [value.number for value in graph.inputs]
        self.outputs = [value.number for value in graph.outputs]
        self.specs = [value.spec for value in graph.outputs]
        self._backend, self._parameters = backend, parameters
        self._variables = [tensor for tensor in parameters if isinstance(tensor, Variable)]
        self._executable = backend.compile(graph)
        self.held_bytes = self._executable.held_bytes
        self._bound: _Bound | None = None
        self._lock = Lock()

    def runner(self) -> Runner:
        """The compiled region, prepared for the variables' present values."""
        bound = self._bound
        if bound is not None and bound.checked_at == Variable.latest_version:
            return bound.runner
        with self._lock:
            now, bound = Variable.latest_version, self._bound
            versions = [variable.version for variable in self._variables]
            if bound is not None and bound.versions == versions:
                runner = bound.runner
            else:
                self._bound = bound = None  # frees what was prepared before more is
                runner = self._executable.bind(self._parameter_data())
            self._bound = _Bound(now, versions, runner)
            return runner

    def _parameter_data(self) -> list[Data]:
        values = [p.value if isinstance(p, Variable) else p for p in self._parameters]
        return [adopted(value, self._backend) for value in values]

    def run(self, frame: Frame) -> None:
        inputs = [adopted(frame[number], self._backend) for number in self.inputs]
        runner = self.runner()
        with per_thread.state.timing():
            results = runner(*inputs)
        frame.update(zip(self.outputs, map(Tensor, self.specs, results), strict=True))
        if (times := per_thread.state.kernel_times) is not None:
            times += self._executable.time_kernels(self._parameter_data(), inputs)


class Staged:
    """`regions` holds those of the function's other traces, which this one may share."""

    def __init__(
        self, trace: Trace, backend: Backend, regions: MutableMapping[Hashable, Region]
    ) -> None:
        self.trace = trace
        self.shapes: Shapes = tuple(_specs(node) for node in trace.nodes if node in trace.observed)
        self._backend, self._regions = backend, regions
        self.stages = list(self._split())
        wanted = {value.number for value in [*trace.results, *trace.updates.values()]}
        for stage in self.stages:
            wanted.update(stage.inputs if isinstance(stage, Region) else _numbers(stage.inputs))
        self._constants = {v.number: t for v, t in trace.constants.items() if v.number in wanted}
        self._variables = {v.number: t for v, t in trace.variables.items() if v.number in wanted}

    def _split(self) -> Iterator[Region | Node]:
        trace = self.trace
        last_use = {value: i for i, node in enumerate(trace.nodes) for value in node.inputs}
        last_use |= dict.fromkeys([*trace.results, *trace.updates.values()], len(trace.nodes))
        end = 0
        for needs_host, group in itertools.groupby(trace.nodes, lambda node: node.needs_host):
            nodes = list(group)
            end += len(nodes)
            if needs_host:
                yield from nodes
            else:
                made = [value for node in nodes for value in node.outputs]
                yield self._region(nodes, [v for v in made if last_use.get(v, 0) >= end], set(made))

    def _region(self, nodes: list[Node], outputs: list[Value], made: set[Value]) -> Region:
        trace = self.trace
        inputs, parameters, literals = [], {}, {}
        for value in dict.fromkeys(v for node in nodes for v in node.inputs if v not in made):
            constant, variable = trace.constants.get(value), trace.variables.get(value)
            if constant is not None and is_literal(constant):
                literals[value] = np.asarray(constant)
            elif constant is not None:
                parameters[value] = constant
            # A lone number, such as a learning rate, may change often and is cheap to pass.
            elif variable is not None and variable not in trace.updates and variable.size > 1:
                parameters[value] = variable
            else:
                inputs.append(value)
        inputs.sort(key=lambda value: value.number)  # the order in which suppliers are asked
        graph = Graph(inputs, nodes, outputs, list(parameters), literals)
        sources = list(parameters.values())
        identities = (t.id if isinstance(t, Variable) else constant_key(t) for t in sources)
        key = (self._backend, structure_of(graph), *identities)
        region = self._regions.get(key)
        if region is None:
            region = self._regions[key] = Region(graph, sources, self._backend)
        return region

    def run(self, frame: Frame) -> Shapes | None:
        """Fill in what the frame lacks. Stops, giving the shapes, if one is not as traced."""
        frame.update(self._constants)
        for number, variable in self._variables.items():
            frame[number] = variable.value
        for value, supplier in self.trace.supplied.items():
            if value.number not in frame:
                frame[value.number] = from_host(supplier())
        seen = 0
        for stage in self.stages:
            if isinstance(stage, Region):
                if not all(number in frame for number in stage.outputs):
                    stage.run(frame)
                continue
            outputs = _numbers(stage.outputs)
            if outputs[0] not in frame:
                inputs = [frame[value.number] for value in stage.inputs]
                with per_thread.state.timing():
                    results = execute(stage.kernel, inputs, stage.attrs)
                frame.update(zip(outputs, results, strict=True))
            if stage in self.trace.observed:
                specs = tuple(frame[number].spec for number in outputs)
                if specs != self.shapes[seen]:
                    # Later numbers mean something else in the trace that takes over.
                    for number in [number for number in frame if number > outputs[-1]]:
                        del frame[number]
                    return (*self.shapes[:seen], specs)
                seen += 1
        return None


class Shortcut(NamedTuple):
    """A trace that is one region and nothing else, which is the usual case and needs no frame."""

    region: Region
    # For each of the region's inputs: an argument's position, a variable, or a supplier.
    sources: list[int | Variable | Supplier]
    # Positions among the region's outputs.
    results: list[int]
    updates: list[tuple[Variable, int]]

    def run(self, arguments: Sequence[Tensor | HostArray], backend: Backend) -> list[Tensor]:
        inputs, data_type = [], backend.data_type
        for source in self.sources:
            if type(source) is int:
                value: Any = arguments[source]
            else:
                value = source.value if isinstance(source, Variable) else source()  # type: ignore[operator]
            # The call only reads a NumPy argument and keeps nothing of it, so it needs no copy.
            data = value.storage if type(value) is Tensor else value
            if type(data) is not data_type:
                data = backend.adopt(data) if data is value else adopted(value, backend)
            inputs.append(data)
        outputs, specs = self.region.runner()(*inputs), self.region.specs
        if self.updates:
            store_together([(variable, outputs[position]) for variable, position in self.updates])
        return [Tensor(specs[position], outputs[position]) for position in self.results]


def shortcut_for(staged: Staged) -> Shortcut | None:
    trace = staged.trace
    region = staged.stages[0] if len(staged.stages) == 1 else None
    if not isinstance(region, Region):
        return None
    outputs = {number: position for position, number in enumerate(region.outputs)}
    if not outputs.keys() >= set(_numbers([*trace.results, *trace.updates.values()])):
        return None
    sources: dict[int, int | Variable | Supplier] = {}
    sources.update((value.number, position) for position, value in enumerate(trace.arguments))
    sources.update((value.number, variable) for value, variable in trace.variables.items())
    sources.update((value.number, supplier) for value, supplier in trace.supplied.items())
    # A supplier that nothing reads is still asked, so that random sequences do not depend on that.
    if not set(region.inputs) >= set(_numbers(list(trace.supplied))):
        return None
    return Shortcut(
        region,
        [sources[number] for number in region.inputs],
        [outputs[value.number] for value in trace.results],
        [(variable, outputs[value.number]) for variable, value in trace.updates.items()],
    )


def _numbers(values: Sequence[Value]) -> list[int]:
    return [value.number for value in values]


def _specs(node: Node) -> tuple[Spec, ...]:
    return tuple(value.spec for value in node.outputs)
