"""The graph of named kernels that tracing gives, backends compile and exporters save."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from pytfjs.core.dtypes import HostArray
from pytfjs.core.registry import Attrs, Kernel, attrs_key
from pytfjs.core.shapes import Spec


@dataclass(eq=False, slots=True)
class Value:
    """An edge. Two traces of one function number their values alike for as long as they agree."""

    spec: Spec
    number: int


@dataclass(eq=False, slots=True)
class Node:
    kernel: Kernel
    inputs: tuple[Value, ...]
    attrs: Attrs
    outputs: tuple[Value, ...]

    @property
    def needs_host(self) -> bool:
        return self.kernel.needs_host([value.spec for value in self.inputs + self.outputs])


@dataclass(eq=False)
class Graph:
    """Nodes in an order in which they can run."""

    inputs: Sequence[Value]
    nodes: Sequence[Node]
    outputs: Sequence[Value]
    # Inputs that seldom change, such as weights: what depends on them alone is prepared once.
    parameters: Sequence[Value] = ()
    # Constants of one element, which become part of the generated code.
    literals: dict[Value, HostArray] = field(default_factory=dict)


def live_nodes(nodes: Sequence[Node], wanted: Iterable[Value]) -> list[Node]:
    """The nodes that the wanted values depend on, in their order."""
    needed = set(wanted)
    live = []
    for node in reversed(nodes):
        if not needed.isdisjoint(node.outputs):
            needed.update(node.inputs)
            live.append(node)
    return live[::-1]


def single_node_graph(
    kernel: Kernel, inputs: Sequence[Spec], attrs: Attrs, outputs: Sequence[Spec]
) -> Graph:
    values = [Value(spec, number) for number, spec in enumerate([*inputs, *outputs])]
    node = Node(kernel, tuple(values[: len(inputs)]), attrs, tuple(values[len(inputs) :]))
    return Graph(node.inputs, [node], node.outputs)


def structure_of(graph: Graph) -> Hashable:
    """Equal for graphs that compute the same from the same numbered values."""

    def numbers(values: Iterable[Value]) -> tuple[int, ...]:
        return tuple([value.number for value in values])

    return (
        tuple((value.number, value.spec) for value in [*graph.inputs, *graph.parameters]),
        len(graph.inputs),
        tuple((value.number, value.spec, data.tobytes()) for value, data in graph.literals.items()),
        tuple(
            (node.kernel, numbers(node.inputs), numbers(node.outputs), attrs_key(node.attrs))
            for node in graph.nodes
        ),
        numbers(graph.outputs),
    )


@dataclass(frozen=True)
class Subgraph:
    """A graph as a kernel's attribute. Equal ones share compiled code."""

    structure: Hashable
    graph: Graph = field(compare=False, repr=False)
    # False if it was traced from Python that set gradients, which a graph does not record.
    is_differentiable: bool = True


def all_nodes(graph: Graph) -> Iterator[Node]:
    """Those of its loops' bodies too."""
    for node in graph.nodes:
        yield node
        for value in node.attrs.values():
            if isinstance(value, Subgraph):
                yield from all_nodes(value.graph)
