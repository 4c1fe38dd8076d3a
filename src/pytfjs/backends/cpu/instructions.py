"""LLVM's instructions for the operations of the kernel language."""

from __future__ import annotations

import struct

from pytfjs.compiler.scalar import ReduceKind, Scalar
from pytfjs.core.dtypes import DType

ELEMENT_TYPES: dict[DType, str] = {"float32": "float", "int32": "i32", "bool": "i1"}
MEMORY_TYPES: dict[DType, str] = ELEMENT_TYPES | {"bool": "i8"}

# In these, {t} is the operands' type, {r} the result's, {m} that of a comparison, and {0}, {1},
# {2} the operands. LLVM declares an intrinsic, and completes its name, by itself.
_ANY = {
    "select": "select {m} {0}, {r} {1}, {r} {2}",
    "bitcast": "bitcast {t} {0} to {r}",
    "and": "and {t} {0}, {1}",
    "or": "or {t} {0}, {1}",
    "xor": "xor {t} {0}, {1}",
}
_FLOAT = _ANY | {
    **{op: f"f{op} {{t}} {{0}}, {{1}}" for op in ("add", "sub", "mul", "div")},
    **{op: f"call {{t}} @llvm.{op}({{t}} {{0}})" for op in ("sqrt", "floor", "ceil")},
    **{op: f"fcmp o{op} {{t}} {{0}}, {{1}}" for op in ("lt", "le", "eq")},
    "neg": "fneg {t} {0}",
    "abs": "call {t} @llvm.fabs({t} {0})",
    "rint": "call {t} @llvm.roundeven({t} {0})",
    "fma": "call {t} @llvm.fmuladd({t} {0}, {t} {1}, {t} {2})",
    "min": "call {t} @llvm.minimum({t} {0}, {t} {1})",
    "max": "call {t} @llvm.maximum({t} {0}, {t} {1})",
    "is_nan": "fcmp uno {t} {0}, {0}",
    "to_bool": "fcmp une {t} {0}, zeroinitializer",
}
_INTEGER = _ANY | {
    **{op: f"{op} {{t}} {{0}}, {{1}}" for op in ("add", "sub", "mul", "shl")},
    "div": "sdiv {t} {0}, {1}",
    "shr": "lshr {t} {0}, {1}",
    "sar": "ashr {t} {0}, {1}",
    "neg": "sub {t} zeroinitializer, {0}",
    "abs": "call {t} @llvm.abs({t} {0}, i1 false)",
    "min": "call {t} @llvm.smin({t} {0}, {t} {1})",
    "max": "call {t} @llvm.smax({t} {0}, {t} {1})",
    "lt": "icmp slt {t} {0}, {1}",
    "le": "icmp sle {t} {0}, {1}",
    "eq": "icmp eq {t} {0}, {1}",
    "to_float32": "sitofp {t} {0} to {r}",
    "to_bool": "icmp ne {t} {0}, zeroinitializer",
}
_BOOL = _ANY | {
    "eq": "icmp eq {t} {0}, {1}",
    "to_float32": "uitofp {t} {0} to {r}",
    "to_int32": "zext {t} {0} to {r}",
}
TEMPLATES: dict[DType, dict[str, str]] = {"float32": _FLOAT, "int32": _INTEGER, "bool": _BOOL}

_ACROSS_LANES: dict[DType, dict[str, str]] = {
    "float32": {"sum": "fadd", "prod": "fmul", "min": "fminimum", "max": "fmaximum"},
    "int32": {"sum": "add", "prod": "mul", "min": "smin", "max": "smax"},
    "bool": {"min": "and", "max": "or"},
}


def across_lanes(kind: ReduceKind, dtype: DType, vector: str) -> str:
    """Reduce a vector, given with its type, to a scalar."""
    name, element = _ACROSS_LANES[dtype][kind], ELEMENT_TYPES[dtype]
    if name in ("fadd", "fmul"):
        start = "-0.0" if name == "fadd" else "1.0"
        return f"call reassoc float @llvm.vector.reduce.{name}(float {start}, {vector})"
    return f"call {element} @llvm.vector.reduce.{name}({vector})"


def literal(constant: Scalar) -> str:
    value = constant.attr[0]
    if constant.dtype == "float32":
        return "0x" + struct.pack(">d", value).hex()
    return str(value).lower()
