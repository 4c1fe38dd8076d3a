"""Merges a convolution or a matrix product with the scales, biases and activation after it."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from pytfjs.backends.tensorflow.script import Script, Step, Symbol

_DEPTHWISE = "DepthwiseConv2dNative"
_ACTIVATIONS = ("Relu", "Relu6")


def constant_symbols(script: Script, parameters: Collection[Symbol]) -> set[Symbol]:
    known = {*script.constants, *parameters}
    for step in script.steps:
        if known.issuperset(step.inputs):
            known.update(step.outputs)
    return known


def fuse(script: Script, outputs: Sequence[Symbol], parameters: Collection[Symbol] = ()) -> None:
    """Scales go into the weights only where both depend on the parameters alone."""
    steps, constants = script.steps, constant_symbols(script, parameters)
    uses = Counter([*outputs, *(x for step in steps for x in step.inputs)])
    only_reader = {x: step for step in steps for x in step.inputs if uses[x] == 1}
    # A chain is written where its last step was, since all its operands exist by then.
    ending_in: dict[Symbol, list[Step]] = {}
    merged: set[Symbol] = set()
    for step in steps:
        chain = _chain_from(step, only_reader, constants, merged)
        if len(chain) > 1:
            ending_in[chain[-1].outputs[0]] = chain
            merged.update(link.outputs[0] for link in chain)
    script.steps = []
    for step in steps:
        if step.outputs[0] in ending_in:
            _write(script, ending_in[step.outputs[0]])
        elif step.outputs[0] not in merged:
            script.steps.append(step)


def _chain_from(
    product: Step, only_reader: dict[Symbol, Step], constants: set[Symbol], merged: set[Symbol]
) -> list[Step]:
    result = product.outputs[0]
    if product.op not in ("Conv2D", _DEPTHWISE, "MatMul") or result.dtype != "float32":
        return []
    chain, can_scale = [product], product.inputs[1] in constants
    can_scale &= not product.attrs.get("transpose_b")
    while (step := only_reader.get(chain[-1].outputs[0])) and step.outputs[0] not in merged:
        if step.op in _ACTIVATIONS and len(chain) > 1:
            return [*chain, step]
        if step.op not in ("AddV2", "Sub", "Mul"):
            break
        other = _other_input(step, chain[-1])
        is_per_channel = other.spec and other.rank <= result.rank and set(other.shape[:-1]) <= {1}
        if not is_per_channel or math.prod(other.shape) not in (1, result.shape[-1]):
            break
        if step.op == "Sub" and other is step.inputs[0]:
            break
        if step.op == "Mul" and not (can_scale and other in constants):
            break
        chain.append(step)
    return chain


def _other_input(step: Step, previous: Step) -> Symbol:
    return step.inputs[step.inputs[0] is previous.outputs[0]]


def _write(script: Script, chain: Sequence[Step]) -> None:
    product, op = chain[0], script.op
    x, weights = product.inputs
    channels = weights.shape[-2:] if product.op == _DEPTHWISE else product.outputs[0].shape[-1:]
    bias = script.symbol(np.zeros(math.prod(channels), np.float32))
    activations = [chain[-1].op] if chain[-1].op in _ACTIVATIONS else []
    for previous, step in itertools.pairwise(chain[: len(chain) - len(activations)]):
        other = _other_input(step, previous)
        row = other if other.rank <= 1 else script.reshape(other, [-1])
        bias = op(step.op, bias, row)
        if step.op == "Mul":
            script.require_finite(other, other.rank)
            factors = row if other.known_spec.size == 1 else script.reshape(row, channels)
            weights = op("Mul", weights, factors)
    if product.op == _DEPTHWISE:  # TensorFlow fuses it only with oneDNN
        result = op("BiasAdd", op(_DEPTHWISE, x, weights, **product.attrs), bias)
        for activation in activations:
            op(activation, result)
    else:
        fused = {"fused_ops": ["BiasAdd", *activations], "num_args": 1}
        op(f"_Fused{product.op}", x, weights, bias, **product.attrs, **fused)
    script.steps[-1] = script.steps[-1]._replace(outputs=chain[-1].outputs)
