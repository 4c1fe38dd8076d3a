"""The weights manifest: which weights there are, how each is stored, and in which shards."""

from __future__ import annotations

import math
import reprlib
import sys
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from pytfjs.core.dtypes import NUMPY_DTYPES, DType
from pytfjs.core.errors import ModelError
from pytfjs.io.bounds import limits
from pytfjs.io.printing import printable

MAX_RANK = 32
MAX_ELEMENTS = 2**31 - 1
# A string is stored as its length in this type, and then its bytes.
STRING_LENGTH = np.dtype("<u4")
QUANTIZED_DTYPES = {
    "uint8": ("float32", "int32"),
    "uint16": ("float32", "int32"),
    "float16": ("float32",),
}


class Quantization(NamedTuple):
    dtype: str
    scale: float = 1.0
    min: float = 0.0


class WeightSpec(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: DType
    quantization: Quantization | None = None
    group: str | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def stored_dtype(self) -> np.dtype[Any]:
        if self.dtype == "string":
            return STRING_LENGTH
        return np.dtype(self.quantization.dtype if self.quantization else self.dtype)

    @property
    def stored_bytes(self) -> int:
        """For strings, the least that they can take."""
        return self.size * self.stored_dtype.itemsize

    def to_json(self) -> dict[str, Any]:
        entry: dict[str, Any] = {"name": self.name, "shape": list(self.shape), "dtype": self.dtype}
        if self.quantization:
            affine = {} if self.quantization.dtype == "float16" else self.quantization._asdict()
            dtypes = {"dtype": self.quantization.dtype, "original_dtype": self.dtype}
            entry["quantization"] = dtypes | affine
        if self.group:
            entry["group"] = self.group
        return entry


class Group(NamedTuple):
    paths: list[str]
    specs: list[WeightSpec]

    @property
    def stored_bytes(self) -> int:
        return sum(spec.stored_bytes for spec in self.specs)


def parse_manifest(manifest: Any, file: str) -> list[Group]:
    if not isinstance(manifest, list):
        raise ModelError(f"{file}: weightsManifest must be a list, got {reprlib.repr(manifest)}")
    groups = [_parse_group(group, file) for group in manifest]
    limits.check("shards", sum(len(g.paths) for g in groups), f"{file}: the number of shards")
    return groups


def parse_specs(entries: Any, file: str) -> list[WeightSpec]:
    if not isinstance(entries, list):
        raise ModelError(f"{file}: weights must be a list, got {reprlib.repr(entries)}")
    return [_parse_spec(entry, file) for entry in entries]


def _parse_group(group: Any, file: str) -> Group:
    match group:
        case {"paths": list(paths), "weights": entries}:
            return Group([_parse_path(path, file) for path in paths], parse_specs(entries, file))
    raise ModelError(
        f"{file}: a group of weights needs a list of paths and one of weights, "
        f"got {reprlib.repr(group)}"
    )


def _parse_path(path: Any, file: str) -> str:
    if not isinstance(path, str) or not path or printable(path) != path:
        raise ModelError(f"{file}: {reprlib.repr(path)} is not the name of a shard")
    # A server reads %2e%2e as two dots.
    name = unquote(path.partition("?")[0])
    # A colon would start a URL, a drive or a stream of a file on Windows.
    if name.startswith("/") or ":" in name or "\\" in name or ".." in name.split("/"):
        raise ModelError(f"{file}: the shard {path!r} is not within the model's folder")
    return path


def _parse_spec(entry: Any, file: str) -> WeightSpec:
    if not isinstance(entry, dict) or not isinstance(entry.get("name"), str):
        raise ModelError(f"{file}: a weight needs a name, got {reprlib.repr(entry)}")
    subject = f"{file}: weight {entry['name']!r}"
    shape, dtype = entry.get("shape"), entry.get("dtype")
    if not _is_shape(shape):
        raise ModelError(f"{subject} has the impossible shape {reprlib.repr(shape)}")
    name, sizes = entry["name"], tuple(map(int, entry["shape"]))
    if dtype in ("uint8", "uint16") and "quantization" not in entry:
        # The converter writes such constants as they are, though TF.js then refuses them.
        return WeightSpec(name, sizes, "int32", Quantization(dtype))
    if not isinstance(dtype, str) or dtype not in NUMPY_DTYPES:
        raise ModelError(
            f"{subject} has dtype {reprlib.repr(dtype)}, not one of {', '.join(NUMPY_DTYPES)}"
        )
    quantization = _parse_quantization(entry.get("quantization"), dtype, subject)
    group = "optimizer" if entry.get("group") == "optimizer" else None
    return WeightSpec(name, sizes, entry["dtype"], quantization, group)


def _is_shape(shape: Any) -> bool:
    return (
        isinstance(shape, list)
        and len(shape) <= MAX_RANK
        and all(is_number(size) and size >= 0 and size == int(size) for size in shape)
        and math.prod(int(size) for size in shape if size) <= MAX_ELEMENTS
    )


def is_number(value: Any) -> bool:
    """Whether a value from JSON is a finite number. Its integers can be too large for a float."""
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _parse_quantization(entry: Any, dtype: str, subject: str) -> Quantization | None:
    match entry:
        case None:
            return None
        case {"dtype": str(stored)} if dtype in QUANTIZED_DTYPES.get(stored, ()):
            if stored == "float16":
                return Quantization(stored)
            if is_number(entry.get("scale")) and is_number(entry.get("min")):
                return Quantization(stored, float(entry["scale"]), float(entry["min"]))
            raise ModelError(
                f"{subject} is quantised to {stored}, but lacks a finite scale and min"
            )
    raise ModelError(f"{subject}: {dtype} cannot have the quantization {reprlib.repr(entry)}")
