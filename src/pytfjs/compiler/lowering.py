"""From a graph of named kernels to arrays of the kernel language."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from pytfjs.compiler.arrays import Array, Formula, in_order
from pytfjs.compiler.language import filled
from pytfjs.compiler.reductions import steps_of
from pytfjs.compiler.scalar import Scalar
from pytfjs.compiler.terms import walk
from pytfjs.core.graph import Graph, Node, Value
from pytfjs.core.registry import Attrs, Kernel
from pytfjs.core.shapes import Spec


class Lowered(NamedTuple):
    inputs: list[Array]
    parameters: list[Array]
    outputs: list[Array]


def define(kernel: Kernel, inputs: Sequence[Array], attrs: Attrs) -> Sequence[Array]:
    assert kernel.define is not None
    result = kernel.define(*inputs, **attrs)
    return [result] if isinstance(result, Array) else list(result)


def infer_outputs(kernel: Kernel, inputs: Sequence[Spec], attrs: Attrs) -> tuple[Spec, ...] | None:
    """Check a call and give its results' specs, or None if they depend on the inputs' values."""
    if kernel.define is not None:
        arguments = [Array(spec.shape, spec.dtype) for spec in inputs]
        return tuple(array.spec for array in define(kernel, arguments, attrs))
    if kernel.infer is None:
        return None
    specs = kernel.infer(*inputs, **attrs)
    return (specs,) if isinstance(specs, Spec) else tuple(specs)


def operations_per_element(node: Node) -> float:
    """A rough count of the arithmetic in a node's formulas, for each element of its results."""
    results = define(node.kernel, [Array(*value.spec) for value in node.inputs], node.attrs)
    total = 0
    for array in in_order(results):
        if isinstance(array.recipe, Formula):
            terms = (term for term in walk([array.recipe.body]) if isinstance(term, Scalar))
            counts = (
                steps_of(t) if t.op == "reduce" else t.op not in ("load", "const") for t in terms
            )
            total += array.size * sum(counts)
    return total / max(sum(result.size for result in results), 1)


def inline_graph(graph: Graph, arguments: Sequence[Array]) -> list[Array]:
    """The graph's outputs, given arrays for its inputs and then its parameters."""
    arrays: dict[Value, Array] = dict(
        zip([*graph.inputs, *graph.parameters], arguments, strict=True)
    )
    for value, literal in graph.literals.items():
        arrays[value] = filled(value.spec.shape, literal.item(), value.spec.dtype)
    for node in graph.nodes:
        results = define(node.kernel, [arrays[value] for value in node.inputs], node.attrs)
        for result in results:
            result.kernels = result.kernels or (node.kernel.name,)
        arrays.update(zip(node.outputs, results, strict=True))
    return [arrays[value] for value in graph.outputs]


def lower(graph: Graph) -> Lowered:
    inputs = [Array(*value.spec) for value in graph.inputs]
    parameters = [Array(*value.spec) for value in graph.parameters]
    for parameter in parameters:
        parameter.is_constant = True
    return Lowered(inputs, parameters, inline_graph(graph, [*inputs, *parameters]))
