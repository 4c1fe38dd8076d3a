"""Merges products with the scales, biases and activations after them, as the converter does.

A browser spends much of its time between ops, so it runs the merged graph faster.
"""

from __future__ import annotations

from collections import Counter

import numpy as np

from pytfjs.core.dtypes import HostArray
from pytfjs.graph_model.attributes import NodeDef, constant_node, decode_attribute, encode_attribute

_FUSED = {
    "Conv2D": "_FusedConv2D",
    "DepthwiseConv2dNative": "FusedDepthwiseConv2dNative",
    "MatMul": "_FusedMatMul",
}
# Those that every backend of TF.js fuses.
_ACTIVATIONS = ("Relu", "Relu6")


def fuse_products(nodes: dict[str, NodeDef], weights: dict[str, HostArray]) -> None:
    uses = Counter(source for node in nodes.values() for source in node["input"])
    only_reader = {x: node for node in nodes.values() for x in node["input"] if uses[x] == 1}
    for product in [node for node in nodes.values() if node["op"] in _FUSED]:
        filter = product["input"][1]
        is_transposed = decode_attribute(product["attr"].get("transpose_b", {}))
        is_own_weight = filter in weights and filter in only_reader
        if is_own_weight and weights[filter].dtype == np.float32 and not is_transposed:
            _fuse(product, only_reader, nodes, weights)
    read = {source for node in nodes.values() for source in node["input"]}
    for name in weights.keys() - read:
        del nodes[name], weights[name]


def _fuse(
    product: NodeDef,
    only_reader: dict[str, NodeDef],
    nodes: dict[str, NodeDef],
    weights: dict[str, HostArray],
) -> None:
    """The last node of the chain becomes the fused op, so that its readers need no change."""
    x, filter_name = product["input"]
    filter = weights[filter_name]
    channels = filter.shape[-2:] if product["op"] == "DepthwiseConv2dNative" else filter.shape[-1:]
    bias = np.zeros(np.prod(channels), filter.dtype)
    last, parts = product, ["BiasAdd"]
    while parts[-1] not in _ACTIVATIONS and (node := only_reader.get(last["name"])):
        other = next((weights[name] for name in node["input"] if name in weights), None)
        if node["op"] in _ACTIVATIONS:
            parts.append(node["op"])
        elif other is None or other.shape not in ((), bias.shape):
            break
        elif node["op"] == "AddV2":
            bias = bias + other
        elif node["op"] == "Mul" and np.isfinite(other).all():
            filter = filter * np.broadcast_to(other, bias.shape).reshape(channels)
            bias = bias * other
        else:
            break
        del nodes[last["name"]]
        last = node
    if last is product:
        return
    bias_name = f"{filter_name}/bias"
    weights[filter_name], weights[bias_name] = filter, bias
    nodes[bias_name] = constant_node(bias_name, bias)
    attr = product["attr"] | {"fused_ops": encode_attribute(parts), "num_args": encode_attribute(1)}
    last.update(op=_FUSED[product["op"]], attr=attr, input=[x, filter_name, bias_name])
