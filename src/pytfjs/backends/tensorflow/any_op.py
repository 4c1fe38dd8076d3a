"""`tf.backend().execute`: any op of TensorFlow's, on tensors."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from pytfjs.backends.tensorflow.definitions import (
    Definition,
    Groups,
    Parameter,
    definition_of,
    groups_of,
    type_named,
)
from pytfjs.backends.tensorflow.eager import Operation
from pytfjs.backends.tensorflow.graphs import NativeGraph
from pytfjs.backends.tensorflow.handles import NUMPY_TYPES, Handle
from pytfjs.backends.tensorflow.values import as_array, as_result
from pytfjs.core.cache import BoundedCache

_checked: BoundedCache[Hashable, Operation] = BoundedCache(512)


def execute(op: str, attrs: Mapping[str, Any], inputs: Sequence[Any]) -> Any:
    if not (isinstance(op, str) and isinstance(attrs, Mapping)):
        raise TypeError("execute takes an op's name, a dict of attributes and a list of inputs")
    if not isinstance(inputs, list | tuple):
        raise TypeError(f"{op}: inputs must be a list, got {type(inputs).__name__}")
    definition = definition_of(op)
    encoded = definition.encode(attrs)
    values, groups = _flattened(definition, inputs)
    handles = [
        _as_handle(op, parameter, value, attrs)
        for parameter, group in zip(definition.parameters, groups, strict=True)
        for value in ([values[group]] if isinstance(group, int) else values[group])
    ]
    specs = [(handle.type, handle.shape) for handle in handles]
    key = (op, encoded, repr(groups), *specs)
    operation = _checked.get(key)
    if operation is None:
        # Eager calls skip the op's shape check, and some kernels abort on what it would refuse.
        graph = NativeGraph()
        count = len(graph.add(op, encoded, groups, [graph.placeholder(*spec) for spec in specs]))
        operation = _checked.remember(key, Operation(op, encoded, groups, count))
    results = [
        as_result(handle.numpy()) if handle.type in NUMPY_TYPES else handle
        for handle in operation(*handles)
    ]
    return results[0] if len(results) == 1 else results


def _flattened(definition: Definition, inputs: Sequence[Any]) -> tuple[Sequence[Any], Groups]:
    """A parameter that is a list of tensors may be given as one, or as its items."""
    pairs = list(zip(definition.parameters, inputs, strict=False))
    is_nested = len(inputs) == len(definition.parameters) and all(
        isinstance(value, list | tuple) for parameter, value in pairs if parameter.is_list
    )
    if not is_nested:
        return inputs, definition.groups(len(inputs))
    values = [item for p, value in pairs for item in (value if p.is_list else [value])]
    return values, list(groups_of([len(value) if p.is_list else None for p, value in pairs]))


def _as_handle(op: str, parameter: Parameter, value: Any, attrs: Mapping[str, Any]) -> Handle:
    if isinstance(value, Handle):
        return value
    wanted = parameter.type or type_named(attrs.get(parameter.type_attr, ""))
    storage = getattr(value, "storage", None)
    try:
        array = as_array(value, wanted)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{op}: input {parameter.name!r}: {error}") from None
    return storage if type(storage) is Handle and wanted in ("", storage.type) else Handle.of(array)
