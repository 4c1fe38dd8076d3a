"""What a model's graphs share: weights, library functions and tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pytfjs.graph_model.ops  # noqa: F401  (registers the ops)
from pytfjs.core.errors import ModelError
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.attributes import FunctionName
from pytfjs.graph_model.frames import replace_frames
from pytfjs.graph_model.plan import Plan
from pytfjs.graph_model.registry import BUILT_IN, REGISTERED, Operation
from pytfjs.graph_model.schedule import Schedule
from pytfjs.graph_model.topology import (
    Function,
    Node,
    Nodes,
    origin_of,
    parse_function,
    parse_nodes,
    reading,
)
from pytfjs.io.bounds import limits


class Program:
    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        self.weights = weights
        self.tables: dict[str, Any] = {}
        self._definitions: dict[str, Any] = {}
        self._functions: dict[str, Function] = {}
        self._graph_of: dict[Node, Nodes] = {}
        self._operations: dict[Node, Operation] = {}
        self._called: dict[tuple[Function, tuple[tuple[str, Node], ...]], Plan] = {}
        self._callers: list[Function] = []

    def add_graph(self, graph: Mapping[str, Any]) -> tuple[Nodes, list[str]]:
        """Read a GraphDef and the functions that it calls. Also gives the nodes that none reads."""
        with reading(lambda: "the function library"):
            for definition in (graph.get("library") or {}).get("function") or ():
                self._definitions[definition["signature"]["name"]] = definition
        nodes = parse_nodes(graph.get("node"))
        read = {source for node in nodes.values() for source in node.sources()}
        unread = [name for name in nodes if name not in read]
        looped = self._add(nodes)
        pending = list(_calls(nodes.values()))
        while pending:
            node, name = pending.pop()
            if name not in self._definitions:
                raise ModelError(f"{node} calls the function {name!r}, which the library lacks")
            if name not in self._functions:
                pending += _calls(self._add_function(name).nodes.values())
        return nodes, [name for name in unread if name not in looped]

    def _add_function(self, name: str) -> Function:
        with reading(lambda: f"function {name!r}"):
            function = self._functions[name] = parse_function(self._definitions[name])
        self._add(function.nodes)
        return function

    def _add(self, nodes: Nodes) -> set[str]:
        limits.check("nodes", len(self._graph_of) + len(nodes), "the number of nodes")
        looped = replace_frames(nodes)
        self._graph_of.update(dict.fromkeys(nodes.values(), nodes))
        return looped

    def unknown_ops(self) -> list[str]:
        return sorted({node.op for node in self._graph_of} - BUILT_IN.keys() - REGISTERED.keys())

    def check_ops(self) -> None:
        """Prepare every node, so that a fault shows now and not at some later call."""
        if unknown := self.unknown_ops():
            raise ModelError(
                f"unknown op(s) {', '.join(map(repr, unknown))}; "
                "define each with tf.register_op(name, function) before loading the model"
            )
        for node, nodes in self._graph_of.items():
            self.operation_of(node)
            for ref in node.inputs:
                count = self.operation_of(nodes[ref.node]).results
                if count is not None and ref.output >= count:
                    raise ModelError(f"{nodes[ref.node]} has no output {ref.output} for {node}")

    def operation_of(self, node: Node) -> Operation:
        operation = self._operations.get(node)
        if operation is None:
            bind = REGISTERED.get(node.op) or BUILT_IN[node.op]
            with reading(lambda: str(node)):
                operation = self._operations[node] = bind(node, self)
        return operation

    def function_of(self, node: Node, attribute: str) -> Function:
        value = node.attrs.get(attribute)
        if isinstance(value, FunctionName):
            return self._functions[value.name]
        if not isinstance(value, Function):
            raise ModelError(f"{node} needs a function as its attribute {attribute!r}")
        return value

    def constant_inputs(self, node: Node) -> dict[int, Node]:
        """By position, the Const nodes that a node's inputs come from."""
        return {i: origin for i, origin in enumerate(self.origins(node)) if origin.op == "Const"}

    def origins(self, node: Node) -> list[Node]:
        nodes = self._graph_of[node]
        return [nodes[origin_of(ref, nodes).node] for ref in node.inputs]

    def plan(self, function: Function, fixed: Mapping[str, Operation]) -> Plan:
        schedule = Schedule(function, self.operation_of, fixed, is_nested=False)
        return Plan(schedule, function.arguments)

    def plan_call(self, caller: Node, function: Function, constants: Mapping[str, Node]) -> Plan:
        """Plan a function for a node. `constants` are the Const nodes that some arguments are."""
        key = (function, tuple(constants.items()))
        if function in self._callers:
            raise ModelError(f"{caller} makes a function call itself, which is not supported")
        if key not in self._called:
            self._callers.append(function)
            try:
                limits.check("nesting", len(self._callers), "the depth of loops and calls")
                fixed = {name: self.operation_of(node) for name, node in constants.items()}
                schedule = Schedule(function, self.operation_of, fixed, is_nested=True)
                self._called[key] = Plan(schedule, function.arguments)
            finally:
                self._callers.pop()
        return self._called[key]


def _calls(nodes: Iterable[Node]) -> Iterator[tuple[Node, str]]:
    for node in nodes:
        for value in node.attrs.values():
            if isinstance(value, FunctionName):
                yield node, value.name
