"""What the library says of each op's inputs and attributes, and attributes in its encoding."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pytfjs.backends.tensorflow.handles import TYPE_CODES, type_name
from pytfjs.backends.tensorflow.library import Owned, c, checked, filled_buffer
from pytfjs.backends.tensorflow.wire import Message, field
from pytfjs.core.errors import BackendError
from pytfjs.kernels.tensorflow_ops_fields import Type

# Names, each with a serialized AttrValue.
EncodedAttrs: TypeAlias = tuple[tuple[bytes, bytes], ...]
# For each of an op's parameters: its place among the flat inputs, a slice if it is a list.
Groups: TypeAlias = Sequence[int | slice]

# The numbers of the fields, a line for each message.
_INPUT_ARGS, _ATTRS = 2, 4  # OpDef
_NAME, _TYPE, _TYPE_ATTR, _NUMBER_ATTR, _TYPE_LIST_ATTR = 1, 3, 4, 5, 6  # ArgDef
_ATTR_NAME, _ATTR_TYPE = 1, 2  # AttrDef
_LIST = 1  # AttrValue
_DIMS, _UNKNOWN_RANK = 2, 3  # TensorShapeProto
_SIZE = 1  # Dim


class Parameter(NamedTuple):
    name: str
    # Either of these is empty: its type, or the attribute that holds it.
    type: str
    type_attr: str
    is_list: bool


class Definition(NamedTuple):
    name: str
    parameters: list[Parameter]
    attr_types: dict[str, str]

    def groups(self, count: int) -> Groups:
        """Where the parameters lie among so many inputs. The first list takes the spare ones."""
        lengths: list[int | None] = [0 if p.is_list else None for p in self.parameters]
        spare = count - lengths.count(None)
        if spare < 0 or (spare and 0 not in lengths):
            names = [parameter.name for parameter in self.parameters]
            raise TypeError(f"{self.name} takes the inputs {names}, and got {count}")
        if spare:
            lengths[lengths.index(0)] = spare
        return list(groups_of(lengths))

    def encode(self, attrs: Mapping[str, Any]) -> EncodedAttrs:
        return tuple((name.encode(), self._encode(name, value)) for name, value in attrs.items())

    def _encode(self, name: str, value: Any) -> bytes:
        if name not in self.attr_types:
            known = ", ".join(self.attr_types) or "none"
            raise TypeError(f"{self.name} has no attribute {name!r}; its attributes are: {known}")
        kind = self.attr_types[name]
        item_kind = kind.removeprefix("list(").removesuffix(")")
        if item_kind not in _KINDS:
            raise TypeError(f"{self.name}: attributes of type {kind}, as {name!r}, cannot be set")
        number, convert = _KINDS[item_kind]
        try:
            if kind == item_kind:
                return field(number, convert(value))
            return field(_LIST, b"".join(field(number, convert(item)) for item in value))
        except (TypeError, ValueError, KeyError, OverflowError):
            raise TypeError(
                f"{self.name}: {name!r} must be of type {kind}, got {value!r}"
            ) from None


def groups_of(lengths: Sequence[int | None]) -> Iterator[int | slice]:
    """A length is None for a parameter that is no list."""
    start = 0
    for length in lengths:
        yield start if length is None else slice(start, start + length)
        start += 1 if length is None else length


@cache
def definition_of(op: str) -> Definition:
    graph = Owned(c.TF_NewGraph(), c.TF_DeleteGraph)
    try:
        op_def = Message(filled_buffer(c.TF_GraphGetOpDef, graph, op.encode()))
    except BackendError:
        raise ValueError(f"TensorFlow has no op {op!r}") from None
    parameters = [
        Parameter(
            name=arg.text(_NAME),
            type=type_name(arg.integer(_TYPE)) if arg.integer(_TYPE) else "",
            type_attr=arg.text(_TYPE_ATTR),
            is_list=bool(arg.text(_NUMBER_ATTR) or arg.text(_TYPE_LIST_ATTR)),
        )
        for arg in op_def.messages(_INPUT_ARGS)
    ]
    attr_types = {attr.text(_ATTR_NAME): attr.text(_ATTR_TYPE) for attr in op_def.messages(_ATTRS)}
    return Definition(op, parameters, attr_types)


def type_named(value: Any) -> str:
    """A type's name, from the name itself or a NumPy type."""
    if isinstance(value, Type):
        return value.dtype
    return value if isinstance(value, str) else np.dtype(value).name


def _int64(value: Any) -> int:
    return int(np.int64(operator.index(value)))


def _encode_shape(sizes: Sequence[int | None] | None) -> bytes:
    if sizes is None:
        return field(_UNKNOWN_RANK, True)
    return b"".join(field(_DIMS, field(_SIZE, -1 if n is None else _int64(n))) for n in sizes)


def decode_shape(shape: Message) -> tuple[int | None, ...] | None:
    sizes = (dim.integer(_SIZE) for dim in shape.messages(_DIMS))
    return None if shape.integer(_UNKNOWN_RANK) else tuple(None if n < 0 else n for n in sizes)


def _float32(value: Any) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(float(value)))


# The field of an AttrValue that holds each type of attribute, and how a value gets there.
_KINDS: dict[str, tuple[int, Callable[[Any], int | float | bytes]]] = {
    "string": (2, lambda text: text.encode() if isinstance(text, str) else b"" + text),
    "int": (3, _int64),
    "float": (4, _float32),
    "bool": (5, lambda flag: {False: 0, True: 1}[flag]),
    "type": (6, lambda value: TYPE_CODES[type_named(value)]),
    "shape": (7, _encode_shape),
}


def set_attrs(setter: Callable[..., None], target: Any, attrs: EncodedAttrs) -> None:
    for name, value in attrs:
        checked(setter, target, name, value, len(value))
