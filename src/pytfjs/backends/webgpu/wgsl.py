"""The spellings of WGSL.

Drivers compile shaders as if no value were NaN or infinite and nothing were ever rounded. So
special values are told by their bits, and what must not be simplified is hidden.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator

from pytfjs.backends.gpu.emitter import Emitter, Templates
from pytfjs.backends.gpu.shader import QUAD, atomic_function
from pytfjs.compiler.scalar import Scalar, is_const
from pytfjs.compiler.statements import Slot, Store
from pytfjs.core.dtypes import DType
from pytfjs.core.shapes import ceil_div

_MAX_GROUPS_ACROSS = 65535
_LONG_BODY_LINES = 64

_TYPES: dict[DType, str] = {"float32": "f32", "int32": "i32", "bool": "bool"}
_STORED: dict[DType, str] = _TYPES | {"bool": "i32"}

_ANY = {
    "select": "select({2}, {1}, {0})",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "eq": "{0} == {1}",
}
_NUMBER = _ANY | {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "abs": "abs({0})",
    "min": "min({0}, {1})",
    "max": "max({0}, {1})",
}
_TEMPLATES: Templates = {
    "float32": _NUMBER
    | {
        **{op: op + "({0})" for op in ("sqrt", "floor", "ceil", "is_nan")},
        "neg": "-{0}",
        "rint": "round({0})",
        "fma": "fma({0}, {1}, {2})",
        "bitcast": "bitcast<i32>({0})",
        "to_int32": "saturated({0})",
        "to_bool": "magnitude({0}) != 0u",
    },
    "int32": _NUMBER
    | {
        "neg": "0 - {0}",
        "xor": "{0} ^ {1}",
        "not": "~{0}",
        "shl": "i32(u32({0}) << u32({1}))",
        "shr": "i32(u32({0}) >> u32({1}))",
        "sar": "{0} >> u32({1})",
        "bitcast": "bitcast<f32>({0})",
        "to_float32": "f32({0})",
        "to_bool": "{0} != 0",
    },
    "bool": _ANY
    | {"xor": "{0} != {1}", "not": "!{0}", "to_float32": "f32({0})", "to_int32": "i32({0})"},
}

_PROGRAM = """\
{declarations}

// The compiler cannot know that this is zero, so it cannot take `x * 0` or `x - x` to be zero.
var<private> hidden_zero: u32;
fn from_bits(bits: u32) -> f32 {{ return bitcast<f32>(bits + hidden_zero); }}
fn magnitude(x: f32) -> u32 {{ return bitcast<u32>(x) & 0x7fffffffu; }}
fn is_nan(x: f32) -> bool {{ return magnitude(x) > 0x7f800000u; }}
fn saturated(x: f32) -> i32 {{
  return select(select(i32(x), 2147483647i, x >= 2147483648.0f), 0i, is_nan(x));
}}
// GPUs multiply by a reciprocal. That of a huge divisor would be flushed to zero, hence the scale;
// and 49 / 49 may come out just under 1, which one step of Newton's method mends.
fn quotient(dividend: f32, divisor: f32) -> f32 {{
  let scale = select(1.0f, 0x1p-32f, magnitude(divisor) > 0x71800000u);
  let a = dividend * scale;
  let b = divisor * scale;
  let rough = a / b;
  let fine = fma(fma(-rough, b, a), 1.0f / b, rough);
  return select(rough, fine, magnitude(fine) - 1u < 0x7f7fffffu);
}}

@compute @workgroup_size({threads})
fn main(@builtin(workgroup_id) cell: vec3<u32>, @builtin(local_invocation_index) member: u32) {{
let group = i32(cell.y * {across}u + cell.x);
let thread = i32(member);
hidden_zero = cell.z;
{skip_spare_groups}
{body}
}}
"""

_ADD_FLOAT = """\
var seen = atomicLoad(&{cell});
loop {{
  let swap = atomicCompareExchangeWeak(&{cell}, seen, bitcast<i32>(bitcast<f32>(seen) + {value}));
  if (swap.exchanged) {{ break; }}
  seen = swap.old_value;
}}"""


def dispatch_size(groups: int) -> tuple[int, int]:
    """A dispatch can be only so wide, so many workgroups are laid out in rows."""
    rows = max(ceil_div(groups, _MAX_GROUPS_ACROSS), 1)
    return ceil_div(groups, rows), rows


class WgslEmitter(Emitter):
    templates = _TEMPLATES
    syntax = Emitter.syntax | {
        "value": "let {0} = {1};",
        "variable": "var {name} = {type}();",
        "for": "for (var {0}: i32 = {1}; {0} < {2}; {0} += {3}) {{",
        "barrier": "workgroupBarrier();",
        "quad": "{0}({1})",
        "div": "i32(u32({0}) / {1}u)",
        "mod": "i32(u32({0}) % {1}u)",
    }

    def program(self, body: str) -> str:
        groups = self.grid.group.extent
        across, down = dispatch_size(groups)
        skip = f"if (group >= {groups}) {{ return; }}"
        return _PROGRAM.format(
            declarations="\n".join(self._declarations()),
            threads=self.grid.thread.extent,
            across=across,
            skip_spare_groups=skip if across * down > groups else "",
            body=body,
        )

    def _declarations(self) -> Iterator[str]:
        buffers = [
            (f"b{s.number}", self._element(s), written) for s, written in self.buffers.items()
        ]
        failure = [("failure", "i32", True)] if self.errors else []
        for binding, (name, element, is_written) in enumerate([*buffers, *failure]):
            space = f"storage, {'read_write' if is_written else 'read'}"
            yield f"@group(0) @binding({binding}) var<{space}> {name}: array<{element}>;"
        for slot in self.shared:
            length = slot.shared_size // (QUAD if slot in self.wide else 1)
            yield f"var<workgroup> b{slot.number}: array<{self._element(slot)}, {length}>;"

    def _element(self, slot: Slot) -> str:
        if slot in self.atomic:
            return "atomic<i32>"
        return self.type_name(slot.dtype, True) if slot in self.wide else _STORED[slot.dtype]

    def type_name(self, dtype: DType, is_quad: bool = False) -> str:
        return f"vec4<{_TYPES[dtype]}>" if is_quad else _TYPES[dtype]

    def literal(self, constant: Scalar) -> str:
        value = constant.attr[0]
        if constant.dtype == "bool":
            return str(value).lower()
        if constant.dtype == "int32":
            return f"i32({value})"
        (bits,) = struct.unpack("I", struct.pack("f", value))
        is_plain = 1e-37 < abs(value) < 1e38
        return f"({value!r}f)" if is_plain else f"from_bits({bits:#x}u)"

    def operation(self, term: Scalar, operands: list[str]) -> str:
        if term.args[-1].dtype != "float32":
            return super().operation(term, operands)
        if (side := _operand_to_hide(term)) is not None:
            operands[side] = f"from_bits(bitcast<u32>({operands[side]}))"
        if term.op == "div" and not is_const(term.args[0], 1):
            return "quotient({}, {})".format(*operands)
        plain = super().operation(term, operands)
        pairs = zip(term.args, operands, strict=True)
        any_nan = " | ".join(f"is_nan({text})" for arg, text in pairs if _may_be_nan(arg))
        if any_nan and term.op in ("lt", "le", "eq"):
            return f"({plain}) & !({any_nan})"
        if any_nan and term.op in ("min", "max"):
            return f"select({plain}, from_bits(0x7fc00000u), {any_nan})"
        return plain

    def read(self, slot: Slot, address: str) -> str:
        cell = f"b{slot.number}[{address}]"
        if slot in self.atomic:
            return f"bitcast<{_STORED[slot.dtype]}>(atomicLoad(&{cell}))"
        return f"{cell} != 0" if slot.dtype == "bool" else cell

    def write(self, store: Store, address: str, value: str) -> str:
        slot = store.target
        cell = f"b{slot.number}[{address}]"
        if slot not in self.atomic:
            return f"{cell} = i32({value});" if slot.dtype == "bool" else f"{cell} = {value};"
        if store.atomic_add and slot.dtype == "float32":
            return "{\n" + _ADD_FLOAT.format(cell=cell, value=value) + "\n}"
        function = atomic_function(store) if store.atomic_add else "atomicStore"
        return f"{function}(&{cell}, bitcast<i32>({value}));"

    def unrolled(self, counter: str, count: int, body: list[str]) -> list[str]:
        return [line for i in range(count) for line in (f"{{ let {counter} = {i}i;", *body, "}")]


class SoftwareWgslEmitter(WgslEmitter):
    """An emulator's `fma` rounds twice. That does for a sum, but not for `mod` or `pow`."""

    def program(self, body: str) -> str:
        fused = "fn fused(a: f32, b: f32, c: f32) -> f32 { return f32(f64(a) * f64(b) + f64(c)); }"
        return fused + "\n" + super().program(body)

    def operation(self, term: Scalar, operands: list[str]) -> str:
        if term.op == "fma" and term.args[2].op != "local":
            return "fused({}, {}, {})".format(*operands)
        if term.op == "div":
            return "{} / {}".format(*operands)  # exact already
        return super().operation(term, operands)

    def unrolled(self, counter: str, count: int, body: list[str]) -> list[str]:
        if len(body) < _LONG_BODY_LINES:
            return super().unrolled(counter, count, body)
        # An emulator spends far longer on compiling such a body than on running it.
        return [self.syntax["for"].format(counter, 0, count, 1), *body, "}"]


def _operand_to_hide(term: Scalar) -> int | None:
    """A compiler would take `(a + b) - a` to be `b`, and `q * (b * s) + a * s` a multiple of s."""
    if term.op == "fma":
        *factors, addend = (set(arg.args) if arg.op == "mul" else set() for arg in term.args)
        return 2 if any(addend & operands for operands in factors) else None
    if term.op not in ("add", "sub", "div"):
        return None
    first, second = term.args
    for side, (whole, part) in enumerate([(first, second), (second, first)]):
        if whole is part or (whole.op in ("add", "sub", "neg") and part in set(whole.args)):
            return side
    return None


def _may_be_nan(term: Scalar) -> bool:
    return math.isnan(term.attr[0]) if term.op == "const" else term.op != "cast"
