"""`tf.scan` in a saved graph: unrolled, or as a While node if the number of steps is free."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pytfjs.core.graph import Subgraph
from pytfjs.core.registry import Kernel
from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.dispatch import dispatch, run, run_many
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.tracer import replay_graph
from pytfjs.graph_model.attributes import NodeDef


def unroll(
    *tensors: Tensor, body: Subgraph, carries: int, sequences: int, steps: int, reverse: bool
) -> list[Tensor]:
    if not steps:
        raise ValueError("a loop of no steps cannot be saved")
    state, shared = list(tensors[:carries]), tensors[carries + sequences :]
    rows = [run_many("Unpack", x) for x in tensors[carries : carries + sequences]]
    gathered = []
    for step in reversed(range(steps)) if reverse else range(steps):
        results = replay_graph(body.graph, [*state, *(row[step] for row in rows), *shared])
        state = results[:carries]
        gathered.append(results[carries:])
    columns = zip(*(reversed(gathered) if reverse else gathered), strict=True)
    return [*state, *(run("Pack", *column) for column in columns)]


def _start_specs(*specs: Spec, count: int, steps: int) -> list[Spec]:
    return [Spec((), "int32"), *specs[:count]]


def _end_specs(_step: Spec, *specs: Spec, carries: int) -> Sequence[Spec]:
    return specs


# These two enclose one round in a trace. The first turns `count` first values into the round's
# number and its variables. The second turns that number and their next values into the last ones.
LOOP_START = Kernel("LoopStart", None, _start_specs, _start_specs)
LOOP_END = Kernel("LoopEnd", None, _end_specs, _end_specs)


def one_round(
    *tensors: Tensor, body: Subgraph, carries: int, sequences: int, steps: int, reverse: bool
) -> list[Tensor]:
    """Results go into the rows of tensors, since TF.js frees what a function puts in a list."""
    if not any(tensor.is_traced for tensor in tensors):
        return unroll(
            *tensors, body=body, carries=carries, sequences=sequences, steps=steps, reverse=reverse
        )
    specs = [value.spec for value in body.graph.outputs[carries:]]
    blanks = [run("Fill", shape=(steps, *shape), value=0, dtype=dtype) for shape, dtype in specs]
    # The other tensors are passed only so that the node is never taken for a constant.
    firsts, others = [*tensors[:carries], *blanks], tensors[carries:]
    step, *state = dispatch(LOOP_START, [*firsts, *others], {"count": len(firsts), "steps": steps})
    row = run("Sub", as_tensor(steps - 1, "int32"), step) if reverse else step
    rows = [run("GatherV2", x, row) for x in others[:sequences]]
    results = replay_graph(body.graph, [*state[:carries], *rows, *others[sequences:]])
    place = run("Reshape", row, shape=(1, 1))
    filled = (
        run("TensorScatterUpdate", whole, place, run("ExpandDims", y))
        for whole, y in zip(state[carries:], results[carries:], strict=True)
    )
    return dispatch(LOOP_END, [step, *results[:carries], *filled], {"carries": carries})


def extract_function(
    name: str, nodes: dict[str, NodeDef], arguments: Sequence[str], results: Sequence[str]
) -> tuple[dict[str, Any], list[str]]:
    """Move the nodes that depend on the arguments into a function.

    What else they read, the function takes as further arguments and passes on as further results.
    Returns its definition, and the edges that those further arguments stand for.
    """
    inside, captured = set(arguments), dict[str, str]()

    def local(edge: str) -> str:
        if edge.partition(":")[0] in inside:
            return edge
        return captured.setdefault(edge, f"{name}/captured_{len(captured)}")

    body = []
    for node in list(nodes.values()):
        if any(edge.partition(":")[0] in inside for edge in node["input"]):
            body.append(nodes.pop(node["name"]) | {"input": list(map(local, node["input"]))})
            inside.add(node["name"])
    returned = [*map(local, results), *captured.values()]
    return function_definition(name, [*arguments, *captured.values()], body, returned), [*captured]


def function_definition(
    name: str, arguments: Sequence[str], nodes: list[NodeDef], results: Sequence[str]
) -> dict[str, Any]:
    # TF.js can return only one result of each node.
    copies = [
        {"name": f"{name}/result_{number}", "op": "Identity", "input": [edge]}
        for number, edge in enumerate(results)
    ]
    signature = {
        "name": name,
        "inputArg": [{"name": argument} for argument in arguments],
        "outputArg": [{"name": copy["name"]} for copy in copies],
    }
    returns = {copy["name"]: copy["name"] for copy in copies}
    return {"signature": signature, "nodeDef": nodes + copies, "ret": returns}
