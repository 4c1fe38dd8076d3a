"""Runs a script: op by op for an eager call, and as one function for a compiled graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from pytfjs.backends import find_backend
from pytfjs.backends.tensorflow.definitions import definition_of
from pytfjs.backends.tensorflow.eager import Operation
from pytfjs.backends.tensorflow.fusion import constant_symbols, fuse
from pytfjs.backends.tensorflow.graphs import Function, NativeGraph
from pytfjs.backends.tensorflow.handles import Handle
from pytfjs.backends.tensorflow.library import Refusal
from pytfjs.backends.tensorflow.script import Script, Step, Symbol
from pytfjs.backends.tensorflow.translation import translate
from pytfjs.core.backend import Data, Executable, Runner, to_host
from pytfjs.core.dtypes import item_size
from pytfjs.core.graph import Graph
from pytfjs.core.locks import Lock
from pytfjs.core.registry import Attrs, Kernel
from pytfjs.core.shapes import Spec

# Calling a function costs as much as calling about this many ops.
_FEWEST_IN_FUNCTION = 6


def as_handle(data: Data) -> Handle:
    return data if type(data) is Handle else Handle.of(to_host(data))


def on_host(run: Runner) -> Runner:
    """A runner of the cpu backend's, which reads TensorFlow's tensors without copying them."""
    return lambda *inputs: run(*map(to_host, inputs))


class _Ready(NamedTuple):
    operation: Operation
    inputs: Sequence[Symbol]
    outputs: Sequence[Symbol]


def _ready(step: Step) -> _Ready:
    definition = definition_of(step.op)
    attrs, groups = definition.encode(step.attrs), definition.groups(len(step.inputs))
    return _Ready(Operation(step.op, attrs, groups, len(step.outputs)), step.inputs, step.outputs)


def _run(steps: Sequence[_Ready], frame: dict[Symbol, Handle]) -> None:
    for operation, inputs, outputs in steps:
        frame.update(zip(outputs, operation(*[frame[x] for x in inputs]), strict=True))


def _runner(
    steps: Sequence[_Ready],
    known: Mapping[Symbol, Handle],
    inputs: Sequence[Symbol],
    outputs: Sequence[Symbol],
) -> Runner:
    if len(steps) == 1 and steps[0].outputs == outputs and steps[0].inputs[: len(inputs)] == inputs:
        operation, rest = steps[0].operation, [known.get(x) for x in steps[0].inputs[len(inputs) :]]
        if all(rest):
            call: Runner = operation.__call__
            return (lambda *handles: call(*handles, *rest)) if rest else call

    def run(*handles: Handle) -> list[Handle]:
        frame = {**known, **dict(zip(inputs, handles, strict=True))}
        _run(steps, frame)
        return [frame[x] for x in outputs]

    return run


def _or_else(run: Runner, make_other: Callable[[], Runner]) -> Runner:
    """If a guard fails or TensorFlow refuses a call, cpu gives the result or the usual error."""
    other = cache(make_other)

    def run_either(*inputs: Data) -> Sequence[Data]:
        try:
            return run(*inputs)
        except Refusal:
            pass
        return other()(*inputs)

    return run_either


def _constants(script: Script) -> dict[Symbol, Handle]:
    return {symbol: Handle.of(array) for symbol, array in script.constants.items()}


def cpu_runner(
    kernel: Kernel, inputs: Sequence[Spec], attrs: Attrs, outputs: Sequence[Spec] | None
) -> Runner:
    return on_host(find_backend("cpu").prepare_kernel(kernel, inputs, attrs, outputs))


def native_runner(
    kernel: Kernel, inputs: Sequence[Spec], attrs: Attrs, outputs: Sequence[Spec] | None
) -> Runner:
    """It takes handles. Raises NoTensorFlowOp if TensorFlow cannot run this call."""
    script, arguments = Script(), [Symbol(spec) for spec in inputs]
    results = translate(script, kernel, arguments, attrs, outputs)
    fuse(script, results)
    run = _runner([*map(_ready, script.steps)], _constants(script), arguments, results)
    return _or_else(run, partial(cpu_runner, kernel, inputs, attrs, outputs))


class NativeExecutable(Executable):
    """A graph all of whose nodes TensorFlow runs."""

    def __init__(self, graph: Graph) -> None:
        self._script = script = Script()
        symbols = {value: Symbol(value.spec) for value in [*graph.inputs, *graph.parameters]}
        symbols.update((value, script.symbol(array)) for value, array in graph.literals.items())
        for node in graph.nodes:
            inputs, specs = [symbols[v] for v in node.inputs], [v.spec for v in node.outputs]
            results = translate(script, node.kernel, inputs, node.attrs, specs)
            symbols.update(zip(node.outputs, results, strict=True))
        self._inputs, self._parameters, self._outputs = (
            [symbols[value] for value in values]
            for values in (graph.inputs, graph.parameters, graph.outputs)
        )
        fuse(script, self._outputs, self._parameters)
        self._constants = constant_symbols(script, self._parameters)
        self._preparation = [_ready(s) for s in script.steps if s.outputs[0] in self._constants]
        self._calls: list[_Ready] | None = None
        self._lock = Lock()
        self._on_cpu = cache(partial(find_backend("cpu").compile, graph))
        # An estimate: weights are copied once as scales are folded into them.
        self.held_bytes = sum(v.spec.size * item_size(v.spec.dtype) for v in graph.parameters)

    def bind(self, parameters: Sequence[Data]) -> Runner:
        def on_cpu() -> Runner:
            return on_host(self._on_cpu().bind([*map(to_host, parameters)]))

        frame = _constants(self._script)
        frame.update(zip(self._parameters, map(as_handle, parameters), strict=True))
        try:
            _run(self._preparation, frame)
            with self._lock:
                if self._calls is None:
                    self._calls = self._as_function(frame)
        except Refusal:
            return on_cpu()
        needed = {*self._outputs, *(x for call in self._calls for x in call.inputs)}
        known = {symbol: handle for symbol, handle in frame.items() if symbol in needed}
        native = _runner(self._calls, known, self._inputs, self._outputs)

        def run(*inputs: Any) -> Sequence[Data]:
            return native(*map(as_handle, inputs))

        return _or_else(run, on_cpu)

    def _as_function(self, constants: Mapping[Symbol, Handle]) -> list[_Ready]:
        """Constants are its arguments too, so that it serves for any values of the parameters."""
        steps = [step for step in self._script.steps if step.outputs[0] not in constants]
        if len(steps) < _FEWEST_IN_FUNCTION:
            return [*map(_ready, steps)]
        graph = NativeGraph()
        read = {x: constants[x] for step in steps for x in step.inputs if x in constants}
        arguments = {x: graph.placeholder(x.dtype, x.shape) for x in self._inputs}
        arguments |= {x: graph.placeholder(handle.type, handle.shape) for x, handle in read.items()}
        edges = dict(arguments)
        for operation, inputs, outputs in map(_ready, steps):
            sources = [edges[x] for x in inputs]
            made = graph.add(operation.name, operation.attrs, operation.groups, sources)
            edges.update(zip(outputs, made, strict=True))
        wanted = dict.fromkeys([*self._outputs, *self._script.guards])
        results = [x for x in wanted if x in edges and x not in arguments]
        function = Function(graph, list(arguments.values()), [edges[x] for x in results])
        return [_Ready(function, list(arguments), results)]
