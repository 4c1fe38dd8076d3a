"""A model's layers as a table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from pytfjs.io.printing import printable
from pytfjs.layers.base import Layer
from pytfjs.layers.symbolic import Node

if TYPE_CHECKING:
    from pytfjs.layers.model import LayersModel

_HEADER, _SIDES = ("Layer (type)", "Output shape", "Params", "Reads"), "<<><"


def summary_lines(model: LayersModel) -> Iterator[str]:
    header, *rows = _aligned([_HEADER, *_rows(model)], columns=3 if _is_chain(model) else 4)
    rule = "-" * len(header)
    yield from (line.rstrip() for line in (header, rule, *rows, rule))
    total, trainable = model.count_params(), sum(weight.size for weight in model.trainable_weights)
    yield f"Total params: {total:,}"
    yield f"Trainable params: {trainable:,}"
    yield f"Non-trainable params: {total - trainable:,}"


def _is_chain(model: LayersModel) -> bool:
    """If so, it goes without saying what each layer reads."""
    groups = [model.inputs, model.outputs, *(node.inputs for node in model.network.nodes)]
    return all(len(tensors) == 1 for tensors in groups)


def _rows(model: LayersModel) -> Iterator[Sequence[str]]:
    nodes: dict[Layer, list[Node]] = defaultdict(list)
    for node in [*model.network.sources, *model.network.nodes]:
        nodes[node.layer].append(node)
    for layer in model.layers:
        shapes = (str(list(y.shape)) for node in nodes[layer] for y in node.outputs)
        sources = (x.name for node in nodes[layer] for x in node.inputs)
        title = f"{layer.name} ({type(layer).__name__})"
        cells = title, _listed(shapes), f"{layer.count_params():,}", _listed(sources)
        yield [printable(cell) for cell in cells]


def _aligned(rows: Sequence[Sequence[str]], columns: int) -> Iterator[str]:
    formats = [f"{_SIDES[i]}{max(len(row[i]) for row in rows)}" for i in range(columns)]
    return ("  ".join(map(format, row, formats)) for row in rows)


def _listed(items: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(items))
