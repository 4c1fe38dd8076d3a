"""A network to and from the `layers`, `input_layers` and `output_layers` of a model's config."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pytfjs.io.bounds import limits
from pytfjs.layers.base import Layer
from pytfjs.layers.catalog.inputs import InputLayer
from pytfjs.layers.context import setting
from pytfjs.layers.network import Network, naming
from pytfjs.layers.options import Config, to_json
from pytfjs.layers.serialization import all_from_specs, keys_in_snake_case, reading
from pytfjs.layers.symbolic import (
    Node,
    SymbolicTensor,
    alone_or_list,
    leaves_of,
    replaced,
    symbols_in,
)


class Reference:
    """A file's name for one output of one call of a layer."""

    def __init__(self, entry: Any) -> None:
        if not _is_reference(entry):
            raise ValueError(f"a tensor is named by [layer, node, output], got {entry!r:.80}")
        self.layer: str = entry[0]
        self.node: int = entry[1]
        self.output: int = entry[2]


class _Call(NamedTuple):
    layer: str
    number: int
    args: Sequence[Any]
    kwargs: dict[str, Any]


def read_layers(config: Mapping[str, Any]) -> list[Layer]:
    specs, now = config.get("layers"), reading.get()
    if not isinstance(specs, list):
        raise ValueError(f"a model needs a list of layers, got {specs!r:.80}")
    limits.check("nesting", now.depth, "the depth of nested models")
    with setting(reading, now._replace(depth=now.depth + 1)):
        return all_from_specs(Layer, specs)


def read_graph(config: Mapping[str, Any]) -> tuple[Any, Any, list[Layer]]:
    """Make and connect the layers. Gives the inputs, the outputs and the layers."""
    made = read_layers(config)
    entries = [keys_in_snake_case(entry) for entry in config["layers"]]
    names = [entry.get("name", layer.name) for entry, layer in zip(entries, made, strict=True)]
    layers = dict(zip(names, made, strict=True))
    if len(layers) < len(made):
        raise ValueError("two layers have the same name")
    calls = [
        _Call(name, number, *_arguments(node, layers[name]))
        for name, entry in zip(names, entries, strict=True)
        for number, node in enumerate(entry.get("inbound_nodes") or ())
    ]
    # A model that is called twice in a model that is called twice, and so on, is small on disk.
    call_count = sum(layers[call.layer].call_count for call in calls)
    limits.check("nodes", call_count, "the number of layer calls")
    ends = [_ends(config.get(key)) for key in ("input_layers", "output_layers")]
    _count_nodes_from_zero(_references([[(c.args, c.kwargs) for c in calls], ends]), layers)
    results = _connect(calls, layers)
    inputs, outputs = replaced(ends, lambda end: _tensor(end, results), Reference)
    return inputs, outputs, made


def _is_reference(entry: Any) -> bool:
    return isinstance(entry, list) and [type(item) for item in entry[:3]] == [str, int, int]


def _references(tree: Any) -> list[Reference]:
    return [leaf for leaf in leaves_of(tree) if isinstance(leaf, Reference)]


def _ends(entries: Any) -> list[Reference]:
    """One reference, or lists and dicts of them, as a flat list."""
    if isinstance(entries, dict):
        entries = [entries[key] for key in sorted(entries)]  # as Keras lists them
    if _is_reference(entries) or not isinstance(entries, list):
        return [Reference(entries)]
    return [reference for entry in entries for reference in _ends(entry)]


def _arguments(node: Any, layer: Layer) -> tuple[Sequence[Any], dict[str, Any]]:
    if isinstance(node, dict):
        args, kwargs = _decoded(node.get("args", [])), _decoded(node.get("kwargs", {}))
        # Keras 3 records the default of `training`, and overrides it whenever the model runs.
        is_overridden = not layer.is_model or kwargs.get("training")
        if is_overridden and not node.get("as_called"):
            kwargs.pop("training", None)
    else:
        # Keras 2 and TF.js list the first argument's tensors, each with all other arguments.
        entries = [node] if _is_reference(node) or node[0] == "_CONSTANT_VALUE" else node
        first = [_decoded(entry[:3]) for entry in entries]
        args = [first[0] if len(first) == 1 else first]
        kwargs = _decoded(entries[0][3]) if len(entries[0]) > 3 else {}
    return args, {k: v for k, v in keys_in_snake_case(kwargs).items() if v is not None}


def _decoded(value: Any) -> Any:
    match value:
        case ["_CONSTANT_VALUE", -1, constant]:
            return _decoded(constant)
        case [str(), int(), int()]:
            return Reference(value)
        case list():
            return [_decoded(item) for item in value]
        case {"class_name": "__keras_tensor__", "config": {"keras_history": history}}:
            return Reference(history)
        case {"class_name": "__tuple__", "config": {"value": items}} | {"__tuple__": items}:
            return tuple(_decoded(items))
        case {"class_name": "__tuple__" | "TensorShape", "items": items}:
            return tuple(_decoded(items))
        case {"class_name": "__tensor__" | "__numpy__", "config": {"value": values}}:
            return values
        case {"class_name": "__slice__", "config": bounds} | ({"start": _, "stop": _} as bounds):
            return {key: _decoded(bounds.get(key)) for key in ("start", "stop", "step")}
        case {"class_name": "__ellipsis__"}:
            return "..."
        case dict():
            return {key: _decoded(item) for key, item in value.items()}
    return value


def _count_nodes_from_zero(references: list[Reference], layers: Mapping[str, Layer]) -> None:
    """Most writers, but not all, count a nested model's own graph as its first call."""
    from_zero = {reference.layer for reference in references if reference.node == 0}
    for reference in references:
        if reference.layer not in from_zero and layers.get(reference.layer, Layer).is_model:
            reference.node -= 1


_Results = dict[tuple[str, int], list[SymbolicTensor]]


def _connect(calls: list[_Call], layers: Mapping[str, Layer]) -> _Results:
    """Make each call once those that it reads are made, whatever their order in the file."""
    results: _Results = {
        (name, 0): [layer.output] for name, layer in layers.items() if isinstance(layer, InputLayer)
    }
    missing = [
        {(x.layer, x.node) for x in _references((call.args, call.kwargs))}.difference(results)
        for call in calls
    ]
    readers = defaultdict(list)
    for position, sources in enumerate(missing):
        for source in sources:
            readers[source].append(position)
    ready = deque(position for position, sources in enumerate(missing) if not sources)
    while ready:
        call = calls[ready.popleft()]
        made = (call.layer, call.number)
        args, kwargs = replaced((call.args, call.kwargs), lambda x: _tensor(x, results), Reference)
        results[made] = _apply(layers[call.layer], args, kwargs)
        for position in readers[made]:
            missing[position].discard(made)
            if not missing[position]:
                ready.append(position)
    stuck = [(call, min(sources)) for call, sources in zip(calls, missing, strict=True) if sources]
    declared = {(call.layer, call.number) for call in calls}
    for call, (name, number) in stuck:
        if (name, number) not in declared:
            raise ValueError(f"layer {call.layer!r} reads the absent call {number} of {name!r}")
    if stuck:
        raise ValueError(f"layer {stuck[0][0].layer!r} depends on a cycle of layers")
    return results


def _apply(layer: Layer, args: Sequence[Any], kwargs: dict[str, Any]) -> list[SymbolicTensor]:
    with naming(layer):
        tensors = list(symbols_in((args, kwargs)))
        if not tensors:
            raise ValueError("it is called without a tensor")
        # Keras 3 spells out the mask that travels with the tensor anyway, and TF.js could not.
        if tensors[0].is_masked and len(list(symbols_in(kwargs.get("mask")))) == 1:
            kwargs.pop("mask", None)
        return list(leaves_of(layer.apply(*args, **kwargs)))


def _tensor(reference: Reference, results: _Results) -> SymbolicTensor:
    outputs = results.get((reference.layer, reference.node), [])
    if not 0 <= reference.output < len(outputs):
        place = f"output {reference.output} of call {reference.node}"
        raise ValueError(f"the model reads {place} of layer {reference.layer!r}, which is absent")
    return outputs[reference.output]


def write_graph(network: Network) -> Config:
    """The inverse of `read_graph`, in the form that TF.js reads wherever that can say it."""
    sources = [_source_of(x) for x in network.inputs]
    places = {x: [layer.name, 0, 0] for x, layer in zip(network.inputs, sources, strict=True)}
    calls: dict[Layer, list[Any]] = defaultdict(list)
    for node in network.nodes:
        # A nested model's own graph counts as its first call.
        number = len(calls[node.layer]) + (1 if node.layer.is_model else 0)
        places |= {y: [node.layer.name, number, i] for i, y in enumerate(node.outputs)}
        calls[node.layer].append(_encoded(node, places))
    listed = set(network.layers)
    return {
        "layers": [
            {"name": layer.name, **to_json(layer), "inbound_nodes": calls[layer]}
            for layer in [*(source for source in sources if source not in listed), *network.layers]
        ],
        "input_layers": [places[x] for x in network.inputs],
        "output_layers": [places[y] for y in network.outputs],
    }


def _source_of(x: SymbolicTensor) -> Layer:
    if isinstance(x.source_layer, InputLayer):
        return x.source_layer
    return InputLayer(batch_input_shape=x.shape, dtype=x.dtype, name=x.name)


def has_plain_form(node: Node) -> bool:
    """Whether its tensors are all of its first argument, as TF.js needs them to be."""
    first, *others = node.args
    is_symbolic = all(isinstance(x, SymbolicTensor) for x in leaves_of(first))
    return not others and is_symbolic and first == alone_or_list(node.inputs)


def _encoded(node: Node, places: Mapping[SymbolicTensor, list[Any]]) -> Any:
    if has_plain_form(node):
        return [[*places[x], to_json(node.kwargs)] for x in node.inputs]
    call = {"args": node.args, "kwargs": node.kwargs, "as_called": True}
    return to_json(replaced(call, places.__getitem__))
