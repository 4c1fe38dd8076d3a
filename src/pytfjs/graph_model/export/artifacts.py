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
from pytfjs.graph_model.export.free_sizes import FreeGraph, Size
from pytfjs.graph_model.export.fusing import fuse_products
from pytfjs.graph_model.export.loops import LOOP_START, one_round
from pytfjs.graph_model.export.recording import Recording, record
from pytfjs.graph_model.export.sampling import trace_with_free_sizes
from pytfjs.graph_model.export.special_sizes import require_same_results, try_special_sizes
from pytfjs.graph_model.export.writer import GraphWriter
from pytfjs.graph_model.model import GraphModel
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

    graph = trace_with_free_sizes(function, infos, _with_loops)
    graph, uncovered = try_special_sizes(graph, function, _with_loops)
    if _can_unroll(graph):
        graph = FreeGraph([record(function, s.specs, for_tfjs, s.count) for s in graph.samples])
    artifacts = _write(graph.folded(), [info.name for info in infos], model)
    for specs in uncovered:
        require_same_results(function, GraphModel(artifacts).predict, specs)
    return artifacts


def _write(graph: FreeGraph, input_names: Sequence[str], model: Any) -> ModelArtifacts:
    keys = _output_keys(graph.first)
    numbered = [f"output_{number}" for number in range(len(graph.first.outputs))]
    writer = GraphWriter(graph)
    signature = writer.write(input_names, keys or numbered)
    fuse_products(writer.nodes, writer.weights)

    metadata = _metadata_of(model) | ({"structuredOutputKeys": keys} if keys else {})
    fields = {"signature": signature} | ({"userDefinedMetadata": metadata} if metadata else {})
    topology = {
        "node": list(writer.nodes.values()),
        "library": {"function": writer.functions},
        "versions": {"producer": 1},
    }
    side_files = dict(getattr(model, "side_files", {}))
    return ModelArtifacts("graph", topology, writer.weights, fields=fields, side_files=side_files)


def _output_keys(trace: Recording) -> list[str]:
    """The results' names, if they come in a dict or a named tuple."""
    numbers = list(range(len(trace.outputs)))
    result = unflatten(trace.outline, iter(numbers))
    members = list(result.values()) if isinstance(result, dict) else result
    if not numbers or members not in (0, numbers, tuple(numbers)):
        raise TypeError("save_graph_model: the result must be a tensor, or a list or dict of them")
    return list(map(str, result if isinstance(result, dict) else getattr(result, "_fields", ())))


def _metadata_of(model: Any) -> dict[str, Any]:
    """What a model was saved with, such as its labels, less what describes its old graph."""
    metadata = getattr(model, "metadata", None)
    entries = metadata.items() if isinstance(metadata, dict) else ()
    return {key: value for key, value in entries if key not in _OF_THE_GRAPH}


def _with_loops(kernel: Kernel, inputs: Sequence[Tensor], attrs: Attrs) -> Sequence[Tensor] | None:
    return one_round(*inputs, **attrs) if kernel.name == "Scan" else for_tfjs(kernel, inputs, attrs)


def _can_unroll(graph: FreeGraph) -> bool:
    """That is worth it, since TF.js runs a loop only in `predictAsync`, and slowly."""
    starts = (i for i, node in enumerate(graph.first.nodes) if node.kernel is LOOP_START)
    steps = [graph.attribute(position, "steps") for position in starts]
    return bool(steps) and not any(isinstance(n, Size) or n > MAX_UNROLLED for n in steps)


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
