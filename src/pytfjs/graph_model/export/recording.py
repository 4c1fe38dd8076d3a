"""Traces a function so that traces for different sizes line up, node for node."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from pytfjs.core.graph import Node, Value, live_nodes
from pytfjs.core.registry import KERNELS, Attrs, Kernel
from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.dispatch import execute, infer
from pytfjs.engine.state import per_thread
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.tracer import Supplier, Tracer, is_folded
from pytfjs.engine.trees import flatten
from pytfjs.engine.variable import Variable

# Runs other ops in a kernel's place and gives their results, or None to keep the kernel.
Rewrite: TypeAlias = Callable[[Kernel, Sequence[Tensor], Attrs], Sequence[Tensor] | None]


@dataclass(eq=False)
class Recording:
    inputs: list[Value]
    nodes: list[Node]
    outputs: list[Value]
    # The values that no node gives and that are no input: weights, variables and small numbers.
    constants: dict[Value, Tensor]
    # How the results nest, for `engine.trees.unflatten`.
    outline: Hashable
    # About how many things `where` and its like were taken to find.
    count: int

    @property
    def specs(self) -> tuple[Spec, ...]:
        return tuple(value.spec for value in self.inputs)

    @property
    def finds_things(self) -> bool:
        """Whether some shapes depend on values, as those after `where` do."""
        return any(node.kernel.define is None and node.kernel.infer is None for node in self.nodes)

    def values(self) -> list[Value]:
        """Each value, once for each place where it stands."""
        inner = (value for node in self.nodes for value in node.inputs + node.outputs)
        return [*self.inputs, *inner, *self.outputs]

    def wiring(self) -> Hashable:
        """Equal for traces that differ only in shapes, attributes and the constants' values."""
        numbers: dict[Value, int] = {}
        return (
            tuple((node.kernel, len(node.inputs), len(node.outputs)) for node in self.nodes),
            tuple((numbers.setdefault(v, len(numbers)), v.spec.dtype) for v in self.values()),
            self.outline,
        )


def is_stand_in(kernel: Kernel) -> bool:
    """Whether a rewrite made it up, to mark a place in a trace. It cannot run."""
    return KERNELS.get(kernel.name) is not kernel


class _Recorder(Tracer):
    """Unlike `jit`, it merges and folds away nothing, since sizes would decide what that is."""

    def __init__(self, rewrite: Rewrite, count: int) -> None:
        super().__init__()
        self._rewrite, self._count = rewrite, count
        self._known: dict[int, Value] = {}

    def value_of(self, tensor: Tensor) -> Value:
        if tensor.is_traced:
            return super().value_of(tensor)
        value = self._known.get(tensor.id)
        if value is None:
            value = self.new_value(tensor.spec)
            self._constants[value] = self.actual[value] = Tensor(tensor.spec, tensor.storage)
            # Ops share equal numbers, and a size may equal another number in just one trace.
            if tensor.size > 1:
                self._known[tensor.id] = value
        return value

    def read(self, variable: Variable) -> Tensor:
        return Tensor(variable.spec, self.value_of(variable.value))

    def create(self, variable: Variable, first: Tensor) -> None:
        """A layer may make its weights in its first call. They are read like any others."""

    def write(self, variable: Variable, tensor: Tensor) -> None:
        raise ValueError(f"a saved function cannot assign a variable, such as {variable.name!r}")

    def supply(self, supplier: Supplier) -> Tensor:
        key = super().supply(supplier)
        del self.actual[key.storage]
        return key

    def concrete(self, tensor: Tensor) -> Tensor:
        try:
            return super().concrete(tensor)
        except KeyError:
            raise ValueError("a saved function cannot read the values of its inputs") from None

    def apply(self, kernel: Kernel, inputs: Sequence[Tensor], attrs: Attrs) -> list[Tensor]:
        given = tuple(tensor.spec for tensor in inputs)
        specs = infer(kernel, given, attrs)
        rewritten = self._rewrite(kernel, inputs, attrs)
        if rewritten is not None:
            return list(rewritten)
        results = None
        if not any(tensor.is_traced for tensor in inputs) and is_folded(
            kernel, [*given, *(specs or ())]
        ):
            # Python may read these values, as it may under `jit`.
            results = execute(kernel, inputs, attrs)
            specs = tuple(result.spec for result in results)
        # Counts differ from node to node, so that none is taken for another. 0 and 1 are exact.
        count = self._count + len(self._nodes) if self._count > 1 else self._count
        specs = specs or _assumed_specs(kernel, given, attrs, count)
        values = tuple(map(self.value_of, inputs))
        outputs = tuple(map(self.new_value, specs))
        self._nodes.append(Node(kernel, values, {**kernel.attr_defaults, **attrs}, outputs))
        if results is None:
            return [Tensor(value.spec, value) for value in outputs]
        self._known.update(zip((result.id for result in results), outputs, strict=True))
        self.actual.update(zip(outputs, results, strict=True))
        return results


def _assumed_specs(
    kernel: Kernel, inputs: Sequence[Spec], attrs: Attrs, count: int
) -> tuple[Spec, ...]:
    """Results for a kernel that finds some number of things. That number is one more free size."""
    shape, dtype = inputs[0]
    match kernel.name:
        case "Where":
            return (Spec((count, len(shape)), "int32"),)
        case "NonMaxSuppressionV3":
            return (Spec((count,), "int32"),)
        case "NonMaxSuppressionV5":
            return Spec((count,), "int32"), Spec((count,), "float32")
        case "Unique" if attrs.get("axis", 0) == 0:
            return Spec((count, *shape[1:]), dtype), Spec(shape[:1], "int32")
    raise ValueError(f"{kernel.name} cannot be saved, since its results' shapes depend on values")


def record(
    function: Callable[..., Any], specs: Sequence[Spec], rewrite: Rewrite, count: int
) -> Recording:
    recorder = _Recorder(rewrite, count)
    inputs = [recorder.new_value(spec) for spec in specs]
    leaves: list[Any] = []
    with per_thread.state.changed(tracer=recorder, tapes=(), observers=()):
        outline = flatten(function(*[Tensor(value.spec, value) for value in inputs]), leaves)
        trace = recorder.finish([as_tensor(leaf) for leaf in leaves])
    nodes = live_nodes(trace.nodes, trace.results)
    used = [*(value for node in nodes for value in node.inputs), *trace.results]
    constants = {value: trace.constants[value] for value in used if value in trace.constants}
    return Recording(inputs, nodes, trace.results, constants, outline, count)
