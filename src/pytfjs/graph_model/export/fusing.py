"""Merges products with the scales, biases and activations after them, as the converter does.

A browser spends much of its time between ops, so it runs the merged graph faster.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from pytfjs.core.dtypes import HostArray
from pytfjs.graph_model.attributes import constant_node, decode_attribute, encode_attribute

_FUSED = {
    "Conv2D": "_FusedConv2D",
    "DepthwiseConv2dNative": "FusedDepthwiseConv2dNative",
    "MatMul": "_FusedMatMul",
}
# Those that every backend of TF.js fuses.
_ACTIVATIONS = ("Relu", "Relu6")


def fuse_products(nodes: dict[str, dict[str, Any]], weights: dict[str, HostArray]) -> None:
    uses = Counter(source for node in nodes.values() for source in node["input"])
    reader = {source: node for node in nodes.values() for source in node["input"]}
    for product in [node for node in nodes.values() if node["op"] in _FUSED]:
        x, filter_name = product["input"]
        is_transposed = decode_attribute(product["attr"].get("transpose_b", {}))
        if filter_name not in weights or uses[filter_name] > 1 or is_transposed:
            continue
        filter = weights[filter_name]
        is_depthwise = product["op"] == "DepthwiseConv2dNative"
        channels = filter.shape[-2:] if is_depthwise else filter.shape[-1:]
        bias = np.zeros(np.prod(channels), filter.dtype)
        chain, parts = [product], ["BiasAdd"]
        while filter.dtype == np.float32 and uses[chain[-1]["name"]] == 1 and len(parts) == 1:
            node = reader[chain[-1]["name"]]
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
            chain.append(node)
        if len(chain) > 1:
            bias_name = f"{filter_name}/bias"
            weights[filter_name], weights[bias_name] = filter, bias
            nodes[bias_name] = constant_node(bias_name, bias)
            attr = {"fused_ops": encode_attribute(parts), "num_args": encode_attribute(1)}
            fused = {"op": _FUSED[product["op"]], "attr": product["attr"] | attr}
            chain[-1].update(fused, input=[x, filter_name, bias_name])
            for node in chain[:-1]:
                del nodes[node["name"]]
    read = {source for node in nodes.values() for source in node["input"]}
    for name in weights.keys() - read:
        del nodes[name], weights[name]
