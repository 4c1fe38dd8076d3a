"""Trace a model, translate its kernels, and check the result under ONNX Runtime."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import onnx
import onnxruntime
from onnx import helper

from pytfjs.convert.onnx_export import arrays, elementwise, networks  # noqa: F401  (their rules)
from pytfjs.convert.onnx_export.builder import RULES, Builder, Edge, element_type
from pytfjs.core.dtypes import HOST_DTYPES, HostArray
from pytfjs.core.errors import TracingError
from pytfjs.core.graph import Value
from pytfjs.core.registry import Attrs, Kernel
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.dispatch import execute
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.trees import unflatten
from pytfjs.graph_model.export.decompositions import for_tfjs, in_one_dtype
from pytfjs.graph_model.export.free_sizes import FreeGraph
from pytfjs.graph_model.export.sampling import trace_with_free_sizes
from pytfjs.graph_model.export.special_sizes import (
    TOLERANCE,
    relative_error,
    require_same_results,
    try_special_sizes,
)
from pytfjs.graph_model.signature import TensorInfo
from pytfjs.models.samples import sample_inputs, with_shapes

OPSET, IR_VERSION = 18, 8
# What may be added to the tolerance for an output that magnifies rounding.
_MOST_ROUNDING = 1e-2
# A near-tie in an argmax or a threshold may fall either way, so other inputs get a try.
_TRIES = 3
_FATAL_ONLY = 4

Function: TypeAlias = Callable[..., dict[str, Tensor]]
Runtime: TypeAlias = Callable[[Sequence[HostArray]], list[HostArray]]


class NotInOnnx(ValueError):
    """The model has an op that no choice of sizes would convert."""


def export(
    model: Any, shapes: Mapping[str | int, Sequence[int | None]], constants: Mapping[str, Any]
) -> tuple[bytes, float]:
    """The ONNX file's content, and how far its outputs are from the model's."""
    names = [port.name for port in model.inputs]
    if unknown := [name for name in constants if name not in names]:
        raise ValueError(
            f"there is a constant for input {unknown[0]!r}, but the inputs are {names}"
        )
    everything = with_shapes(model.inputs, shapes)
    ports = [port for port in everything if port.name not in constants]
    for port in ports:
        if port.shape is None:
            raise ValueError(f"the model does not state the shape of {port.name!r}: give its shape")
    fixed = {p.name: np.asarray(constants[p.name], p.dtype) for p in everything if p not in ports}

    def function(*tensors: Any) -> dict[str, Tensor]:
        given = dict(zip((port.name for port in ports), tensors, strict=True)) | fixed
        result = model.predict([as_tensor(given[name]) for name in names])
        if isinstance(result, dict):
            return result
        listed = [result] if isinstance(result, Tensor) else result
        return dict(zip(_distinct([y.name for y in model.outputs], names), listed, strict=True))

    try:
        return _checked(function, ports)
    except ValueError as error:
        single = [_with_batch_of_one(port) for port in ports]
        if single == ports or isinstance(error, NotInOnnx):
            raise
        # Many graphs declare a free batch, and then reshape to a batch of one.
        result = _checked(function, single)
        warnings.warn(f"the batch size is fixed at 1, since with others {error}", stacklevel=3)
        return result


def _distinct(names: Sequence[str], taken: Sequence[str]) -> list[str]:
    seen = list(taken)
    for name in names:
        while name in seen:
            name += "_"
        seen.append(name)
    return seen[len(taken) :]


def _with_batch_of_one(port: TensorInfo) -> TensorInfo:
    if not port.shape or port.shape[0] is not None:
        return port
    return dataclasses.replace(port, shape=(1, *port.shape[1:]))


def _checked(function: Function, ports: Sequence[TensorInfo]) -> tuple[bytes, float]:
    graph, uncovered = try_special_sizes(_trace(function, ports), function, _for_onnx)
    content = _translate(graph.folded(), ports).SerializeToString()
    converted = _under_onnx_runtime(content)
    for specs in uncovered:
        require_same_results(function, converted, specs)
    return content, _difference(converted, function, ports)


def _for_onnx(kernel: Kernel, inputs: Sequence[Tensor], attrs: Attrs) -> Sequence[Tensor] | None:
    """A kernel without a rule is decomposed as for TF.js."""
    if kernel.name in RULES and not any(x.dtype in HOST_DTYPES for x in inputs):
        return in_one_dtype(kernel, inputs, attrs)
    if not any(x.is_traced for x in inputs):
        return execute(kernel, inputs, attrs)
    return for_tfjs(kernel, inputs, attrs)


def _trace(function: Function, ports: Sequence[TensorInfo]) -> FreeGraph:
    """A graph that has a rule for each kernel."""
    lacking: set[str] = set()

    def rewrite(kernel: Kernel, inputs: Sequence[Tensor], attrs: Attrs) -> Sequence[Tensor] | None:
        results = _for_onnx(kernel, inputs, attrs)
        if results is None and kernel.name not in RULES:
            lacking.add(kernel.name)
        return results

    try:
        graph = trace_with_free_sizes(function, ports, rewrite)
    except TracingError as error:
        node = str(error).partition(" needs values")[0]
        raise NotInOnnx(
            f"{node} decides a size, a branch or a loop by the inputs' values, which cannot be "
            "converted; an input that is only a setting can be given as a constant"
        ) from error
    except ValueError:
        if not lacking:
            raise
    else:
        lacking = {node.kernel.name for node in graph.first.nodes} - RULES.keys()
    if lacking:
        raise NotInOnnx(f"the op(s) {', '.join(sorted(lacking))} cannot be converted to ONNX")
    return graph


def _translate(graph: FreeGraph, ports: Sequence[TensorInfo]) -> onnx.ModelProto:
    first = graph.first
    names = list(unflatten(first.outline, iter(first.outputs)))
    g = Builder(graph, [*(port.name for port in ports), *names])
    g.edges.update(
        {value: Edge(port.name) for value, port in zip(first.inputs, ports, strict=True)}
    )
    for position, node in enumerate(first.nodes):
        g.position = position
        add = RULES[node.kernel.name]
        wanted = node.attrs.keys() & inspect.signature(add).parameters.keys()
        attrs = {name: graph.attribute(position, name) for name in wanted}
        results = add(g, *(_edge_of(g, value) for value in node.inputs), **attrs)
        listed = [results] if isinstance(results, Edge) else results
        g.edges.update(zip(node.outputs, listed, strict=True))
    g.position = len(first.nodes)
    for value, name in zip(first.outputs, names, strict=True):
        g.nodes.append(helper.make_node("Identity", [g.name_of(_edge_of(g, value))], [name]))

    inputs = [_info(graph, v, port.name) for v, port in zip(first.inputs, ports, strict=True)]
    outputs = [_info(graph, value, name) for value, name in zip(first.outputs, names, strict=True)]
    return helper.make_model(
        helper.make_graph(g.nodes, "model", inputs, outputs, g.initializers),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="pytfjs",
    )


def _edge_of(g: Builder, value: Value) -> Edge:
    dtype = value.spec.dtype
    if dtype in HOST_DTYPES:
        reader = g.node.kernel.name if g.position < len(g.graph.first.nodes) else "an output"
        raise NotInOnnx(f"{reader} of {dtype} values cannot be converted to ONNX")
    if value in g.graph.first.constants:
        constant = g.graph.constant(value, g.position)
        edge = Edge(constant) if isinstance(constant, np.ndarray) else g.cast(constant, dtype)
    else:
        edge = g.edges[value]
    return dataclasses.replace(edge, shape=g.graph.shape_of(value), dtype=dtype)


def _info(graph: FreeGraph, value: Value, name: str) -> onnx.ValueInfoProto:
    """Free sizes have the same name if they are equal in every trace."""
    first = graph.first

    def sizes(end: Value, axis: int) -> list[int]:
        position = [*first.inputs, *first.outputs].index(end)
        return [[*s.inputs, *s.outputs][position].spec.shape[axis] for s in graph.samples]

    def label(axis: int) -> str:
        for number, given in enumerate(first.inputs):
            for other in range(len(given.spec.shape)):
                if sizes(given, other) == sizes(value, axis):
                    return (f"size_{other}" if other else "batch") + f"_{number}" * bool(number)
        return f"{name}_size_{axis}"

    shape = [label(axis) if n is None else n for axis, n in enumerate(graph.shape_of(value))]
    return helper.make_tensor_value_info(name, element_type(value.spec.dtype), shape)


def _under_onnx_runtime(content: bytes) -> Runtime:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY

    @functools.cache
    def session() -> Any:
        return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])

    def run(inputs: Sequence[HostArray]) -> list[HostArray]:
        try:
            names = [port.name for port in session().get_inputs()]
            return list(session().run(None, dict(zip(names, inputs, strict=True))))
        except Exception as error:  # its errors share no base class
            raise ValueError(f"ONNX Runtime cannot run the converted model: {error}") from error

    return run


def _difference(converted: Runtime, function: Function, ports: Sequence[TensorInfo]) -> float:
    for seed in range(_TRIES):
        # None of the graph's traces had these sizes.
        inputs = sample_inputs(ports, batch_size=2, seed=seed)
        expected = function(*inputs)
        pairs = zip(expected.items(), converted(inputs), strict=True)
        errors = {name: relative_error(y, want.numpy()) for (name, want), y in pairs}
        rounding = _rounding_effects(function, inputs, expected)
        name = max(errors, key=lambda name: errors[name] - rounding[name])
        if errors[name] <= TOLERANCE + rounding[name]:
            return max(errors.values())
    raise ValueError(f"under ONNX Runtime, output {name!r} is off by {errors[name]:.1e}")


def _rounding_effects(
    function: Function, inputs: Sequence[HostArray], outputs: Mapping[str, Tensor]
) -> dict[str, float]:
    """How far each output moves with the inputs' last bit. No two runtimes agree more closely."""
    moved = function(*(np.nextafter(x, np.inf) if x.dtype == np.float32 else x for x in inputs))
    return {
        name: min(2 * relative_error(moved[name].numpy(), y.numpy()), _MOST_ROUNDING)
        for name, y in outputs.items()
    }
