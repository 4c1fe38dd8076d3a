"""Finds the dilated convolutions that TensorFlow writes as SpaceToBatchND, Conv, BatchToSpaceND."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Container
from typing import Any

from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.ops.networks import PRODUCTS, product_operation
from pytfjs.graph_model.registry import READERS, REGISTERED, Ints, Operation, Pairs, Role
from pytfjs.graph_model.topology import Node, Nodes
from pytfjs.kernels.tensorflow_ops import OPS

_CONVOLUTIONS = ("Conv2D", "DepthwiseConv2dNative")
_READERS = {1: READERS["Ints"], 2: READERS["Pairs"], 3: READERS["Ints"], 4: READERS["Pairs"]}


def fold_dilation(
    node: Node, nodes: Nodes, fed: Container[str], operation_of: Callable[[Node], Operation]
) -> tuple[Node, Operation]:
    """The node and its operation; for the last of the three, one that does all their work."""
    unchanged = node, operation_of(node)
    if node.op != "BatchToSpaceND":
        return unchanged
    middle = nodes[node.inputs[0].node]
    if not _is_plain_convolution(middle):
        return unchanged
    first = nodes[middle.inputs[0].node]
    is_cut = first.name in fed or middle.name in fed
    if first.op != "SpaceToBatchND" or is_cut or REGISTERED.keys() & {first.op, middle.op, node.op}:
        return unchanged
    spread, convolve, gather = (operation_of(part).function for part in (first, middle, node))

    def function(x: Tensor, block: Ints, pads: Pairs, back: Ints, crops: Pairs, *rest: Any) -> Any:
        margins = [(p[0] - c[0], p[1] - c[1]) for p, c in zip(pads, crops, strict=False)]
        if len(block) != 2 or block != back or min(map(min, margins)) < 0:
            return gather(convolve(spread(x, block, pads), *rest), back, crops)
        sizes = (0, 0, *margins[0], *margins[1], 0, 0)
        window = {"dilations": (1, *block, 1), "padding": "EXPLICIT", "explicit_paddings": sizes}
        dilated = dataclasses.replace(middle, attrs={**middle.attrs, **window})
        return product_operation(dilated).function(x, *rest)

    inputs = [*first.inputs, *node.inputs[1:], *middle.inputs[1:]]
    folded = Node(node.name, middle.op, inputs, [*first.after, *middle.after, *node.after])
    return folded, Operation(function, Role.HEAVY, readers=_READERS)


def _is_plain_convolution(node: Node) -> bool:
    op = PRODUCTS.get(node.op, node.op)
    if op not in _CONVOLUTIONS:
        return False
    attrs = OPS[op].read(node.attrs)
    steps = {*attrs["strides"], *attrs.get("dilations", ())}
    return steps == {1} and attrs["pad"] == "valid" and attrs.get("data_format") != "NCHW"
