"""Writes a traced function as the nodes and weights of a GraphDef."""

from __future__ import annotations

import itertools
import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pytfjs.core.dtypes import DTYPE_OF_NUMPY, NUMPY_DTYPES, DType, HostArray
from pytfjs.core.graph import Node, Value
from pytfjs.graph_model.attributes import (
    TYPE_NAMES,
    FunctionName,
    NodeDef,
    constant_node,
    encode_attribute,
    encode_shape,
)
from pytfjs.graph_model.export.free_sizes import FEW_ELEMENTS, FreeGraph, Size, SizeError, has_size
from pytfjs.graph_model.export.loops import (
    LOOP_END,
    LOOP_START,
    extract_function,
    function_definition,
)
from pytfjs.graph_model.export.spelling import as_tfjs_op
from pytfjs.kernels.tensorflow_ops_fields import Type


class _Loop(NamedTuple):
    name: str
    # The body's arguments: the number of the round, and the variables.
    step: str
    variables: list[str]
    # The edges that give the variables' first values, and the number of rounds.
    starts: list[str]
    steps: str


class GraphWriter:
    def __init__(self, graph: FreeGraph) -> None:
        self._graph = graph
        self.nodes: dict[str, NodeDef] = {}
        self.weights: dict[str, HostArray] = {}
        self.functions: list[dict[str, Any]] = []
        # By the value that is the number of the round.
        self._loops: dict[Value, _Loop] = {}
        self._read = {v for node in graph.first.nodes for v in node.inputs} | {*graph.first.outputs}
        self._names: dict[Value, str] = {}
        self._counter = itertools.count()
        self._shared: dict[Hashable, str] = {}

    def write(self, input_names: Sequence[str], output_names: Sequence[str]) -> dict[str, Any]:
        """Fill in the nodes and weights, and give the signature."""
        first = self._graph.first
        inputs, outputs = {}, {}
        for value, wanted in zip(first.inputs, input_names, strict=True):
            shape = {"shape": encode_shape(self._graph.shape_of(value))}
            name = self._add("Placeholder", [], {"dtype": Type(value.spec.dtype)}, wanted)
            self.nodes[name]["attr"]["shape"] = shape
            self._names[value], inputs[name] = name, self._entry(name, value)
        for position, twins in enumerate(self._graph.nodes()):
            if twins[0].kernel is LOOP_START:
                self._start_loop(twins[0], position)
            elif twins[0].kernel is LOOP_END:
                self._end_loop(twins[0], position)
            else:
                self._write_node(twins, position)
        for value, wanted in zip(first.outputs, output_names, strict=True):
            source = self._name_of(value, len(first.nodes))
            name = self._add("Identity", [source], {"T": Type(value.spec.dtype)}, wanted)
            outputs[name] = self._entry(name, value)
        edges = (edge for node in self.nodes.values() for edge in node["input"])
        if any(edge.partition(":")[0] not in self.nodes for edge in edges):
            raise SizeError("a size after a loop follows only from a tensor within it")
        return {"inputs": inputs, "outputs": outputs}

    def _entry(self, name: str, value: Value) -> dict[str, Any]:
        shape = encode_shape(self._graph.shape_of(value))
        return {"name": f"{name}:0", "dtype": TYPE_NAMES[value.spec.dtype], "tensorShape": shape}

    def _add(self, op: str, inputs: Sequence[str], attrs: dict[str, Any], name: str = "") -> str:
        # Other characters mean something in an edge, and JavaScript reorders keys that are numbers.
        name = re.sub(r"[^\w./]|^(?=\d)", "_", name, flags=re.ASCII)
        name = name or f"{op}_{next(self._counter)}"
        while name in self.nodes:
            name += "_"
        attr = {key: encode_attribute(value) for key, value in attrs.items()}
        self.nodes[name] = {"name": name, "op": op, "input": list(inputs), "attr": attr}
        return name

    def _write_node(self, twins: Sequence[Node], position: int) -> None:
        node, calls = twins[0], [as_tfjs_op(twin) for twin in twins]
        op, operands, attrs = calls[0]
        if any((call.op, call.attrs) != (op, attrs) for call in calls):
            raise SizeError(f"the attributes of {op} depend on a free size")
        # A lone free size needs no formula.
        if op == "Reshape" and (shape := self._graph.shape_of(node.outputs[0])).count(None) == 1:
            operands[1] = np.array([-1 if size is None else size for size in shape], np.int32)
            calls = calls[:1]
        inputs = []
        for place, operand in enumerate(operands):
            if isinstance(operand, int):
                inputs.append(self._name_of(node.inputs[operand], position))
            else:
                values = self._graph.generalize([call.inputs[place] for call in calls], position)
                inputs.append(self._numbers(values, DTYPE_OF_NUMPY[operand.dtype]))
        name = self._add(op, inputs, attrs)
        for output, value in enumerate(node.outputs):
            self._names[value] = f"{name}:{output}" if output else name

    def _start_loop(self, node: Node, position: int) -> None:
        name = f"loop_{position}"
        arguments = [f"{name}/carry_{number}" for number in range(len(node.outputs))]
        self._names.update(zip(node.outputs, arguments, strict=True))
        starts = [self._name_of(value, position) for value in node.inputs[: node.attrs["count"]]]
        steps = self._numbers(self._graph.attribute(position, "steps"), "int32")
        self._loops[node.outputs[0]] = _Loop(name, arguments[0], arguments[1:], starts, steps)

    def _end_loop(self, node: Node, position: int) -> None:
        loop = self._loops[node.inputs[0]]
        updates = [self._name_of(value, position) for value in node.inputs[1:]]
        kept = []
        for place, result in enumerate(node.outputs):
            if place < node.attrs["carries"] or result in self._read:
                kept.append(place)
            else:
                del self.nodes[updates[place]]  # it gathers rows that nothing reads

        limit = f"{loop.name}/steps"
        next_step = self._add("AddV2", [loop.step, self._numbers(1, "int32")], {})
        arguments = [*(loop.variables[place] for place in kept), loop.step, limit]
        results = [*(updates[place] for place in kept), next_step, limit]
        starts = [*(loop.starts[place] for place in kept), self._numbers(0, "int32"), loop.steps]
        names = {part: f"{loop.name}_{part}" for part in ("cond", "body")}
        body, captured = extract_function(names["body"], self.nodes, arguments, results)
        test: NodeDef = {"name": f"{loop.name}/test", "op": "Less", "input": [loop.step, limit]}
        every = [argument["name"] for argument in body["signature"]["inputArg"]]
        self.functions += [body, function_definition(names["cond"], every, [test], [test["name"]])]

        attrs = {part: FunctionName(name) for part, name in names.items()}
        name = self._add("StatelessWhile", [*starts, *captured], attrs)
        self._names.update((node.outputs[place], f"{name}:{i}") for i, place in enumerate(kept))

    def _name_of(self, value: Value, position: int) -> str:
        if value not in self._names:
            if value not in self._graph.first.constants:
                raise ValueError("this use of random numbers cannot be saved")
            values = self._graph.constant(value, position)
            self._names[value] = self._numbers(values, value.spec.dtype)
        return self._names[value]

    def _numbers(self, values: Any, dtype: DType) -> str:
        """A node that gives an array, a number, a Size, or nested tuples of those."""
        if isinstance(values, Size):
            size = self._size(values)
            return size if dtype == "int32" else self._share("Cast", size, DstT=Type(dtype))
        if isinstance(values, tuple) and has_size(values):
            return self._share("Pack", *[self._numbers(item, dtype) for item in values], axis=0)
        array = np.asarray(values, NUMPY_DTYPES[dtype])
        is_small = array.size <= FEW_ELEMENTS and dtype != "string"
        key = (dtype, array.shape, array.tobytes() if is_small else len(self.weights))
        if key not in self._shared:
            name = self._shared[key] = self._add("Const", [], {})
            self.nodes[name], self.weights[name] = constant_node(name, array), array
        return self._shared[key]

    def _size(self, size: Size) -> str:
        factors = [
            self._share("Gather", self._share("Shape", self._names[v]), self._numbers(a, "int32"))
            for v, a in size.axes
        ]
        product = factors.pop() if size.factor == 1 else self._numbers(size.factor, "int32")
        for factor in factors:
            product = self._share("Mul", product, factor)
        if not size.offset:
            return product
        return self._share("AddV2", product, self._numbers(size.offset, "int32"))

    def _share(self, op: str, *inputs: str, **attrs: Any) -> str:
        key = (op, inputs, *attrs.items())
        if key not in self._shared:
            self._shared[key] = self._add(op, inputs, attrs)
        return self._shared[key]
