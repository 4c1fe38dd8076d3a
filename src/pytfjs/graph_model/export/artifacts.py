"""A function or a model, as the content of a graph model's files."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pytfjs.core.registry import Attrs, Kernel
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.trees import unflatten
from pytfjs.graph_model.export.decompositions import for_tfjs
from pytfjs.graph_model.export.free_sizes import FreeGraph, PartialSpec, Size, trace_with_free_sizes
from pytfjs.graph_model.export.fusing import fuse_products
from pytfjs.graph_model.export.loops import LOOP_START, one_round
from pytfjs.graph_model.export.writer import GraphWriter
from pytfjs.graph_model.signature import TensorInfo
from pytfjs.io import ModelArtifacts

MAX_UNROLLED = 1024
_OF_THE_GRAPH = ("signature", "structuredOutputKeys")


def graph_artifacts(model: Any, inputs: Any = None) -> ModelArtifacts:
    """A model or function as a graph. See `save_graph_model`."""
    is_model = hasattr(model, "inputs") and hasattr(model, "predict")
    if inputs is None and not is_model:
        raise TypeError("save_graph_model: a function needs `inputs`, their shapes or examples")
    infos = _describe(model.inputs if inputs is None else inputs, _input_names(model, is_model))
    function = (lambda *xs: model(list(xs) if len(xs) > 1 else xs[0])) if is_model else model
    if isinstance(inputs, Mapping):
        function = _by_name(model, list(inputs), is_model)
    specs = [(info.shape or (), info.dtype or "float32") for info in infos]
    graph = _trace(function, specs)

    count = len(graph.first.outputs)
    result = unflatten(graph.first.outline, iter(range(count)))
    members = result.values() if isinstance(result, dict) else result
    if not count or not (result == 0 or list(members) == list(range(count))):
        raise TypeError("save_graph_model: the result must be a tensor, or a list or dict of them")
    keys = list(map(str, result)) if isinstance(result, dict) else getattr(result, "_fields", None)
    writer = GraphWriter(graph)
    signature = writer.write([i.name for i in infos], keys or [f"output_{n}" for n in range(count)])
    fuse_products(writer.nodes, writer.weights)

    metadata = _metadata_of(model) | ({"structuredOutputKeys": list(keys)} if keys else {})
    fields = {"signature": signature} | ({"userDefinedMetadata": metadata} if metadata else {})
    topology = {
        "node": list(writer.nodes.values()),
        "library": {"function": writer.functions},
        "versions": {"producer": 1},
    }
    side_files = dict(getattr(model, "side_files", {}))
    return ModelArtifacts("graph", topology, writer.weights, fields=fields, side_files=side_files)


def _metadata_of(model: Any) -> dict[str, Any]:
    """What a model was saved with, such as its labels, less what describes its old graph."""
    metadata = getattr(model, "metadata", None)
    entries = metadata.items() if isinstance(metadata, dict) else ()
    return {key: value for key, value in entries if key not in _OF_THE_GRAPH}


def _trace(function: Callable[..., Any], specs: Sequence[PartialSpec]) -> FreeGraph:
    """Loops are unrolled if they can be: TF.js runs one only in `predictAsync`, and slowly."""

    def with_loops(kernel: Kernel, inputs: Sequence[Tensor], attrs: Attrs) -> Any:
        is_loop = kernel.name == "Scan"
        return one_round(*inputs, **attrs) if is_loop else for_tfjs(kernel, inputs, attrs)

    graph = trace_with_free_sizes(function, specs, with_loops)
    starts = (i for i, node in enumerate(graph.first.nodes) if node.kernel is LOOP_START)
    steps = [graph.attrs(position)["steps"] for position in starts]
    if not steps or any(isinstance(count, Size) or count > MAX_UNROLLED for count in steps):
        return graph
    return trace_with_free_sizes(function, specs, for_tfjs)


def _by_name(model: Any, names: list[str], is_model: bool) -> Callable[..., Any]:
    def call(*tensors: Any) -> Any:
        named = dict(zip(names, tensors, strict=True))
        return model(named) if is_model else model(**named)

    return call


def _input_names(model: Any, is_model: bool) -> list[str]:
    if is_model:
        return [info.name for info in model.inputs]
    parameters = inspect.signature(model).parameters.values()
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def _describe(inputs: Any, names: Sequence[str]) -> list[TensorInfo]:
    if isinstance(inputs, Mapping):
        return [_describe_one(given, name) for name, given in inputs.items()]
    listed = [inputs] if hasattr(inputs, "shape") or (inputs and _is_shape(inputs)) else inputs
    return [
        _describe_one(given, names[position] if position < len(names) else f"input_{position}")
        for position, given in enumerate(listed)
    ]


def _is_shape(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(n, int | None) for n in value)


def _describe_one(given: Any, name: str) -> TensorInfo:
    if _is_shape(given):
        return TensorInfo(name, tuple(given), "float32")
    if not hasattr(given, "shape"):
        raise TypeError(f"save_graph_model: input {name!r} must be a shape, example or TensorInfo")
    if given.shape is None:
        raise ValueError(f"save_graph_model: give `inputs`, since {name!r} has no known shape")
    if hasattr(given, "__array__"):
        return TensorInfo(name, given.shape, as_tensor(given).dtype)
    return TensorInfo(given.name or name, tuple(given.shape), given.dtype)
