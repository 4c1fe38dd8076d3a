"""Compiles a graph as runs of nodes that go to TensorFlow and to the cpu backend in turn."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from pytfjs.backends import find_backend
from pytfjs.backends.tensorflow.running import NativeExecutable, on_host
from pytfjs.backends.tensorflow.script import Script, Symbol
from pytfjs.backends.tensorflow.translation import translate
from pytfjs.core.backend import Data, Executable, Runner, to_host
from pytfjs.core.graph import Graph, Node
from pytfjs.kernels.tensorflow_ops_fields import NoTensorFlowOp


def compile_graph(graph: Graph) -> Executable:
    runs = [(key, list(nodes)) for key, nodes in itertools.groupby(graph.nodes, _is_native)]
    if len(runs) == 1 and runs[0][0]:
        return NativeExecutable(graph)
    parts = _parts(graph, [nodes for _, nodes in runs])
    return _Sequence(graph, [(part, native) for part, (native, _) in zip(parts, runs, strict=True)])


def _is_native(node: Node) -> bool:
    inputs, outputs = [Symbol(v.spec) for v in node.inputs], [v.spec for v in node.outputs]
    try:
        translate(Script(), node.kernel, inputs, node.attrs, outputs)
    except NoTensorFlowOp:
        return False
    return True


def _parts(graph: Graph, runs: Sequence[Sequence[Node]]) -> Iterator[Graph]:
    last_use = {v: place for place, nodes in enumerate(runs) for n in nodes for v in n.inputs}
    last_use |= dict.fromkeys(graph.outputs, len(runs))
    parameters = set(graph.parameters)
    for place, nodes in enumerate(runs):
        made = dict.fromkeys(v for node in nodes for v in node.outputs)
        read = dict.fromkeys(v for node in nodes for v in node.inputs if v not in made)
        yield Graph(
            inputs=[v for v in read if v not in parameters and v not in graph.literals],
            nodes=nodes,
            outputs=[v for v in made if last_use.get(v, place) > place],
            parameters=[v for v in read if v in parameters],
            literals={v: graph.literals[v] for v in read if v in graph.literals},
        )


class _CpuExecutable(Executable):
    def __init__(self, graph: Graph) -> None:
        self._inner = find_backend("cpu").compile(graph)
        self.held_bytes = self._inner.held_bytes

    def bind(self, parameters: Sequence[Data]) -> Runner:
        return on_host(self._inner.bind([*map(to_host, parameters)]))


class _Sequence(Executable):
    def __init__(self, graph: Graph, parts: Sequence[tuple[Graph, bool]]) -> None:
        self._graph, self._parts = graph, [part for part, _ in parts]
        self._executables = [
            NativeExecutable(part) if is_native else _CpuExecutable(part)
            for part, is_native in parts
        ]
        self.held_bytes = sum(executable.held_bytes for executable in self._executables)
        self._last_reader = {value: part for part in self._parts for value in part.inputs}
        self._last_reader |= dict.fromkeys(graph.outputs, graph)

    def bind(self, parameters: Sequence[Data]) -> Runner:
        graph = self._graph
        known = {**graph.literals, **dict(zip(graph.parameters, parameters, strict=True))}
        runners = [
            (part, executable.bind([known[value] for value in part.parameters]))
            for part, executable in zip(self._parts, self._executables, strict=True)
        ]

        def run(*inputs: Data) -> list[Data]:
            frame = dict(zip(graph.inputs, inputs, strict=True))
            for part, runner in runners:
                results = runner(*[frame[value] for value in part.inputs])
                frame.update(zip(part.outputs, results, strict=True))
                for value in part.inputs:
                    if self._last_reader[value] is part:
                        del frame[value]
            return [frame[value] if value in frame else known[value] for value in graph.outputs]

        return run
