"""Giving each weight of a model its values from a file, whatever the file's writer calls it."""

from __future__ import annotations

import re
import warnings
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from pytfjs.core.dtypes import NUMPY_DTYPES, HostArray
from pytfjs.core.shapes import Shape
from pytfjs.engine.tensor import from_host
from pytfjs.engine.variable import Variable
from pytfjs.io.bounds import limits
from pytfjs.layers.base import Layer
from pytfjs.layers.model import LayersModel
from pytfjs.layers.spelling import folded
from pytfjs.layers.variables import LayerVariable

# The name in the file of each weight that has been found there.
Found: TypeAlias = dict[LayerVariable, str]

_LAYER_LISTS = ("layers", "operations", "layer_checkpoint_dependencies")
# What Keras stores beside the weights.
_OTHER_STATE = re.compile(r"(^|/)_?(optimizer|metrics|seed_generator)/(.*/)?vars/\d+$")


def bind_weights(
    model: LayersModel, stored: Mapping[str, HostArray], strict: bool
) -> dict[Variable, str]:
    """Unless it is `strict`, weights that the file lacks start from their initializers.

    Gives each weight's name in the file, in the model's order.
    """
    named = list(model.named_weights())
    found = {weight: name for name, weight in named if name in stored}
    is_exact = len(found) == len(set(found.values())) == len(stored)
    unused: list[str] = []
    if not is_exact:
        names = [name for name in stored if not _OTHER_STATE.search(name)]
        is_by_position = all(re.search(r"(^|/)vars/\d+$", name) for name in names)
        found = _by_position(model, names) if is_by_position else _by_name(model, stored, names)
        used = set(found.values())
        unused = [name for name in names if name not in used]
    unset = {weight: name for name, weight in named if weight not in found}
    problems = [f"the file has no values for {_some(unset.values())}"] if unset else []
    problems += [f"no layer has a weight for {_some(unused)}"] if unused else []
    if problems and strict:
        raise ValueError("; ".join(problems))
    for weight, name in found.items():
        values = stored[name]
        if values.shape != weight.shape or values.dtype.kind not in "fib":
            given = f"{values.dtype}{list(values.shape)}"
            raise ValueError(f"weight {name!r} is stored as {given}; its layer needs {weight.spec}")
        weight.store(from_host(values.astype(NUMPY_DTYPES[weight.dtype], copy=False)))
    if unset:
        initialize(unset)
        warnings.warn(f"{problems[0]}, so these start from their initializers", stacklevel=4)
    return {weight: found.get(weight, name) for name, weight in named}


def initialize(weights: Iterable[LayerVariable]) -> None:
    listed = list(weights)
    limits.check("weight_bytes", 4 * sum(weight.size for weight in listed), "the weights' size")
    for weight in listed:
        weight.initialize()


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    more = f" and {len(listed) - 5} more" if len(listed) > 5 else ""
    return ", ".join(map(repr, listed[:5])) + more


# By name: `layer/kernel`, with any of the scopes that Keras puts before and within that.


class _Slot(NamedTuple):
    name: str
    weight: LayerVariable
    # The layer of a model that the weight is part of.
    owner: Layer
    scopes: frozenset[str]


def _slots(model: LayersModel, outer: Sequence[str]) -> Iterator[_Slot]:
    for layer in model.layers:
        inner = getattr(layer, "layer", layer)
        if isinstance(inner, LayersModel):
            yield from _slots(inner, [*outer, layer.name, inner.name])
            continue
        for name, weight in layer.named_weights(layer.name):
            scopes = "/".join([*outer, name]).split("/")[:-1]
            yield _Slot(name, weight, layer, frozenset([*scopes, *map(_loosely, scopes[-1:])]))


def _loosely(scope: str) -> str:
    """The part of a Bidirectional's scope that all writers agree on."""
    return re.sub(r"^(forward|backward)_.*", r"\1_", scope)


def _by_name(model: LayersModel, stored: Mapping[str, HostArray], names: list[str]) -> Found:
    slots = list(_slots(model, [model.name]))
    within: dict[str, list[_Slot]] = defaultdict(list)
    for slot in slots:
        for scope in slot.scopes:
            within[scope].append(slot)
    owners = {slot.owner.name.rpartition("/")[2] for slot in slots}
    found: Found = {}
    for name in names:
        *path, key = name.split("/")
        scopes = [known for scope in path if (known := _known_scope(scope, within))]
        weights = _of_one_layer(name, scopes, within, owners)
        if (weight := _choice(key, stored[name], weights, found)) is not None:
            found[weight] = name
    # A weight without any scope is placed only if a single one can be meant.
    free: dict[tuple[str, Shape], list[LayerVariable]] = defaultdict(list)
    for weight in (slot.weight for slot in slots if slot.weight not in found):
        free[weight.key, weight.shape].append(weight)
        free["", weight.shape].append(weight)
    for name in (name for name in names if "/" not in name):
        meant = free[name, stored[name].shape] or free["", stored[name].shape]
        if len(meant) == 1:
            found.setdefault(meant[0], name)
    return found


def _known_scope(scope: str, known: Container[str]) -> str | None:
    # TensorFlow appends a number to a scope that it has used before.
    spellings = (scope, _loosely(scope), re.sub(r"_\d+$", "", scope))
    return next((spelling for spelling in spellings if spelling in known), None)


def _of_one_layer(
    name: str, scopes: list[str], within: Mapping[str, list[_Slot]], owners: set[str]
) -> list[LayerVariable]:
    """The weights within all the scopes, if those name one layer."""
    while not owners.isdisjoint(scopes):
        fewest = min((within[scope] for scope in scopes), key=len)
        slots = [slot for slot in fewest if slot.scopes.issuperset(scopes)]
        slots = [slot for slot in slots if slot.name == name] or slots
        if slots:
            is_one_layer = len({slot.owner for slot in slots}) == 1
            return [slot.weight for slot in slots] if is_one_layer else []
        # A layer within a layer may happen to be called as another layer of the model is.
        scopes = scopes[:-1]
    return []


def _choice(
    key: str, values: HostArray, weights: list[LayerVariable], found: Found
) -> LayerVariable | None:
    if key.isdecimal():
        return _numbered(weights, key)
    free = [weight for weight in weights if weight not in found]
    # Weights of one layer with one key, such as the kernels of stacked cells, come in order.
    if any(weight.key == key for weight in weights):
        return next((weight for weight in free if weight.key == key), None)
    same_shape = [weight for weight in free if weight.shape == values.shape]
    return same_shape[0] if len(same_shape) == 1 else None


def _numbered(weights: Sequence[LayerVariable], number: str) -> LayerVariable | None:
    """Keras counts the weights that can learn first."""
    ordered = sorted(weights, key=lambda weight: not weight.learns)
    return ordered[int(number)] if int(number) < len(ordered) else None


# By position, as in a .keras file: `layers/dense_1/vars/0` is the first weight of the second Dense
# layer, whatever that layer's name is.


def _by_position(model: LayersModel, names: list[str]) -> Found:
    found: Found = {}
    pending: list[tuple[Layer | list[Layer], dict[str, list[str]]]] = []
    pending.append((model, {name: name.split("/") for name in names}))
    while pending:
        holder, paths = pending.pop()
        groups: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for name, path in paths.items():
            if path:
                groups[path[0].lstrip("_")][name] = path[1:]
        if isinstance(holder, list):
            pending += [(layer, groups[label]) for label, layer in _by_class(holder, groups)]
            continue
        for name, path in groups.pop("vars", {}).items():
            if (weight := _numbered(holder.own_weights, path[-1])) is not None:
                found[weight] = name
        pending += [(_attribute(holder, label), group) for label, group in groups.items()]
    return found


def _attribute(holder: Layer, label: str) -> Layer | list[Layer]:
    if isinstance(holder, LayersModel):
        return holder if label == "functional" else holder.layers if label in _LAYER_LISTS else []
    held = {name.lstrip("_"): layer for name, layer in holder.sublayers()}
    return held.get(label) or [x for name, x in held.items() if name.rpartition("_")[0] == label]


def _by_class(layers: list[Layer], labels: Iterable[str]) -> Iterator[tuple[str, Layer]]:
    numbered: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for label in labels:
        stem, _, number = label.rpartition("_")
        stem, number = (stem, number) if number.isdecimal() else (label, "0")
        numbered[folded(stem).replace("functional", "model")].append((int(number), label))
    of_class: dict[str, list[Layer]] = defaultdict(list)
    for layer in layers:
        if layer.weights:
            of_class[folded(layer.class_name)].append(layer)
    for stem, entries in numbered.items():
        if len(entries) == len(of_class[stem]):
            yield from zip([label for _, label in sorted(entries)], of_class[stem], strict=True)
