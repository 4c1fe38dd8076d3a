"""Node attributes, between Python values and the JSON form of TensorFlow's AttrValue."""

from __future__ import annotations

import base64
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from pytfjs.core.dtypes import DTYPE_OF_NUMPY, DType, HostArray
from pytfjs.kernels.tensorflow_ops_fields import Type

# A size is None where it is free, and the whole shape is None if even the rank is.
PartialShape: TypeAlias = tuple[int | None, ...] | None

# A node, as JSON.
NodeDef: TypeAlias = dict[str, Any]

# TensorFlow's types by name and number, and what TF.js narrows them to.
_TYPES: tuple[tuple[str, int, str], ...] = (
    ("DT_FLOAT", 1, "float32"),
    ("DT_INT32", 3, "int32"),
    ("DT_STRING", 7, "string"),
    ("DT_COMPLEX64", 8, "complex64"),
    ("DT_BOOL", 10, "bool"),
    ("DT_DOUBLE", 2, "float32"),
    ("DT_UINT8", 4, "int32"),
    ("DT_INT16", 5, "int32"),
    ("DT_INT8", 6, "int32"),
    ("DT_INT64", 9, "int32"),
    ("DT_BFLOAT16", 14, "float32"),
    ("DT_UINT16", 17, "int32"),
    ("DT_COMPLEX128", 18, "complex64"),
    ("DT_HALF", 19, "float32"),
    ("DT_UINT32", 22, "int32"),
    ("DT_UINT64", 23, "int32"),
)
_DTYPES = {key: dtype for name, number, dtype in _TYPES for key in (name, number)}
TYPE_NAMES = {dtype: name for name, _, dtype in reversed(_TYPES)}


class FunctionName(NamedTuple):
    name: str


def decode_dtype(value: Any) -> DType | None:
    """None for what is no tensor here, such as a table or a list."""
    return _DTYPES.get(value)  # type: ignore[return-value]


def decode_shape(shape: Mapping[str, Any]) -> PartialShape:
    if shape.get("unknownRank") or shape.get("unknown_rank"):
        return None
    sizes = (int(dim.get("size", 0)) for dim in shape.get("dim") or ())
    return tuple([None if size < 0 else size for size in sizes])


def encode_shape(shape: tuple[int | None, ...]) -> dict[str, Any]:
    return {"dim": [{"size": str(-1 if size is None else size)} for size in shape]}


def _decode_text(value: Any) -> str:
    data = bytes(value) if isinstance(value, list) else base64.b64decode(value)
    return data.decode(errors="surrogateescape")


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "type": decode_dtype,
    "i": int,
    "f": float,
    "b": bool,
    "s": _decode_text,
    "shape": decode_shape,
    "func": lambda function: FunctionName(str(function["name"])),
}


def decode_attribute(attribute: Mapping[str, Any]) -> Any:
    """A number, bool, text, dtype, shape or function name, a tuple of those, or else None."""
    for kind, value in attribute.items():
        if kind == "list":
            # Old files have an empty list for each kind that the attribute is not.
            filled = (kind for kind in value if value[kind] and kind in _DECODERS)
            kind = next(filled, "")
            return tuple(map(_DECODERS[kind], value[kind])) if kind else ()
        if kind in _DECODERS and value is not None:
            return _DECODERS[kind](value)
    return None


def fits(shape: Sequence[int], pattern: Sequence[int | None]) -> bool:
    pairs = zip(shape, pattern, strict=False)
    return len(shape) == len(pattern) and all(wanted in (None, size) for size, wanted in pairs)


def encode_attribute(value: Any) -> dict[str, Any]:
    match value:
        case Type(dtype):
            return {"type": TYPE_NAMES[dtype]}
        case FunctionName(name):
            return {"func": {"name": name}}
        case bool():
            return {"b": value}
        case int():
            return {"i": str(value)}
        case float():
            return {"f": value}
        case str() | bytes():
            data = value.encode(errors="surrogateescape") if isinstance(value, str) else value
            return {"s": base64.b64encode(data).decode()}
    items = [encode_attribute(item) for item in value]
    return {"list": {kind: [item[kind] for item in items] for kind in (items[0] if items else ())}}


def constant_node(name: str, values: HostArray) -> NodeDef:
    """The values themselves go among the weights, under the same name."""
    dtype = TYPE_NAMES[DTYPE_OF_NUMPY[values.dtype]]
    tensor = {"dtype": dtype, "tensorShape": encode_shape(values.shape)}
    attr = {"dtype": {"type": dtype}, "value": {"tensor": tensor}}
    return {"name": name, "op": "Const", "input": [], "attr": attr}
