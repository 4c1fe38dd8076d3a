"""The ways in which a TensorFlow op holds a kernel's attributes. Each can be read and written."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from pytfjs.core.dtypes import NUMPY_DTYPES, DType, HostArray, as_dtype
from pytfjs.core.registry import Attrs
from pytfjs.core.shapes import Spec, normalize_axes
from pytfjs.kernels.checks import per_axis


class NoTensorFlowOp(ValueError):
    """No single TensorFlow op does what this call of a kernel does."""


class Type(NamedTuple):
    """The value of a TensorFlow attribute that is a dtype, and so no text."""

    dtype: DType


class Call(NamedTuple):
    """A kernel's attributes, with their defaults, and the specs of its inputs and results."""

    attrs: Attrs
    inputs: Sequence[Spec]
    outputs: Sequence[Spec]


class Operand(NamedTuple):
    """An attribute that TensorFlow takes as an input."""

    name: str
    # How its values are read. "float" also stands for a scalar of the results' dtype.
    kind: Literal["int", "float", "Ints", "Pairs"]
    # The value in full, where the kernel allows shorthands such as None for all axes.
    spelled_out: Callable[[Call], Any] | None = None
    is_result_type: bool = False

    def write(self, call: Call) -> HostArray:
        value = call.attrs[self.name] if self.spelled_out is None else self.spelled_out(call)
        if self.is_result_type:
            return np.array(value, NUMPY_DTYPES[call.outputs[0].dtype])
        array = np.array(value, np.float32 if self.kind == "float" else np.int32)
        return array.reshape({"Ints": (-1,), "Pairs": (-1, 2)}.get(self.kind, ()))


def axes(name: str) -> Operand:
    return Operand(
        name, "Ints", lambda call: normalize_axes(call.attrs[name], len(call.inputs[0].shape))
    )


def result_shape(name: str) -> Operand:
    return Operand(name, "Ints", lambda call: call.outputs[0].shape)


def element(name: str) -> Operand:
    return Operand(name, "float", is_result_type=True)


class Attribute(Protocol):
    @property
    def name(self) -> str:
        """The kernel's name for it."""

    def read(self, attrs: Attrs) -> Any:
        """The kernel's value from the op's attributes, or None to leave it at its default."""

    def write(self, call: Call) -> Mapping[str, Any]:
        """The op's attributes."""


class Plain(NamedTuple):
    name: str
    convert: Callable[[Any], Any]
    # TensorFlow's name, if it is another.
    op_name: str = ""
    # The op's default, if the kernel has none or another.
    default: Any = None

    def read(self, attrs: Attrs) -> Any:
        value = attrs.get(self.op_name or self.name)
        return self.default if value is None else self.convert(value)

    def write(self, call: Call) -> Mapping[str, Any]:
        return {self.op_name or self.name: self.convert(call.attrs[self.name])}


def ints(values: Sequence[int]) -> tuple[int, ...]:
    return tuple(map(int, values))


def text(name: str) -> Plain:
    """Bytes, which need not be valid UTF-8. A graph's attributes hold those as lone surrogates."""

    def encoded(value: str | bytes) -> bytes:
        return value.encode(errors="surrogateescape") if isinstance(value, str) else bytes(value)

    return Plain(name, encoded, default=b"")


class Choice(Plain):
    """A word that TensorFlow writes in capitals, and the kernel as `convert` makes it."""

    def write(self, call: Call) -> Mapping[str, Any]:
        word = call.attrs[self.name]
        return {} if word is None else {self.op_name or self.name: word.upper()}


class ResultType(NamedTuple):
    op_name: str
    name: str = "dtype"

    def read(self, attrs: Attrs) -> Any:
        return attrs.get(self.op_name) and as_dtype(attrs[self.op_name])

    def write(self, call: Call) -> Mapping[str, Any]:
        return {self.op_name: Type(call.outputs[0].dtype)}


class ResultCount(NamedTuple):
    """Only the op has this attribute."""

    name: str

    def read(self, attrs: Attrs) -> None:
        return None

    def write(self, call: Call) -> Mapping[str, Any]:
        return {self.name: len(call.outputs)}


class Fixed(NamedTuple):
    """An attribute that the op lacks, so the kernel's must have this value."""

    name: str
    value: Any = None

    def read(self, attrs: Attrs) -> Any:
        return self.value

    def write(self, call: Call) -> Mapping[str, Any]:
        if call.attrs[self.name] != self.value:
            raise NoTensorFlowOp(f"TensorFlow has no {self.name} of {call.attrs[self.name]!r}")
        return {}


class LastAxis(NamedTuple):
    """An axis that the op cannot choose."""

    name: str

    def read(self, attrs: Attrs) -> int:
        return -1

    def write(self, call: Call) -> Mapping[str, Any]:
        if call.attrs[self.name] not in (-1, len(call.inputs[0].shape) - 1):
            raise NoTensorFlowOp("TensorFlow has this op only for the last axis")
        return {}


def is_channels_first(attrs: Attrs) -> bool:
    return str(attrs.get("data_format")).upper().startswith("NC")


class Spatial(NamedTuple):
    """A number for each spatial axis, which TensorFlow lists for the batch and channels too."""

    name: str
    op_name: str = ""

    def read(self, attrs: Attrs) -> Any:
        values = ints(attrs.get(self.op_name or self.name) or ())
        return (values[2:] if is_channels_first(attrs) else values[1:-1]) or None

    def write(self, call: Call) -> Mapping[str, Any]:
        values = per_axis(self.name, call.attrs[self.name], _spatial_rank(call))
        listed = (1, 1, *values) if is_channels_first(call.attrs) else (1, *values, 1)
        return {self.op_name or self.name: listed}


class Padding(NamedTuple):
    takes_sizes: bool = False
    name: str = "pad"

    def read(self, attrs: Attrs) -> Any:
        mode = attrs["padding"].lower()
        if mode != "explicit":
            return mode
        sizes = ints(attrs["explicit_paddings"])
        return tuple(zip(sizes[::2], sizes[1::2], strict=True))

    def write(self, call: Call) -> Mapping[str, Any]:
        pad = call.attrs["pad"]
        if isinstance(pad, str):
            return {"padding": pad.upper()}
        rounding = call.attrs.get("dim_rounding_mode")
        if isinstance(pad, int):
            spatial, whole = [(pad, pad)] * _spatial_rank(call), (0, 0)
            first = is_channels_first(call.attrs)
            pad = [whole, whole, *spatial] if first else [whole, *spatial, whole]
        sizes = ints([size for pair in pad for size in pair])
        if rounding not in (None, "floor") or (any(sizes) and not self.takes_sizes):
            raise NoTensorFlowOp("TensorFlow pads this op only as 'same' or 'valid'")
        return {"padding": "EXPLICIT", "explicit_paddings": sizes} if any(sizes) else _VALID


_VALID = {"padding": "VALID"}


def _spatial_rank(call: Call) -> int:
    return len(call.inputs[0].shape) - 2
