"""A model's layers as a table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pytfjs.layers.base import Layer
from pytfjs.layers.symbolic import Node, SymbolicTensor

if TYPE_CHECKING:
    from pytfjs.layers.model import LayersModel


def summary_lines(model: LayersModel) -> Iterator[str]:
    nodes: dict[Layer, list[Node]] = defaultdict(list)
    for node in [*model.network.sources, *model.network.nodes]:
        nodes[node.layer].append(node)
    is_chain = len(model.inputs) == 1 and all(len(n.inputs) == 1 for n in model.network.nodes)
    columns = 3 if is_chain and len(model.outputs) == 1 else 4
    rows = [("Layer (type)", "Output shape", "Params", "Reads")[:columns]]
    for layer in model.layers:
        outputs = [y for node in nodes[layer] for y in node.outputs]
        sources = dict.fromkeys(x.name for node in nodes[layer] for x in node.inputs)
        title = f"{layer.name} ({type(layer).__name__})"
        cells = title, _shapes(outputs), f"{layer.count_params():,}", ", ".join(sources)
        # A name comes from a file, and must not steer the terminal.
        rows.append(tuple(c if c.isprintable() else ascii(c) for c in cells[:columns]))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = "-" * (sum(widths) + 2 * (columns - 1))
    for number, row in enumerate(rows):
        columns_of_row = zip(row, "<<><", widths, strict=False)
        yield "  ".join(f"{cell:{side}{width}}" for cell, side, width in columns_of_row).rstrip()
        if number in (0, len(rows) - 1):
            yield rule
    trainable = sum(weight.size for weight in model.trainable_weights)
    yield f"Total params: {model.count_params():,}"
    yield f"Trainable params: {trainable:,}"
    yield f"Non-trainable params: {model.count_params() - trainable:,}"


def _shapes(outputs: list[SymbolicTensor]) -> str:
    return ", ".join(dict.fromkeys(str(list(y.shape)) for y in outputs))
