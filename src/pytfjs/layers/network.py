"""The part of a graph of layers that leads from some tensors to others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pytfjs.layers.base import Layer
from pytfjs.layers.symbolic import Node, SymbolicTensor, leaves_of, replaced


class Network:
    def __init__(self, inputs: Sequence[SymbolicTensor], outputs: Sequence[SymbolicTensor]) -> None:
        self.inputs, self.outputs = list(inputs), list(outputs)
        if len(set(inputs)) < len(inputs):
            raise ValueError("a model cannot have the same input twice")
        discovered, self.nodes = _walk(self.inputs, self.outputs)
        # The nodes of input layers. An input may also be the output of any other layer.
        self.sources = [x.node for x in inputs if x.node is not None and not x.node.inputs]
        self.layers = _layers_by_depth(discovered, self.nodes, self.sources)
        self.call_count = sum(node.layer.call_count for node in self.nodes)
        names = Counter(layer.name for layer in self.layers)
        if repeated := [name for name, count in names.items() if count > 1]:
            raise ValueError(f"the layers of a model need distinct names; several have {repeated}")
        for node in self.nodes:
            node.layer.inbound_nodes.hand_over(node)

    @property
    def has_masks(self) -> bool:
        return any(y.is_masked for node in self.nodes for y in node.outputs)

    def evaluate(self, values: Sequence[Any], step: Callable[..., Any]) -> list[Any]:
        """Carry values from the inputs to the outputs, by `step(layer, *args, **kwargs)`."""
        known = dict(zip(self.inputs, values, strict=True))
        uses = Counter([*self.outputs, *(x for node in self.nodes for x in node.inputs)])
        for node in self.nodes:
            args, kwargs = replaced((node.args, node.kwargs), known.__getitem__)
            with naming(node.layer):
                result = step(node.layer, *args, **kwargs)
            known.update(zip(node.outputs, leaves_of(result), strict=True))
            for x in node.inputs:
                uses[x] -= 1
                if not uses[x]:
                    del known[x]
        return [known[y] for y in self.outputs]


@contextmanager
def naming(layer: Layer) -> Iterator[None]:
    """Puts a layer's name in front of a ValueError that does not have it."""
    try:
        yield
    except ValueError as error:
        label = f"layer {layer.name!r}"
        if type(error) is ValueError and label not in str(error):
            error.args = (f"{label}: {error}",)
        raise


def _walk(
    inputs: Sequence[SymbolicTensor], outputs: Sequence[SymbolicTensor]
) -> tuple[list[Node], list[Node]]:
    """The nodes in the order that a search from the outputs finds them, and in one to run them."""
    given = set(inputs)
    found: dict[Node, None] = {}
    ordered: list[Node] = []
    pending: list[SymbolicTensor | Node] = [*reversed(outputs)]
    while pending:
        item = pending.pop()
        if isinstance(item, Node):
            ordered.append(item)
        elif item in given:
            if item.node is not None and not item.node.inputs:
                found[item.node] = None
        elif item.node is None or not item.node.inputs:
            raise ValueError(
                f"the outputs depend on {item.name!r}, which is not among the inputs (for the "
                "output of a model within another, use its get_output_at(-1))"
            )
        elif item.node not in found:
            found[item.node] = None
            pending += [item.node, *reversed(item.node.inputs)]
    return list(found), ordered


def _layers_by_depth(
    discovered: list[Node], ordered: list[Node], sources: list[Node]
) -> list[Layer]:
    """Those furthest from the outputs first. It is TF.js's order, and so that of the weights."""
    node_depths: Counter[Node | None] = Counter()
    depths: Counter[Layer] = Counter()
    for node in [*reversed(ordered), *sources]:
        depth = depths[node.layer] = max(depths[node.layer], node_depths[node])
        for x in node.inputs:
            node_depths[x.node] = max(node_depths[x.node], depth + 1)
    layers = dict.fromkeys(node.layer for node in [*discovered, *sources])
    return sorted(layers, key=lambda layer: -depths[layer])
