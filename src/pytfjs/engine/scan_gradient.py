"""The gradient of `tf.scan`: a scan the other way, over what the first one kept of each step."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pytfjs.core.graph import Graph, Node, Value
from pytfjs.core.registry import Attrs
from pytfjs.engine.dispatch import dispatch, run, run_many
from pytfjs.engine.gradients import pull_back
from pytfjs.engine.scan import kept_for_gradient, scan, with_kept_values
from pytfjs.engine.state import per_thread
from pytfjs.engine.tape import Gradients, Thunk, gradient, with_zeros, zero_gradient
from pytfjs.engine.tensor import Tensor, from_host


@gradient("Scan")
def scan_gradient(
    sparse_dys: list[Tensor | None],
    tensors: Sequence[Tensor],
    results: list[Tensor],
    tracked: Sequence[bool],
    attrs: Attrs,
) -> Gradients:
    body, carries = attrs["body"], attrs["carries"]
    graph, first_captured = body.graph, carries + attrs["sequences"]
    if not body.is_differentiable:
        raise ValueError("scan: a step that uses custom_grad cannot be differentiated")
    extended = with_kept_values(body, carries)
    if extended != body:
        results = run_many("Scan", *tensors, **{**attrs, "body": extended})
    stacked = dict(zip(extended.graph.outputs[carries:], results[carries:], strict=True))
    kept = kept_for_gradient(graph, carries)

    floats = [i for i, tensor in enumerate(tensors) if tensor.dtype == "float32"]
    carried = [i for i in floats if i < carries]
    sliced = [i for i in floats if carries <= i < first_captured and tracked[i]]
    captured = [i for i in floats if i >= first_captured and tracked[i]]
    products = _products_by_weight(graph, captured)
    summed = [i for i in captured if i not in products]
    deferred = [node for nodes in products.values() for node in nodes]
    wanted = [*carried, *sliced, *captured]

    def step(carry: Any, x: Any) -> Any:
        (d_carries, sums), (saved, rows, d_results) = carry, x
        values = dict(zip(kept, saved, strict=True))
        given = [*(values[v] for v in graph.inputs[:carries]), *rows, *tensors[first_captured:]]
        d_products: dict[Node, Tensor] = {}

        def forward(*varied: Tensor) -> list[Tensor]:
            values.update(zip(graph.inputs, given, strict=True))
            values.update(zip((graph.inputs[i] for i in wanted), varied, strict=True))
            return _replayed(graph, values, deferred, d_products)

        outputs, backward = pull_back(forward, [given[i] for i in wanted])
        seeds = [(outputs[i], d) for i, d in zip(carried, d_carries, strict=True)]
        seeds += zip(outputs[carries:], d_results, strict=True)
        slopes = dict(zip(wanted, backward(seeds), strict=True))
        sums = [run("Add", total, slopes[i]) for i, total in zip(summed, sums, strict=True)]
        rights = [
            d_products[n] if n in d_products else zero_gradient(n.outputs[0].spec) for n in deferred
        ]
        # The tensor that the step was given, unlike its twin, is known to be a row of a sequence.
        originals = values | dict(zip(graph.inputs, given, strict=True))
        lefts = [originals[node.inputs[0]] for node in deferred]
        return ([slopes[i] for i in carried], sums), ([slopes[i] for i in sliced], lefts, rights)

    d_lasts = with_zeros([sparse_dys[i] for i in carried], [tensors[i].spec for i in carried])
    initial = (d_lasts, [zero_gradient(tensors[i].spec) for i in summed])
    sequences = list(tensors[carries:first_captured])
    xs = ([stacked[value] for value in kept], sequences, sparse_dys[carries:])
    (d_carries, sums), (d_rows, lefts, rights) = scan(
        step, initial, xs, attrs["steps"], not attrs["reverse"]
    )
    slopes = dict(zip([*carried, *sliced, *summed], [*d_carries, *d_rows, *sums], strict=True))
    parts = iter(map(_product_over_steps, lefts, rights))
    for position, nodes in products.items():
        slopes[position] = functools.reduce(
            functools.partial(run, "Add"), (next(parts) for _ in nodes)
        )
    return {"tensors": [functools.partial(slopes.get, i) for i in range(len(tensors))]}


def _products_by_weight(graph: Graph, positions: Sequence[int]) -> dict[int, list[Node]]:
    """The inputs that are only ever the right side of a plain matrix product, with those nodes.

    Their gradient is one large product after the loop, in place of a thin one at each step.
    """
    users: dict[Value, list[Node]] = defaultdict(list)
    for node in graph.nodes:
        for value in node.inputs:
            users[value].append(node)

    def is_product(node: Node, weight: Value) -> bool:
        is_plain = node.kernel.name == "BatchMatMul" and not any(node.attrs.values())
        return is_plain and node.inputs[0] is not weight and len(node.outputs[0].spec.shape) == 2

    weights = {i: graph.inputs[i] for i in positions if graph.inputs[i] not in graph.outputs}
    return {
        i: users[w]
        for i, w in weights.items()
        if users[w] and all(is_product(n, w) for n in users[w])
    }


def _replayed(
    graph: Graph, values: dict[Value, Tensor], deferred: Sequence[Node], slopes: dict[Node, Tensor]
) -> list[Tensor]:
    """Put a step on the tape, working out again only the values that are not given."""
    tape = per_thread.state.tapes[-1]
    values.update({value: from_host(literal) for value, literal in graph.literals.items()})
    for node in graph.nodes:
        inputs = [values[value] for value in node.inputs]
        if node.outputs[0] in values:
            outputs = [values[value] for value in node.outputs]
            tape.record_kernel(node.kernel, inputs, node.attrs, outputs)
        else:
            outputs = dispatch(node.kernel, inputs, node.attrs)
        if node in deferred:

            def note(dys: list[Tensor], node: Node = node) -> list[Thunk]:
                slopes[node] = dys[0]
                return [lambda: dys[0]]

            product, outputs = outputs, [Tensor(outputs[0].spec, outputs[0].storage)]
            tape.record(product, outputs, note)
        values.update(zip(node.outputs, outputs, strict=True))
    return [values[value] for value in graph.outputs]


def _product_over_steps(left: Tensor, right: Tensor) -> Tensor:
    rows = left.shape[0] * left.shape[1]
    a, b = (run("Reshape", side, shape=(rows, side.shape[2])) for side in (left, right))
    return run("BatchMatMul", a, b, transpose_a=True)
