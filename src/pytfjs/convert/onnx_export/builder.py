"""An ONNX graph under construction, and the table of rules that add kernels to it."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
import onnx
from onnx import helper, numpy_helper

from pytfjs.core.dtypes import NUMPY_DTYPES, DType, HostArray
from pytfjs.core.graph import Node, Value
from pytfjs.graph_model.export.free_sizes import FreeGraph, Size, SizeError, has_size


@dataclass(frozen=True, eq=False)
class Edge:
    """A tensor of the ONNX graph: a constant, or what a node gives."""

    source: str | HostArray
    # A transposition that is still to be applied. ONNX convolves channels-first; putting the way
    # back off until something needs it lets it cancel with the next convolution's way there.
    order: tuple[int, ...] | None = None
    # Known for a kernel's inputs, not for the steps within a rule.
    shape: tuple[int | None, ...] = ()
    dtype: DType = "float32"

    @property
    def rank(self) -> int:
        return len(self.shape)


# Integers, Sizes and sequences of them are int64, floats float32, and None an input left out.
Operand: TypeAlias = Any
# Takes the builder, the kernel's inputs, and by keyword those of its attributes that it names.
Rule: TypeAlias = Callable[..., Edge | Sequence[Edge]]
R = TypeVar("R", bound=Rule)

RULES: dict[str, Rule] = {}


def rule(*kernels: str) -> Callable[[R], R]:
    def register(function: R) -> R:
        RULES.update(dict.fromkeys(kernels, function))
        return function

    return register


def element_type(dtype: DType) -> int:
    return helper.np_dtype_to_tensor_dtype(NUMPY_DTYPES[dtype])


def transposed(x: Edge, order: Sequence[int]) -> Edge:
    if not isinstance(x.source, str):
        return Edge(x.source.transpose(order), dtype=x.dtype)
    whole = tuple(x.order[axis] for axis in order) if x.order else tuple(map(int, order))
    return Edge(x.source, None if list(whole) == sorted(whole) else whole, dtype=x.dtype)


class Builder:
    def __init__(self, graph: FreeGraph, reserved: Sequence[str]) -> None:
        self.graph = graph
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self.edges: dict[Value, Edge] = {}
        # Of the kernel that is being added.
        self.position = 0
        self._reserved = set(reserved)
        self._made: dict[Hashable, list[str]] = {}

    @property
    def node(self) -> Node:
        return self.graph.first.nodes[self.position]

    def in_each_trace(self, derive: Callable[[Node], Any]) -> list[Any]:
        return [derive(sample.nodes[self.position]) for sample in self.graph.samples]

    def derived(self, derive: Callable[[Node], Any]) -> Any:
        """Numbers that follow from the kernel's shapes, with a Size for each that is free."""
        return self.graph.generalize(self.in_each_trace(derive), self.position)

    def op(self, op_type: str, *operands: Operand, **attrs: Any) -> Edge:
        return self.op_with_results(op_type, 1, *operands, **attrs)[0]

    def op_with_results(
        self, op_type: str, count: int, *operands: Operand, **attrs: Any
    ) -> list[Edge]:
        if any(has_size(value) for value in attrs.values()):
            raise SizeError(f"the attributes of ONNX's {op_type} cannot depend on a free size")
        inputs = [self.name_of(operand) for operand in operands]
        key = (op_type, count, *inputs, repr(attrs))
        if key not in self._made:
            names = self._made[key] = self._fresh_names(op_type, count)
            self.nodes.append(helper.make_node(op_type, inputs, names, names[0], **attrs))
        return [Edge(name) for name in self._made[key]]

    def cast(self, x: Operand, dtype: DType) -> Edge:
        if isinstance(x, Edge) and not isinstance(x.source, str):
            x = x.source
        if not isinstance(x, Edge) and not has_size(x):
            return Edge(np.asarray(x).astype(NUMPY_DTYPES[dtype]), dtype=dtype)
        return Edge(self.op("Cast", x, to=element_type(dtype)).source, dtype=dtype)

    def as_int64(self, x: Edge) -> Edge:
        return self.op("Cast", x, to=onnx.TensorProto.INT64)

    def name_of(self, operand: Operand) -> str:
        if operand is None:
            return ""
        if isinstance(operand, Edge):
            if operand.order:
                return self.name_of(self.op("Transpose", Edge(operand.source), perm=operand.order))
            source = operand.source
            return source if isinstance(source, str) else self._constant(source)
        if isinstance(operand, Size):
            return self.name_of(self._size(operand))
        if has_size(operand):
            items = (self.op("Unsqueeze", item, [0]) for item in operand)
            return self.name_of(self.op("Concat", *items, axis=0))
        if isinstance(operand, np.ndarray | np.generic):
            return self._constant(np.asarray(operand))
        dtype = np.float32 if isinstance(operand, float) else np.int64
        return self._constant(np.asarray(operand, dtype))

    def _size(self, size: Size) -> Edge:
        shapes = ((self.op("Shape", self.edges[value]), axis) for value, axis in size.axes)
        factors: list[Operand] = [self.op("Gather", shape, axis) for shape, axis in shapes]
        factors += [size.factor] * (size.factor != 1)
        product: Edge = functools.reduce(functools.partial(self.op, "Mul"), factors)
        return self.op("Add", product, size.offset) if size.offset else product

    def _constant(self, values: HostArray) -> str:
        key = (values.dtype, values.shape, hashlib.sha256(values.tobytes()).digest())
        if key not in self._made:
            (name,) = self._made[key] = self._fresh_names("constant", 1)
            self.initializers.append(numpy_helper.from_array(values, name))
        return self._made[key][0]

    def _fresh_names(self, stem: str, count: int) -> list[str]:
        names = [f"{stem}_{len(self._made)}" + f"_{part}" * (count > 1) for part in range(count)]
        return names if self._reserved.isdisjoint(names) else self._fresh_names(f"_{stem}", count)
